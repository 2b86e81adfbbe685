"""Who saw and changed what."""

import logging
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from monitor.store.database import Database
from monitor.store.tables import AuditRow

siem = logging.getLogger("unmask.events")


@dataclass(frozen=True)
class AuditEntry:
    id: int
    at: datetime
    actor: str
    action: str
    detail: str


class Audit:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, actor: str, action: str, detail: str = "") -> None:
        with self._database.write(in_turn=False) as session:
            session.add(AuditRow(actor=actor, action=action, detail=detail))
        siem.info("audit", extra={"fields": {"actor": actor, "action": action, "detail": detail}})

    def newest(self, limit: int, before: int | None = None) -> list[AuditEntry]:
        query = select(AuditRow.id, AuditRow.at, AuditRow.actor, AuditRow.action, AuditRow.detail)
        if before:
            query = query.where(AuditRow.id < before)
        with self._database.read() as session:
            return [AuditEntry(*row) for row in session.execute(query.order_by(AuditRow.id.desc()).limit(limit))]
