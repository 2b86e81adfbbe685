"""Who saw and changed what."""

import logging
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import Field
from sqlalchemy import Select, insert, or_, select

from monitor.core.names import searchable
from monitor.store.audit_summaries import summary_of
from monitor.store.database import Database
from monitor.store.pages import NewestFirst, Page
from monitor.store.search import fitting
from monitor.store.tables import AuditRow, now

siem = logging.getLogger("unmask.events")
REFUSED = "refused"
"""How the detail of what was not allowed begins."""
_READS = "GET /%", "OPTIONS /%", "WATCH /api/%", "people list", "watchlist list"
_KINDS = {
    "changes": ~or_(*map(AuditRow.action.like, _READS), AuditRow.detail.startswith(REFUSED)),
    "refusals": AuditRow.detail.startswith(REFUSED),
}


@dataclass(frozen=True)
class AuditEntry:
    id: int
    at: datetime
    actor: str
    action: str
    """The request or command."""
    summary: str
    """The same in words."""
    detail: str


class AuditSearch(NewestFirst):
    only: Literal["changes", "refusals"] | None = Field(default=None, description="Leaves out what was only read.")

    def query(self) -> Select[AuditRow]:
        query = select(AuditRow).where(fitting(AuditRow.words, self.q), *self.bounds(AuditRow.id, AuditRow.at))
        return (query.where(_KINDS[self.only]) if self.only else query).order_by(AuditRow.id.desc())


def words_of(actor: str, action: str, detail: str) -> str:
    """What a search finds an entry by."""
    return searchable(actor, summary_of(action), action, detail)


def _entry(row: AuditRow) -> AuditEntry:
    return AuditEntry(row.id, row.at, row.actor, row.action, summary_of(row.action), row.detail)


class Audit:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, actor: str, action: str, detail: str = "", *, may_wait: bool = False) -> None:
        """An entry that `may_wait` is kept in memory while the store fails."""
        entry = {"actor": actor, "action": action, "detail": detail}
        adding = insert(AuditRow).values(**entry, at=now(), words=words_of(actor, action, detail))
        if may_wait:
            self._database.execute_soon(adding)
        else:
            with self._database.write(in_turn=False) as session:
                session.execute(adding)
        siem.info("audit", extra={"fields": entry})

    def page(self, search: AuditSearch) -> Page[AuditEntry]:
        with self._database.read() as session:
            return search.read(session, search.query(), _entry)

    def find(self, search: AuditSearch) -> list[AuditEntry]:
        with self._database.read() as session:
            return [_entry(row) for row in session.scalars(search.part(search.query()))]
