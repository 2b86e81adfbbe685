"""Each participant's verdicts over time, so that a call with no alert can be defended too."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import bindparam, insert, update

from monitor.core.names import searchable
from monitor.core.verdicts import Scores, Verdict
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

    def save(self, spans: Sequence[Span]) -> None:
        """Gives each new span its id."""
        new, rows = [each for each in spans if each.id is None], [_progress(each) for each in spans if each.id]
        with self._database.write(in_turn=False) as session:
            adding = insert(SpanRow).returning(SpanRow.id, sort_by_parameter_order=True)
            ids = session.scalars(adding, [_row(each) for each in new]).all() if new else []
            if rows:
                session.connection().execute(update(SpanRow).where(SpanRow.id == bindparam("span")), rows)
        for span, span_id in zip(new, ids, strict=True):
            span.id = span_id


def _progress(span: Span) -> dict[str, object]:
    return {"span": span.id, "scores": vars(span.scores), "ended_at": span.ended_at}


def _row(span: Span) -> dict[str, object]:
    own = {name: value for name, value in vars(span).items() if name != "id"}
    return own | {"scores": vars(span.scores), "words": searchable(span.call, span.participant, span.claims)}


def span_of(row: SpanRow) -> Span:
    decided = Verdict(row.verdict), row.reason, Scores(**row.scores)
    return Span(row.call, row.participant, row.claims, *decided, row.started_at, row.ended_at, row.models, row.id)
