"""The names that Attendee's webhook gives. Its video names nobody, and may reach another node or come later."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from sqlalchemy import delete, select

from monitor.store.database import Database
from monitor.store.tables import AttendeeRow, now

_KEPT_FOR = timedelta(days=1)


class Attendees:
    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, row: AttendeeRow) -> None:
        """Webhooks are retried, so an older one may come last."""
        with self._database.write() as session:
            known = session.get(AttendeeRow, (row.call, row.bot, row.uuid))
            if not known or known.stamp_ms <= row.stamp_ms:
                session.merge(row)

    def of(self, calls: Collection[str]) -> Sequence[AttendeeRow]:
        with self._database.read() as session:
            return session.scalars(select(AttendeeRow).where(AttendeeRow.call.in_(calls))).all()

    def expire(self) -> None:
        with self._database.write() as session:
            session.execute(delete(AttendeeRow).where(AttendeeRow.created_at < now() - _KEPT_FOR))
