"""How a change to an alert reaches searches and dashboards."""

from sqlalchemy import update
from sqlalchemy.orm import Session

from monitor.core.names import searchable
from monitor.store.counters import REVISION
from monitor.store.database import bump
from monitor.store.tables import AlertRow, NoteRow, now


def touch(session: Session, row: AlertRow) -> None:
    """Every change to an alert ends with this."""
    row.updated_at = now()
    row.words = searchable(row.call, row.participant, row.claims, row.lead, row.assignee)
    row.revision = bump(session, REVISION)
    new_notes = NoteRow.alert_id == row.id, NoteRow.revision.is_(None)
    session.execute(update(NoteRow).where(*new_notes).values(revision=row.revision))
