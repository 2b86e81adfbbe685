"""The one rule for "is this the same incident?", which gives each incident one alert."""

from dataclasses import dataclass, field
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.alerts.records import Finding, Kind
from monitor.core.streams import stream_name
from monitor.inference.engine import Engine
from monitor.store.tables import AlertRow, LikenessRow, from_blob, now

RESUMES_WITHIN_S = 60.0
_SAME_FACE_RATE = 1e-3  # the share of strangers who are as alike


@dataclass(eq=False)
class Incidents:
    """Which alert each incident of one stream has."""

    alert_ids: dict[int, int] = field(default_factory=dict)
    """By `Finding.incident`. Only the alert writer adds to it."""
    resumed: set[int] = field(default_factory=set)
    """Those whose alerts were raised by another worker, or by this one before a restart."""
    resumes_within_s: float = RESUMES_WITHIN_S
    """Of when the alert was last seen."""

    def alert_of(self, session: Session, finding: Finding, engine: Engine) -> AlertRow | None:
        """The alert that the incident has, or else a recent one of the same face, stream and claim."""
        if alert_id := self.alert_ids.get(finding.incident):
            return session.get_one(AlertRow, alert_id)
        is_notice = AlertRow.kind == Kind.UNVERIFIED
        query = select(AlertRow, LikenessRow.models, LikenessRow.identity).outerjoin(LikenessRow)
        query = query.where(
            AlertRow.seen_at >= now() - timedelta(seconds=self.resumes_within_s),
            AlertRow.call == finding.call,
            AlertRow.claims == finding.claims,
            is_notice & AlertRow.closed_at.is_(None) if finding.kind is Kind.UNVERIFIED else ~is_notice,
        )
        for row, models, identity in session.execute(query.order_by(AlertRow.id.desc())):
            # A gallery numbers its faces anew, so the streams' names are compared.
            if row.id in self.alert_ids.values() or stream_name(row.participant) != stream_name(finding.participant):
                continue
            if identity and models == engine.id and finding.identity is not None:
                cosine = float(from_blob(identity) @ finding.identity)
                if engine.limits.identity.strangers.rate(cosine, 1) <= _SAME_FACE_RATE:
                    return row
            elif row.kind == finding.kind and (finding.claims or row.participant == finding.participant):
                return row
        return None
