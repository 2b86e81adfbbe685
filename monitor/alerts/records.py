"""An alert on its way into the store, and as it comes out."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Literal, Self

import cv2
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from models.arrays import Floats, Image
from monitor.core.errors import NotFoundError
from monitor.core.pictures import data_url, to_png
from monitor.core.verdicts import Checked, Scores
from monitor.decision.calibration import Limits
from monitor.decision.face import Face
from monitor.decision.features import Picture
from monitor.decision.observations import IncidentKey
from monitor.decision.score_history import Moment
from monitor.store.tables import AlertRow, FindingRow, LikenessRow
from monitor.tracing.leads import Leads, most_blended
from monitor.tracing.watchlist import Lead

_FULL_FRAME_PX = 1280


class Kind(StrEnum):
    """The most severe last."""

    UNVERIFIED = "unverified"
    MANUAL = "manual"
    MORPH = "morph"
    LOOP = "loop"
    IMPOSTOR = "impostor"
    SWAP = "swap"

    @property
    def headline(self) -> str:
        return _HEADLINES[self]

    @property
    def severity(self) -> int:
        return list(Kind).index(self)


_HEADLINES = {
    Kind.UNVERIFIED: "Not verified",
    Kind.MANUAL: "Opened by an analyst",
    Kind.MORPH: "Morphed reference",
    Kind.LOOP: "Frozen or looped video",
    Kind.IMPOSTOR: "Impostor",
    Kind.SWAP: "Face swap",
}


class Status(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    CONFIRMED = "confirmed"
    FALSE_ALERT = "false_alert"
    CLOSED = "closed"

    @property
    def is_closed(self) -> bool:
        return self in (Status.FALSE_ALERT, Status.CLOSED)


@dataclass(frozen=True)
class FullFrame:
    png: bytes
    at_s: float

    @classmethod
    def of(cls, image: Image, at_s: float) -> Self:
        scale = min(_FULL_FRAME_PX / max(image.shape), 1)
        return cls(to_png(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)), at_s)


@dataclass(frozen=True)
class Finding:
    """What an incident looks like now."""

    call: str
    participant: str
    claims: str | None
    kind: Kind
    reason: str
    scores: Scores = field(default_factory=Scores)
    checks: tuple[Checked, ...] = ()
    at_s: float = 0
    timeline: list[Moment] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    leads: Leads = field(default_factory=Leads)
    identity: Floats | None = None
    portrait_id: int | None = None
    recording_id: int | None = None
    incident: IncidentKey = (0, 0)
    """Which of its stream's incidents it is."""
    full_frame: FullFrame | None = None
    """The whole picture, where one may be kept."""

    @property
    def matches(self) -> list[str]:
        return [lead.person for lead in self.leads.traced if lead.match]


def finding_of(
    face: Face, call: str, participant: str, timeline: list[Moment], leads: Leads, limits: Limits
) -> Finding:
    incident, claim = face.incident, face.last_claim
    assert incident
    decision, portrait_id = incident.decision, claim.references[most_blended(face, limits)].id if claim else None
    claims, identity = claim.name if claim else None, face.whole.identity
    decided = Kind(decision.verdict), decision.reason, decision.scores, decision.checks, incident.at_s
    return Finding(call, participant, claims, *decided, timeline, [*incident.pictures], leads, identity, portrait_id)


@dataclass(frozen=True)
class Alert:
    id: int
    revision: int
    """It grows with every change to any alert."""
    kind: Kind
    severity: Literal["high", "low"]
    status: Status
    assignee: str | None
    legal_hold: bool
    reason: str
    call: str
    participant: str
    claims: str | None
    scores: Scores
    traced: list[Lead]
    contributor: Lead | None
    link: int | None
    """The id of its driver group."""
    recording_id: int | None
    thumbnail: str | None
    created_at: datetime
    updated_at: datetime


def alerts_query() -> Select[AlertRow, FindingRow, bytes]:
    query = select(AlertRow, FindingRow, LikenessRow.thumbnail_jpeg)
    return query.join_from(AlertRow, FindingRow).outerjoin(LikenessRow)


def alert_of(row: AlertRow, finding: FindingRow, thumbnail: bytes | None) -> Alert:
    return Alert(
        id=row.id,
        revision=row.revision,
        kind=Kind(row.kind),
        severity="low" if row.kind == Kind.UNVERIFIED else "high",
        status=Status(row.status),
        assignee=row.assignee,
        legal_hold=row.legal_hold,
        reason=finding.reason,
        call=row.call,
        participant=row.participant,
        claims=row.claims,
        scores=Scores(**finding.scores),
        traced=[Lead(**lead) for lead in finding.traced],
        contributor=Lead(**finding.contributor) if finding.contributor else None,
        link=row.link,
        recording_id=row.recording_id,
        thumbnail=data_url(thumbnail) if thumbnail else None,
        created_at=row.created_at,
        updated_at=row.updated_at,
    )


def load_alert(session: Session, alert_id: int) -> Alert:
    if found := session.execute(alerts_query().where(AlertRow.id == alert_id)).first():
        return alert_of(*found)
    raise NotFoundError("There is no such alert.")
