"""Who may use the service. The store keeps only each token's hash."""

import hashlib
import secrets
import threading
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from sqlalchemy import ColumnElement, delete, exists, func, select, update
from sqlalchemy.orm import aliased

from monitor.core.errors import InputError, NotFoundError
from monitor.core.names import fold
from monitor.core.streams import StreamSpec
from monitor.store.counters import REVOCATIONS
from monitor.store.database import Database, bump, counter
from monitor.store.erasure import Eraser
from monitor.store.tables import TokenRow, UserRow, now

Kind = Literal["first", "token", "link", "session"]
_LISTED_AFTER_EXPIRY = timedelta(days=1)  # no link's stream lasts longer
_USERS_KEPT_FOR = timedelta(days=90)


class Role(StrEnum):
    INGEST = "ingest"
    PAYMENTS = "payments"
    VIEWER = "viewer"
    ANALYST = "analyst"
    ADMIN = "admin"


WORK_ON_INCIDENTS = (Role.ANALYST, Role.ADMIN)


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


@dataclass(frozen=True)
class SignIn:
    """One that the identity provider is to be asked about. It may have ended, if its links have not."""

    holder: Holder
    grant: bytes | None
    confirmed_at: datetime


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _holder(row: TokenRow) -> Holder:
    seat = StreamSpec(**row.seat) if row.seat else None
    return Holder(row.id, row.name, Role(row.role), row.kind, seat, row.created_at, row.expires_at)


def _has_links() -> ColumnElement[bool]:
    link = aliased(TokenRow)
    return TokenRow.id.in_(select(link.issued_by).where(link.in_use | (link.expires_at > now())))


