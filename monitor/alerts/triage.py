"""What analysts do with an incident."""

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from monitor.alerts.outbox import Outbox
from monitor.alerts.records import Alert, Kind, Status, load_alert, touch
from monitor.core.errors import InputError
from monitor.core.names import clean_name
from monitor.core.streams import Key
from monitor.store.database import Database
from monitor.store.tables import AlertRow, NoteRow, now

CLAIM_CORRECTED = "corrected"
REST_ON_THE_CLAIM = (Kind.IMPOSTOR, Kind.MORPH)


class Change(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    status: Status | None = None
    assignee: str | None = Field(default=None, description="Null or empty takes it from its assignee.")
    legal_hold: bool | None = None
    comment: str | None = Field(default=None, min_length=1, max_length=5000)


def amend(database: Database, outbox: Outbox, alert_id: int, change: Change, author: str) -> Alert:
    with database.write() as session:
        before = load_alert(session, alert_id)
        row, notes = session.get_one(AlertRow, alert_id), []
        if change.status and change.status is not before.status:
            if before.status is Status.CONFIRMED and change.status is Status.CLOSED:
                raise InputError("A confirmed incident keeps its evidence for good, so it cannot be closed.")
            row.status, row.closed_at = change.status, now() if change.status.is_closed else None
            notes.append(("status", str(change.status)))
        assignee = clean_name(change.assignee) if change.assignee else None
        if "assignee" in change.model_fields_set and assignee != row.assignee:
            row.assignee = assignee
            notes.append(("assigned", assignee or ""))
        if change.legal_hold is not None and change.legal_hold != row.legal_hold:
            row.legal_hold = change.legal_hold
            notes.append(("held" if row.legal_hold else "released", ""))
        if change.comment:
            notes.append(("comment", change.comment))
        if not notes:
            return before
        session.add_all(NoteRow(alert_id=alert_id, author=author, action=action, text=text) for action, text in notes)
        touch(session, row)
        alert = load_alert(session, alert_id)
        if alert.status is not before.status:
            outbox.enqueue(session, alert, is_new=False, is_news=False)
    return alert


def note_corrected_claim(database: Database, key: Key, claims: str | None, author: str) -> None:
    """The alerts that rested on another claim stay open, but no longer keep the participant from being verified."""
    theirs = AlertRow.call == key[0], AlertRow.participant == key[1], AlertRow.closed_at.is_(None)
    mistaken = AlertRow.kind.in_(REST_ON_THE_CLAIM), AlertRow.claims.is_distinct_from(claims)
    with database.write() as session:
        for row in session.scalars(
            select(AlertRow).where(*theirs, *mistaken, AlertRow.status != Status.CONFIRMED)
        ).all():
            session.add(NoteRow(alert_id=row.id, author=author, action=CLAIM_CORRECTED, text=claims or ""))
            touch(session, row)
