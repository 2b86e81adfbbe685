"""Each participant's verdicts over time, so that a call with no alert can be defended too."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import select

from monitor.analysis.verdicts import Scores, Verdict
from monitor.names import fold
from monitor.store.database import Database
from monitor.store.tables import SpanRow


@dataclass
class Span:
    call: str
    participant: str
    claims: str | None
    verdict: Verdict
    reason: str
    scores: Scores
    started_at: datetime
    ended_at: datetime
    """The last moment at which it was seen to hold."""
    models: str
    id: int | None = None


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, spans: Iterable[Span]) -> None:
        """Gives each new span its id."""
        with self._database.write() as session:
            saved = [(each, session.merge(SpanRow(**asdict(each), words=_words(each)))) for each in spans]
        for span, row in saved:
            span.id = row.id

    def newest(
        self, limit: int, *, before: int | None, call: str | None, participant: str | None, text: str = ""
    ) -> list[Span]:
        query = select(SpanRow).where(*(SpanRow.words.contains(word, autoescape=True) for word in fold(text).split()))
        for column, wanted in ((SpanRow.call, call), (SpanRow.participant, participant)):
            query = query.where(column == wanted) if wanted else query
        query = query.where(SpanRow.id < before) if before else query
        with self._database.read() as session:
            return [_span(row) for row in session.scalars(query.order_by(SpanRow.id.desc()).limit(limit))]


def _words(span: Span) -> str:
    return fold(f"{span.call} {span.participant} {span.claims or ''}")


def _span(row: SpanRow) -> Span:
    verdict, scores = Verdict(row.verdict), Scores(**row.scores)
    return Span(
        row.call,
        row.participant,
        row.claims,
        verdict,
        row.reason,
        scores,
        row.started_at,
        row.ended_at,
        row.models,
        row.id,
    )
