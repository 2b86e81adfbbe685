"""What analysts do with an incident."""

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.alerts.outbox import Outbox
from monitor.alerts.records import Alert, Kind, Status, load_alert
from monitor.alerts.wording import deed
from monitor.core.errors import ConflictError, InputError
from monitor.core.names import clean_name
from monitor.core.streams import Key
from monitor.store.database import Database
from monitor.store.pages import LARGEST_ID
from monitor.store.revisions import touch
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
    revision: int | None = Field(
        default=None,
        ge=0,
        le=LARGEST_ID,
        description="The one that the caller saw. The change is refused if the status or kind has changed since.",
    )

    @property
    def steps(self) -> list[tuple[str, str]]:
        """What it asks for, as the action and the text of a note."""
        steps = [("status", str(self.status))] if self.status else []
        if "assignee" in self.model_fields_set:
            steps.append(("assigned", clean_name(self.assignee) if self.assignee else ""))
        if self.legal_hold is not None:
            steps.append(("held" if self.legal_hold else "released", ""))
        return [*steps, ("comment", self.comment)] if self.comment else steps


def _check_unchanged(session: Session, alert_id: int, revision: int) -> None:
    """A live incident's revision grows every few seconds, so only what bears on a decision counts."""
    since = NoteRow.alert_id == alert_id, NoteRow.revision > revision, NoteRow.action.in_(("status", "raised"))
    if note := session.scalar(select(NoteRow).where(*since).order_by(NoteRow.id.desc()).limit(1)):
        raise ConflictError(f"Meanwhile, {note.author} {deed(note.action, note.text)}. Your change was not made.")


def amend(database: Database, outbox: Outbox, alert_id: int, change: Change, author: str) -> Alert:
    with database.write() as session:
        before = load_alert(session, alert_id)
        if change.revision is not None:
            _check_unchanged(session, alert_id, change.revision)
        if before.status is Status.CONFIRMED and change.status is Status.CLOSED:
            raise InputError("A confirmed incident keeps its evidence for good, so it cannot be closed.")
        present = Change(status=before.status, assignee=before.assignee, legal_hold=before.legal_hold).steps
        if not (notes := [step for step in change.steps if step not in present]):
            return before
        row = session.get_one(AlertRow, alert_id)
        for action, text in notes:
            match action:
                case "status":
                    row.status, row.closed_at = text, now() if Status(text).is_closed else None
                case "assigned":
                    row.assignee = text or None
                case "held" | "released":
                    row.legal_hold = action == "held"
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
