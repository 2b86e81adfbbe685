"""Knows an incident again that another worker, or this one before a restart, has stored."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.alerts.records import Finding, Kind
from monitor.core.streams import stream_name
from monitor.inference.engine import Engine
from monitor.store.tables import AlertRow, LikenessRow, from_blob, now

RESUMES_WITHIN_S = 60.0
_SAME_FACE_RATE = 1e-3  # the share of strangers who are as alike


@dataclass(frozen=True)
class Resumable:
    within_s: float = RESUMES_WITHIN_S
    """Of when it was last seen."""
    others: frozenset[int] = frozenset()
    """Alerts that the stream knows to be other incidents."""


def earlier(session: Session, finding: Finding, resumable: Resumable, engine: Engine) -> AlertRow | None:
    """The alert of the same face, in the same stream and under the same claim. A gallery numbers its faces anew."""
    is_notice = finding.kind is Kind.UNVERIFIED
    query = select(AlertRow, LikenessRow.models, LikenessRow.identity).outerjoin(LikenessRow)
    query = query.where(
        AlertRow.seen_at >= now() - timedelta(seconds=resumable.within_s),
        AlertRow.call == finding.call,
        AlertRow.claims == finding.claims,
        (AlertRow.kind == Kind.UNVERIFIED) & AlertRow.closed_at.is_(None)
        if is_notice
        else AlertRow.kind != Kind.UNVERIFIED,
    )
    for row, models, identity in session.execute(query.order_by(AlertRow.id.desc())):
        if row.id in resumable.others or stream_name(row.participant) != stream_name(finding.participant):
            continue
        if identity and models == engine.id and finding.identity is not None:
            cosine = float(from_blob(identity) @ finding.identity)
            if engine.limits.identity.strangers.rate(cosine, 1) <= _SAME_FACE_RATE:
                return row
        elif row.kind == finding.kind and (finding.claims or row.participant == finding.participant):
            return row
    return None
