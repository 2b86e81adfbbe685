"""Whom analysts have said that participants claim to be. It outlasts a connection, a worker and a restart."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import timedelta

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import aliased

from monitor.core.errors import NotFoundError
from monitor.core.names import name_key
from monitor.store.database import Database, bump, counter
from monitor.store.people import PEOPLE
from monitor.store.tables import ClaimRow, PersonRow, now

_CLAIMS = "claims"
_KEPT_FOR = timedelta(hours=12)  # after its last use; a call's name may be used again the next day


@dataclass(frozen=True)
class Claimant:
    """How a participant is known again."""

    call: str
    stream: str
    origin: str | None
    """A meeting's own id of them, or their face's place in the session of a gallery."""
    models: str | None = None
    identity: bytes | None = None
    driver: bytes | None = None
    """These three are of a face in a gallery."""


@dataclass(frozen=True)
class ClaimDraft:
    """All that storing an analyst's word needs from the participant's worker."""

    claimant: Claimant
    asked: str | None
    """The claim that their sender makes."""
    earlier_id: int | None
    """The stored claim that this one replaces."""


@dataclass(frozen=True)
class StoredClaim:
    id: int
    claimant: Claimant
    claims: str | None
    asked: str | None


class Claims:
    """One thread may refresh it while others read."""

    def __init__(self, database: Database) -> None:
        self._database, self._refreshing = database, threading.Lock()
        self._by_call: dict[str, list[StoredClaim]] = {}
        self._revisions: tuple[int, int] | None = None

    def of(self, call: str) -> Sequence[StoredClaim]:
        """As of the last refresh, the newest first."""
        return self._by_call.get(call, ())

    def refresh(self) -> None:
        asked, columns = aliased(PersonRow), [getattr(ClaimRow, each.name) for each in fields(Claimant)]
        query = select(ClaimRow.id, PersonRow.name, asked.name, *columns).select_from(ClaimRow)
        query = query.outerjoin(PersonRow, PersonRow.id == ClaimRow.person_id)
        query = query.outerjoin(asked, asked.id == ClaimRow.asked_id).order_by(ClaimRow.id.desc())
        with self._refreshing, self._database.read() as session:
            if (revisions := (counter(session, _CLAIMS), counter(session, PEOPLE))) != self._revisions:
                by_call: dict[str, list[StoredClaim]] = {}
                for claim_id, claims, asked_for, *known_by in session.execute(query):
                    claimant = Claimant(*known_by)
                    by_call.setdefault(claimant.call, []).append(StoredClaim(claim_id, claimant, claims, asked_for))
                self._by_call, self._revisions = by_call, revisions

    def put(self, draft: ClaimDraft, claims: str | None) -> None:
        with self._database.write() as session:
            person_id, asked_id = (
                session.scalar(select(PersonRow.id).where(PersonRow.key == name_key(name))) if name else None
                for name in (claims, draft.asked)
            )
            if claims and not person_id:
                raise NotFoundError(f"{claims}: they are no longer enrolled.")
            session.execute(delete(ClaimRow).where(ClaimRow.id == draft.earlier_id))
            session.execute(insert(ClaimRow).values(**asdict(draft.claimant), person_id=person_id, asked_id=asked_id))
            bump(session, _CLAIMS)

    def note_used(self, ids: Collection[int]) -> None:
        with self._database.write(in_turn=False) as session:
            session.execute(update(ClaimRow).where(ClaimRow.id.in_(ids)).values(used_at=now()))

    def expire(self) -> bool:
        """Whether any was deleted."""
        with self._database.write() as session:
            expired = delete(ClaimRow).where(ClaimRow.used_at < now() - _KEPT_FOR).returning(ClaimRow.id)
            return bool(session.scalars(expired).all() and bump(session, _CLAIMS))
