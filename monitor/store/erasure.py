"""Erases faces for good, and keeps a journal beside the store so that a restore does not bring them back."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json
from sqlalchemy import delete, exists, func, or_, select, union

from monitor.core.errors import InputError, NotFoundError
from monitor.core.names import name_key
from monitor.store.database import Database, bump
from monitor.store.evidence import EvidenceStore, write_durably
from monitor.store.people import PEOPLE
from monitor.store.tables import (
    AlertRow,
    ApprovalRow,
    LikenessRow,
    PersonRow,
    PortraitRow,
    TokenRow,
    TracerRow,
    WatchedRow,
    now,
)
from monitor.store.watched import REMOVALS

JOURNAL = "erasures.jsonl"
REVOCATIONS = "revocations"
"""The counter that the end of any token bumps."""
Kind = Literal["person", "watched", "photo", "token"]


@dataclass(frozen=True)
class Erasure:
    kind: Kind
    subject: str
    """A photo's id, a token's hash, or the hash of a name."""
    at: datetime


@dataclass(frozen=True)
class Erased:
    incidents_kept: int
    """Open, confirmed or held incidents that name the person. Their frames stay."""


def _hashed(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _journal_keys(name: str) -> list[str]:
    """Release 0.1.0 only folded a name's case. Its names that now share a key have had a number added."""
    unnumbered = re.sub(r"(?<=.) \(\d+\)$", "", name)
    return [name_key(name), *([unnumbered.casefold()] if unnumbered.casefold() != name_key(unnumbered) else [])]


def read_journal(file: Path) -> list[Erasure]:
    erasures, adapter = [], TypeAdapter(Erasure)
    for number, line in enumerate(file.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        try:
            erasures += [adapter.validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise InputError(f"{file}, line {number}: not an erasure. Mend or delete the line.") from error
    return erasures


class Eraser:
    def __init__(self, database: Database) -> None:
        self._database, self._evidence = database, EvidenceStore(database)

    def person(self, name: str) -> Erased:
        """Their references, their watchlist entries, and the frames of their approvals and closed incidents."""
        key = name_key(name)
        with self._database.read() as session:
            if not session.scalar(select(exists().where(PersonRow.key == key) | exists().where(WatchedRow.key == key))):
                raise NotFoundError(f"{name}: nobody is enrolled or on the watchlist under this name.")
        return Erased(self._erase("person", _hashed(key), key))

    def watched(self, name: str) -> None:
        key = name_key(name)
        with self._database.read() as session:
            if not session.scalar(select(exists().where(WatchedRow.key == key))):
                raise NotFoundError(f"{name}: nobody is on the watchlist under this name.")
        self._erase("watched", _hashed(key), key)

    def photo(self, photo_id: int) -> None:
        self._erase("photo", str(photo_id), str(photo_id))

    def token(self, sha256: str) -> None:
        self._erase("token", sha256, sha256)

    def again(self, erasures: Iterable[Erasure]) -> None:
        with self._database.read() as session:
            names = session.scalars(union(select(PersonRow.name), select(WatchedRow.name), select(ApprovalRow.person)))
            keys = {_hashed(key): name_key(name) for name in names for key in _journal_keys(name)}
        for each in erasures:
            self._apply(self._note(each), keys.get(each.subject, each.subject))

    def _note(self, erasure: Erasure) -> Erasure:
        write_durably(self._database.folder / JOURNAL, to_json(erasure) + b"\n", "ab")
        return erasure

    def _erase(self, kind: Kind, subject: str, key: str) -> int:
        return self._apply(self._note(Erasure(kind, subject, now())), key)

    def _apply(self, erasure: Erasure, key: str) -> int:
        """Only what was there at the time, since a person may have been enrolled again."""
        kind, at, kept = erasure.kind, erasure.at, 0
        if kind == "person":
            kept = self._forget_incidents(key, at)
        with self._database.write() as session:
            if kind == "token":
                session.execute(delete(TokenRow).where(TokenRow.sha256 == key, TokenRow.created_at <= at))
                bump(session, REVOCATIONS)
                return 0
            if kind == "photo":
                session.execute(delete(PortraitRow).where(PortraitRow.id == int(key), PortraitRow.created_at <= at))
                session.execute(delete(PersonRow).where(~exists().where(PortraitRow.person_id == PersonRow.id)))
            else:
                session.execute(delete(WatchedRow).where(WatchedRow.key == key, WatchedRow.created_at <= at))
            if kind == "person":
                session.execute(delete(PersonRow).where(PersonRow.key == key, PersonRow.created_at <= at))
            session.execute(delete(TracerRow).where(~exists().where(WatchedRow.tracer == TracerRow.id)))
            bump(session, PEOPLE)
            bump(session, REMOVALS)
        if kind == "person":  # now that they are gone, an approval that is still pending stores no frames
            self._evidence.forget_approvals((ApprovalRow.person_key == key) & (ApprovalRow.created_at <= at))
        self._database.scrub()
        return kept

    def _forget_incidents(self, key: str, at: datetime) -> int:
        with self._database.read() as session:
            named = session.scalars(union(select(AlertRow.claims), select(AlertRow.lead)))
            spellings = [each for each in named if each and name_key(each) == key]
        theirs = or_(AlertRow.claims.in_(spellings), AlertRow.lead.in_(spellings)) & (AlertRow.created_at <= at)
        self._evidence.forget(theirs)
        with self._database.read() as session:
            return session.scalar(select(func.count()).select_from(AlertRow).join(LikenessRow).where(theirs)) or 0