class Tokens:
    def __init__(self, database: Database, chosen: str | None) -> None:
        """`chosen` replaces the first admin token, which is also the way back in after losing it."""
        self._database, self._changing = database, threading.RLock()
        self.generated: str | None = None
        """Set on a store's first start, to be shown once."""
        self._holders: dict[str, Holder] = {}
        self._revocations = self._last_id = 0
        self._in_use: set[int] = set()
        self.expire()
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
            revocations = counter(session, REVOCATIONS)
            holders, after = (self._holders, self._last_id) if revocations == self._revocations else ({}, 0)
            rows = session.scalars(select(TokenRow).where(TokenRow.id > after).order_by(TokenRow.id)).all()
            holders = holders | {row.sha256: _holder(row) for row in rows} if rows else holders
            self._in_use = set(session.scalars(select(TokenRow.id).where(TokenRow.in_use)))
            self._holders, self._revocations = holders, revocations
            self._last_id = max(rows[-1].id if rows else 0, self._last_id)

    def _admins(self) -> list[Holder]:
        return [each for each in self.everyone() if each.role is Role.ADMIN and not each.expires_at]

    def everyone(self) -> list[Holder]:
        return list(self._holders.values())

    def holder(self, token: str) -> Holder | None:
        holder = self._holders.get(_digest(token))
        return holder if holder and not self.has_expired(holder) else None

    def has_expired(self, holder: Holder) -> bool:
        """A link outlasts its time while it is in use, so that its page can connect again in a long call."""
        return bool(holder.expires_at and holder.expires_at <= now() and holder.id not in self._in_use)

    def ended(self, ids: Collection[int]) -> set[int]:
        """Those whose streams must end. One that is newer than the last refresh is not among them."""
        last_id = self._last_id
        valid = {each.id for each in self.everyone() if each.kind == "link" or not self.has_expired(each)}
        return {each for each in ids if each <= last_id and each not in valid}

    def mark_in_use(self, ids: Collection[int], *, unmarks_others: bool) -> None:
        """The mark is stored, so that it outlasts a restart."""
        links = {each.id for each in self.everyone() if each.kind == "link" and each.id in ids}
        marks = {True: links - self._in_use, False: self._in_use - links if unmarks_others else set()}
        if any(marks.values()):
            with self._database.write() as session:
                for in_use, own in marks.items():
                    session.execute(update(TokenRow).where(TokenRow.id.in_(own)).values(in_use=in_use))
            self.refresh()

    def issue(
        self,
        name: str,
        role: Role,
        kind: Kind,
        *,
        lasts: timedelta | None = None,
        seat: StreamSpec | None = None,
        issued_by: int | None = None,
        grant: bytes | None = None,
    ) -> tuple[Holder, str]:
        """A link is `issued_by` another token. A sign-in has the identity provider's `grant`."""
        secret = secrets.token_urlsafe(32)
        row = TokenRow(name=name, role=role, kind=kind, sha256=_digest(secret), seat=asdict(seat) if seat else None)
        row.expires_at, row.issued_by, row.provider_grant = now() + lasts if lasts else None, issued_by, grant
        with self._database.write() as session:
            if issued_by and not session.get(TokenRow, issued_by):
                raise InputError("Your token has just been revoked.")
            if kind == "session":
                session.execute(delete(UserRow).filter_by(name=name))
                session.add_all([UserRow(name=name)] if role in WORK_ON_INCIDENTS else [])
            session.add(row)
        self.refresh()
        return _holder(row), secret

    def revoke(self, token_id: int, *, keeps_links: bool = False) -> Holder:
        """Someone who signs out `keeps_links`, and can still be given incidents.

        Their row then stays, expired and under a secret that nobody has, so that their account is still checked.
        """
        with self._changing:
            self.refresh()
            for digest, holder in self._holders.items():
                if holder.id == token_id:
                    if self._admins() == [holder]:
                        raise InputError(f"{holder.name}: this is the last admin token. Make another first.")
                    with self._database.write() as session:
                        if keeps_links:
                            ended = {"sha256": secrets.token_hex(32), "expires_at": now()}
                            session.execute(update(TokenRow).filter_by(id=token_id).where(_has_links()).values(ended))
                        elif holder.kind == "session":
                            session.execute(delete(UserRow).filter_by(name=holder.name))
                    Eraser(self._database).token(digest)
                    self.refresh()
                    return holder
        raise NotFoundError("There is no such token.")

    def expire(self) -> None:
        """Deletes the tokens that expired long ago, and forgets the users who have stayed away."""
        with self._database.write() as session:
            expired = delete(TokenRow).where(TokenRow.expires_at < now() - _LISTED_AFTER_EXPIRY)
            if session.scalars(expired.returning(TokenRow.id)).all():
                bump(session, REVOCATIONS)
            session.execute(delete(UserRow).where(UserRow.signed_in_at < now() - _USERS_KEPT_FOR))

    def assignees(self) -> list[str]:
        """The analysts and admins who have a valid token, or have signed in lately."""
        valid = TokenRow.role.in_(WORK_ON_INCIDENTS), TokenRow.expires_at.is_(None) | (TokenRow.expires_at > now())
        with self._database.read() as session:
            return sorted(session.scalars(select(TokenRow.name).where(*valid).union(select(UserRow.name))), key=fold)

    def take_sign_ins(self, every: timedelta) -> list[SignIn]:
        """Those that are due to be checked. One node gets each, since a provider may take a grant only once."""
        checked_at = func.coalesce(TokenRow.checked_at, TokenRow.created_at)
        matters = (TokenRow.expires_at > now()) | _has_links()
        due = select(TokenRow).where(TokenRow.kind == "session", matters, checked_at <= now() - every)
        with self._database.write() as session:
            rows = session.scalars(due).all()
            for row in rows:
                row.checked_at = now()
        return [SignIn(_holder(row), row.provider_grant, row.confirmed_at or row.created_at) for row in rows]

    def update_sign_in(self, token_id: int, **columns: bytes | datetime) -> None:
        with self._database.write() as session:
            session.execute(update(TokenRow).filter_by(id=token_id).values(columns))
