"""Everything that is known of one incident."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from pydantic import TypeAdapter
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.arrays import Floats
from monitor.alerts.history import OtherParticipant, other_participants
from monitor.alerts.records import Alert, Status, alert_of, alerts_query, load_alert
from monitor.alerts.reports.exhibits import Exhibit, exhibit_of, exhibits
from monitor.alerts.wording import CHECKS, deed, one_in
from monitor.core.verdicts import Checked
from monitor.decision.score_history import Moment
from monitor.inference.engine import Engine
from monitor.store.database import Database
from monitor.store.evidence import EvidenceStore, StoredFrame
from monitor.store.tables import AlertRow, FindingRow, LikenessRow, NoteRow, PortraitRow, from_blob

_TIMELINE = TypeAdapter(list[Moment])
_MOST_IN_GROUP = 50
_SAME_FACE_RATE = 0.05


@dataclass(frozen=True)
class Note:
    at: datetime
    author: str
    action: str
    text: str
    summary: str
    """What the author did, in words."""


@dataclass(frozen=True)
class ShownCheck(Checked):
    label: str
    rate_in_words: str
    limit_in_words: str

    @classmethod
    def of(cls, check: Checked) -> Self:
        return cls(check.name, check.rate, check.limit, CHECKS[check.name], one_in(check.rate), one_in(check.limit))


@dataclass(frozen=True)
class DriverGroup:
    """The incidents of one driver, this one among them."""

    summary: str
    others: list[Alert]


@dataclass(frozen=True)
class AlertDetail:
    alert: Alert
    at_s: float
    checks: list[ShownCheck]
    timeline: list[Moment]
    exhibits: list[Exhibit]
    full_frames: list[Exhibit]
    """The whole picture, where the service is set to keep one."""
    damaged_frames: int
    """Those whose files are gone, or no longer have their hashes."""
    linked: DriverGroup | None
    others: list[OtherParticipant]
    notes: list[Note]
    models: dict[str, str]


def load_detail(database: Database, engine: Engine, alert_id: int) -> AlertDetail:
    with database.read() as session:
        alert, finding = load_alert(session, alert_id), session.get_one(FindingRow, alert_id)
        likeness, timeline = session.get(LikenessRow, alert_id), _TIMELINE.validate_python(finding.timeline)
        reference = session.scalar(select(PortraitRow.head_png).where(PortraitRow.id == finding.portrait_id))
        query = select(NoteRow.at, NoteRow.author, NoteRow.action, NoteRow.text).where(NoteRow.alert_id == alert_id)
        notes = [Note(*row, deed(row.action, row.text)) for row in session.execute(query.order_by(NoteRow.id))]
        group, others = _driver_group(session, alert, engine), other_participants(session, alert)
    stored, evidence = [StoredFrame(**each) for each in (likeness.frames if likeness else [])], EvidenceStore(database)
    intact = [(each, png) for each in stored if (png := evidence.read(each))]
    frames = [(each.at_s, png) for each, png in intact if each.at_s is not None and not each.is_full]
    full = [exhibit_of(each.at_s, png) for each, png in intact if each.is_full]
    reference = next((png for each, png in intact if each.at_s is None), reference)
    # Other models would not show what decided.
    shown = exhibits(alert.kind, reference, frames, engine if finding.models == engine.versions else None)
    checks = [ShownCheck.of(Checked(**each)) for each in finding.checks]
    damaged = len(stored) - len(intact)
    return AlertDetail(
        alert, finding.at_s, checks, timeline, shown, full, damaged, group, others, notes, finding.models
    )


def _driver_group(session: Session, alert: Alert, engine: Engine) -> DriverGroup | None:
    if alert.link is None or alert.status is Status.FALSE_ALERT:
        return None
    group = AlertRow.link == alert.link, AlertRow.status != Status.FALSE_ALERT
    query = alerts_query().where(*group, AlertRow.id != alert.id).order_by(AlertRow.id.desc()).limit(_MOST_IN_GROUP)
    if not (others := [alert_of(*row) for row in session.execute(query)]):
        return None
    faces: list[Floats] = []
    shown = select(LikenessRow.identity).join(AlertRow).where(*group, LikenessRow.models == engine.id)
    for face in map(from_blob, filter(None, session.scalars(shown.limit(1000)))):
        if all(engine.limits.identity.own_photo_rate(float(face @ each)) < _SAME_FACE_RATE for each in faces):
            faces.append(face)
    count, name = session.execute(select(func.count(), func.max(AlertRow.lead)).where(*group)).one()
    who = f"One person, traced to {name}," if name else "The same unknown person"
    wearing = f", wearing {len(faces)} face{'s' * (len(faces) > 1)}" if faces else ""
    return DriverGroup(f"{who} seems to be behind these {count} incidents{wearing}.", others)
