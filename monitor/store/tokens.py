"""Who may use the service. The store keeps only each token's hash."""

import hashlib
import secrets
import threading
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from sqlalchemy import delete, select

from monitor.errors import InputError, NotFoundError
from monitor.places import Place
from monitor.store.database import Database
from monitor.store.erasure import Eraser
from monitor.store.tables import TokenRow, now

Kind = Literal["first", "token", "link", "session"]
_LISTED_AFTER_EXPIRY = timedelta(days=1)  # a link's stream outlasts it, and ends when the link is revoked


class Role(StrEnum):
    INGEST = "ingest"
    VIEWER = "viewer"
    ANALYST = "analyst"
    ADMIN = "admin"


@dataclass(frozen=True)
class Holder:
    id: int
    name: str
    role: Role
    kind: str
    seat: Place | None
    """All that a link may publish as."""
    created_at: datetime
    expires_at: datetime | None


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class Tokens:
    def __init__(self, database: Database, chosen: str | None) -> None:
        """`chosen` replaces the first admin token, which is also the way back in after losing it."""
        self._database, self._changing = database, threading.RLock()
        self.generated: str | None = None
        """Set on a store's first start, to be shown once."""
        self._reload()
        first = next((digest for digest, each in self._holders.items() if each.kind == "first"), None)
        if chosen and first != _digest(chosen):
            for replaced in {first or "", _digest(chosen)} & self._holders.keys():
                Eraser(database).token(replaced)
            self.issue("admin", Role.ADMIN, "first", secret=chosen)
        elif not first and not self._admins():
            self.generated = self.issue("admin", Role.ADMIN, "first")[1]

    def _reload(self) -> None:
        with self._database.read() as session:
            self._holders = {
                row.sha256: Holder(
                    row.id,
                    row.name,
                    Role(row.role),
                    row.kind,
                    Place(**row.seat) if row.seat else None,
                    row.created_at,
                    row.expires_at,
                )
                for row in session.scalars(select(TokenRow).order_by(TokenRow.id))
            }

    def _admins(self) -> list[Holder]:
        return [each for each in self.everyone() if each.role is Role.ADMIN and not each.expires_at]

    def everyone(self) -> list[Holder]:
        return list(self._holders.values())

    def holder(self, token: str) -> Holder | None:
        holder = self._holders.get(_digest(token))
        return holder if holder and (not holder.expires_at or holder.expires_at > now()) else None

    def issue(
        self,
        name: str,
        role: Role,
        kind: Kind,
        *,
        lasts: timedelta | None = None,
        seat: Place | None = None,
        secret: str | None = None,
    ) -> tuple[Holder, str]:
        secret = secret or secrets.token_urlsafe(32)
        row = TokenRow(name=name, role=role, kind=kind, sha256=_digest(secret), seat=asdict(seat) if seat else None)
        row.expires_at = now() + lasts if lasts else None
        with self._changing:
            with self._database.write() as session:
                session.execute(delete(TokenRow).where(TokenRow.expires_at < now() - _LISTED_AFTER_EXPIRY))
                session.add(row)
            self._reload()
            return self._holders[row.sha256], secret

    def revoke(self, token_id: int) -> Holder:
        with self._changing:
            for digest, holder in self._holders.items():
                if holder.id == token_id:
                    if self._admins() == [holder]:
                        raise InputError(f"{holder.name}: this is the last admin token. Make another first.")
                    Eraser(self._database).token(digest)
                    self._reload()
                    return holder
        raise NotFoundError("There is no such token.")
