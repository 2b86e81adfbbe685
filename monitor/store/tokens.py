"""Who may use the service. The store keeps only each token's hash."""

import hashlib
import secrets
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from sqlalchemy import delete, exists, select

from monitor.core.errors import InputError, NotFoundError
from monitor.core.streams import StreamSpec
from monitor.store.database import Database, bump, counter
from monitor.store.erasure import REVOCATIONS, Eraser
from monitor.store.tables import TokenRow, now

Kind = Literal["first", "token", "link", "session"]
_LISTED_AFTER_EXPIRY = timedelta(days=1)  # a join link's stream outlasts it, and ends when it is revoked


class Role(StrEnum):
    INGEST = "ingest"
    PAYMENTS = "payments"
    VIEWER = "viewer"
    ANALYST = "analyst"
    ADMIN = "admin"


@dataclass(frozen=True)
class Holder:
    id: int
    name: str
    role: Role
    kind: str
    seat: StreamSpec | None
    """All that a join link may publish as."""
    created_at: datetime
    expires_at: datetime | None


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _holder(row: TokenRow) -> Holder:
    seat = StreamSpec(**row.seat) if row.seat else None
    return Holder(row.id, row.name, Role(row.role), row.kind, seat, row.created_at, row.expires_at)


class Tokens:
    def __init__(self, database: Database, chosen: str | None) -> None:
        """`chosen` replaces the first admin token, which is also the way back in after losing it."""
        self._database, self._changing = database, threading.RLock()
        self.generated: str | None = None
        """Set on a store's first start, to be shown once."""
        self._holders: dict[str, Holder] = {}
        self._revocations = self._last_id = 0
        self.refresh()
        first = next((digest for digest, each in self._holders.items() if each.kind == "first"), None)
        if chosen and first != _digest(chosen):
            for replaced in {first or "", _digest(chosen)} & self._holders.keys():
                Eraser(database).token(replaced)
            self._begin_with(chosen)
        elif not first and not self._admins():
            secret = secrets.token_urlsafe(32)
            self.generated = secret if self._begin_with(secret) else None

    def _begin_with(self, secret: str) -> bool:
        """False if a node that started at the same moment was first."""
        with self._database.write() as session:
            if is_first := not session.scalar(select(exists().where(TokenRow.kind == "first"))):
                session.add(TokenRow(name="admin", role=Role.ADMIN, kind="first", sha256=_digest(secret)))
        self.refresh()
        return is_first

    def refresh(self) -> None:
        """Learns what any node has issued or revoked."""
        with self._changing, self._database.read() as session:
            holders, revocations = self._holders, counter(session, REVOCATIONS)
            if revocations != self._revocations:
                kept = set(session.scalars(select(TokenRow.id)))
                holders = {digest: each for digest, each in holders.items() if each.id in kept}
            rows = session.scalars(select(TokenRow).where(TokenRow.id > self._last_id).order_by(TokenRow.id)).all()
            if rows:
                holders, self._last_id = holders | {row.sha256: _holder(row) for row in rows}, rows[-1].id
            self._holders, self._revocations = holders, revocations

    def _admins(self) -> list[Holder]:
        return [each for each in self.everyone() if each.role is Role.ADMIN and not each.expires_at]

    def everyone(self) -> list[Holder]:
        return list(self._holders.values())

    def holder(self, token: str, is_in_use: Callable[[int], bool] = lambda _: False) -> Holder | None:
        """A join link outlasts its time while it `is_in_use`, so that its page can connect again in a long call."""
        holder = self._holders.get(_digest(token))
        if holder and holder.expires_at and holder.expires_at <= now():
            return holder if holder.kind == "link" and is_in_use(holder.id) else None
        return holder

    def issue(
        self, name: str, role: Role, kind: Kind, *, lasts: timedelta | None = None, seat: StreamSpec | None = None
    ) -> tuple[Holder, str]:
        secret = secrets.token_urlsafe(32)
        row = TokenRow(name=name, role=role, kind=kind, sha256=_digest(secret), seat=asdict(seat) if seat else None)
        row.expires_at = now() + lasts if lasts else None
        with self._changing:
            with self._database.write() as session:
                expired = delete(TokenRow).where(TokenRow.expires_at < now() - _LISTED_AFTER_EXPIRY)
                if session.scalars(expired.returning(TokenRow.id)).all():
                    bump(session, REVOCATIONS)
                session.add(row)
            self.refresh()
            return self._holders[row.sha256], secret

    def revoke(self, token_id: int) -> Holder:
        with self._changing:
            self.refresh()
            for digest, holder in self._holders.items():
                if holder.id == token_id:
                    if self._admins() == [holder]:
                        raise InputError(f"{holder.name}: this is the last admin token. Make another first.")
                    Eraser(self._database).token(digest)
                    self.refresh()
                    return holder
        raise NotFoundError("There is no such token.")
