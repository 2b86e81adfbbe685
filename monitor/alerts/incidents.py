"""The one rule for "is this the same incident?", which gives each incident one alert."""

from dataclasses import dataclass, field
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.alerts.records import Alert, Finding, Kind
from monitor.core.streams import stream_name
from monitor.decision.observations import IncidentKey
from monitor.inference.engine import Engine
from monitor.store.tables import AlertRow, LikenessRow, from_blob, now

RESUMES_WITHIN_S = 60.0
_SAME_FACE_RATE = 1e-3  # the share of strangers who are as alike


@dataclass(eq=False)
class Incidents:
    """Which alert each incident of one stream has."""

    stored: dict[IncidentKey, Alert] = field(default_factory=dict)
    """As each was last written. Only the alert writer changes it."""
    resumed: set[IncidentKey] = field(default_factory=set)
    """Those whose alerts were raised by another worker, or by this one before a restart."""
    resumes_within_s: float = RESUMES_WITHIN_S
    """Of when the alert was last seen."""
    origin: str | None = None
    """A meeting's own id of the participant, which outlasts a change of name."""

    def alert_of(self, session: Session, finding: Finding, engine: Engine) -> AlertRow | None:
        """The alert that the incident has, or else a recent one of the same face, head, stream and claim."""
        if known := self.stored.get(finding.incident):
            return session.get_one(AlertRow, known.id)
        own, suspect = {each.id for each in self.stored.values()}, finding.leads.suspect
        is_notice = AlertRow.kind == Kind.UNVERIFIED
        query = select(AlertRow, LikenessRow.models, LikenessRow.identity, LikenessRow.driver).outerjoin(LikenessRow)
        query = query.where(
            AlertRow.seen_at >= now() - timedelta(seconds=self.resumes_within_s),
            AlertRow.call == finding.call,
            AlertRow.claims == finding.claims,
            is_notice & AlertRow.closed_at.is_(None) if finding.kind is Kind.UNVERIFIED else ~is_notice,
        )
        for row, models, identity, driver in session.execute(query.order_by(AlertRow.id.desc())):
            # A gallery numbers its faces anew, so the streams' names are compared.
            is_by_origin = self.origin is not None and row.origin == self.origin
            if row.id in own or not (is_by_origin or stream_name(row.participant) == stream_name(finding.participant)):
                continue
            if identity and models == engine.id and finding.identity is not None:
                cosine = float(from_blob(identity) @ finding.identity)
                is_same_head = (
                    not (driver and suspect)
                    or from_blob(driver) @ suspect.embedding >= engine.limits.forgery.watch.same_head
                )
                if is_same_head and engine.limits.identity.strangers.rate(cosine) <= _SAME_FACE_RATE:
                    return row
            elif row.kind == finding.kind and (
                finding.claims or is_by_origin or row.participant == finding.participant
            ):
                return row
        return None
