"""Stored alerts."""

from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import select

from monitor.analysis.verdicts import Decision, Scores, Verdict
from monitor.store.database import Database
from monitor.store.tables import AlertRow
from monitor.store.watchlist import Lead
from monitor.thumbnails import data_url


@dataclass(frozen=True)
class Finding:
    """What an incident looks like now."""

    call: str
    participant: str
    claims: str | None
    decision: Decision
    traced: list[Lead]
    thumbnail_jpeg: bytes


@dataclass(frozen=True)
class Alert:
    id: int
    kind: Verdict
    reason: str
    call: str
    participant: str
    claims: str | None
    scores: Scores
    traced: list[Lead]
    thumbnail: str
    created_at: datetime
    updated_at: datetime


def _alert(row: AlertRow) -> Alert:
    return Alert(
        id=row.id,
        kind=Verdict(row.kind),
        reason=row.reason,
        call=row.call,
        participant=row.participant,
        claims=row.claims,
        scores=Scores(**row.scores),
        traced=[Lead(**lead) for lead in row.traced],  # type: ignore[arg-type]
        thumbnail=data_url(row.thumbnail_jpeg),
        created_at=row.created_at,
        updated_at=row.updated_at,
    )


class AlertLog:
    def __init__(self, database: Database, models: str) -> None:
        self._database, self._models = database, models

    def save(self, finding: Finding, alert_id: int | None) -> Alert:
        """A new alert, or the update of `alert_id`. It is on disk when this returns."""
        row = AlertRow(
            id=alert_id,
            call=finding.call,
            participant=finding.participant,
            claims=finding.claims,
            kind=finding.decision.verdict,
            reason=finding.decision.reason,
            scores=asdict(finding.decision.scores),
            traced=[asdict(lead) for lead in finding.traced],
            models=self._models,
            thumbnail_jpeg=finding.thumbnail_jpeg,
        )
        with self._database.write() as session:
            row = session.merge(row)
        return _alert(row)

    def newest(self, limit: int, before: int | None = None) -> list[Alert]:
        query = select(AlertRow).order_by(AlertRow.id.desc()).limit(limit)
        with self._database.read() as session:
            return [
                _alert(row) for row in session.scalars(query if before is None else query.where(AlertRow.id < before))
            ]
