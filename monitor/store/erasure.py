"""Erases people for good, and keeps a journal beside the store so that a restore does not bring them back."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json
from sqlalchemy import ColumnElement, delete, exists, false, func, or_, select, true, union, update
from sqlalchemy.orm import Session

from monitor.core.errors import InputError, NotFoundError
from monitor.core.names import NOBODY, name_key
from monitor.store.counters import REVOCATIONS
from monitor.store.database import Database, bump
from monitor.store.evidence import IS_NEEDED, EvidenceStore, write_durably
from monitor.store.people import PEOPLE
from monitor.store.pseudonyms import Pseudonymiser, Spellings, recorded_names
from monitor.store.scratch import remove_leftovers
from monitor.store.sqlite import STORE_FILE
from monitor.store.tables import (
    AlertRow,
    ApprovalRow,
    PendingErasureRow,
    PersonRow,
    PortraitRow,
    PullRow,
    RetentionRow,
    SpanRow,
    TokenRow,
    TracerRow,
    WatchedRow,
    now,
)
from monitor.store.watched import REMOVALS, attach_entries, listed_as

JOURNAL = "erasures.jsonl"
Kind = Literal["person", "watched", "entry", "photo", "token"]
IN_A_CALL_WITHIN = timedelta(seconds=15)  # the history of a call lags by a few seconds


@dataclass(frozen=True)
class Erasure:
    kind: Kind
    subject: str
    """A photo's or an entry's id, a token's hash, or the hash of a name."""
    at: datetime
    person_id: int | None = None
    """Of an enrolled person, whose name may have been another in a backup. A suspect with their name stays."""


@dataclass(frozen=True)
class Erased:
    pseudonym: str
    """What the records that named the person call them now."""
    incidents_kept: int
    incidents: list[int]
    """The open, confirmed or held incidents that keep something of the person until they are closed."""
    kept: list[str]
    """All that stays, in words."""

    @property
    def summary(self) -> str:
        return f"now {self.pseudonym}; incidents that keep something: {_numbered(self.incidents) or 'none'}"


def _numbered(ids: Iterable[int]) -> str:
    return ", ".join(f"#{each}" for each in ids)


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
        """The person who is enrolled under the name, or else whoever the watchlist and the records know by it."""
        key = name_key(name)
        with self._database.read() as session:
            person_id = session.scalar(select(PersonRow.id).where(PersonRow.key == key))
            is_listed = person_id or session.scalar(select(exists().where(WatchedRow.key == key)))
            for owner, aliases in session.execute(select(PersonRow.name, PersonRow.aliases)):
                if not is_listed and key in map(name_key, aliases):
                    raise InputError(f"{name}: this is an alias of {owner}. Erase them by that name.")
            if not is_listed and not any(name_key(each) == key for own in recorded_names(session) for each in own):
                raise NotFoundError(f"{name}: nobody is enrolled, on the watchlist or in a record under this name.")
        return self._erase_person(self._note(Erasure("person", _hashed(key), now(), person_id)), name)

    def watched(self, name: str, *, enrolled: bool | None = None) -> None:
        """With `enrolled`, only the entries of the enrolled person of that name, or only those of the suspect."""
        with self._database.read() as session:
            ids = session.scalars(select(WatchedRow.id).where(listed_as(name, enrolled))).all()
        if not ids:
            raise NotFoundError(f"{name}: nobody is on the watchlist under this name.")
        for each in ids:
            self.entry(each)

    def entry(self, entry_id: int) -> None:
        self._apply(self._note(Erasure("entry", str(entry_id), now())))

    def photo(self, photo_id: int) -> None:
        self._apply(self._note(Erasure("photo", str(photo_id), now())))

    def token(self, sha256: str) -> None:
        """With the links that it made."""
        self._apply(self._note(Erasure("token", sha256, now())))

    def again(self, erasures: Iterable[Erasure]) -> None:
        with self._database.read() as session:
            listed = session.scalars(union(select(PersonRow.name), select(WatchedRow.name)))
            known = set(listed).union(*recorded_names(session))
            names = {_hashed(key): name for name in known for key in _journal_keys(name)}
        for each in map(self._note, erasures):
            if each.kind == "person":
                self._erase_person(each, names.get(each.subject), until=each.at)
            else:
                self._apply(each, names.get(each.subject))

    def _note(self, erasure: Erasure) -> Erasure:
        write_durably(self._database.folder / JOURNAL, to_json(erasure) + b"\n", "ab")
        return erasure

    def _apply(self, erasure: Erasure, name: str | None = None) -> None:
        """Only what was there at the time, since it may have been added again."""
        kind, subject, at = erasure.kind, erasure.subject, erasure.at
        with self._database.write() as session:
            if kind == "token":
                revoked = select(TokenRow.id).where(TokenRow.sha256 == subject, TokenRow.created_at <= at)
                ids = session.scalars(revoked).all()
                session.execute(delete(TokenRow).where(TokenRow.id.in_(ids) | TokenRow.issued_by.in_(ids)))
                bump(session, REVOCATIONS)
                return
            if kind == "photo":
                self._delete_photo(session, (PortraitRow.id == int(subject)) & (PortraitRow.created_at <= at))
            elif kind == "entry" or name:
                entries = listed_as(name, None) if name else WatchedRow.id == int(subject)
                session.execute(delete(WatchedRow).where(entries, WatchedRow.created_at <= at))
            _note_removal(session)
        self.release_references()

    def _delete_photo(self, session: Session, which: ColumnElement[bool]) -> None:
        """With its watchlist entry. Entries that were made of other photos go to the person's other references."""
        for photo, key in session.execute(select(PortraitRow, PersonRow.key).join(PersonRow).where(which)).all():
            self._evidence.keep_references(session, which)
            others = WatchedRow.portrait_id == photo.id, WatchedRow.head_png.is_distinct_from(photo.head_png)
            session.execute(update(WatchedRow).where(*others).values(portrait_id=None))
            session.execute(delete(PortraitRow).where(which))
            session.execute(delete(PersonRow).where(~exists().where(PortraitRow.person_id == PersonRow.id)))
            attach_entries(session, [key])

    def delete_people(self, session: Session, which: ColumnElement[bool]) -> None:
        """With their references and their own watchlist entries. Call `release_references` after the transaction."""
        ids = session.scalars(select(PersonRow.id).where(which)).all()
        theirs = PortraitRow.person_id.in_(ids)
        is_watched = session.scalar(select(WatchedRow.id).join(PortraitRow).where(theirs).limit(1))
        self._evidence.keep_references(session, theirs)
        session.execute(delete(PersonRow).where(PersonRow.id.in_(ids)))
        if is_watched:
            _note_removal(session)
        else:
            bump(session, PEOPLE)

    def release_references(self) -> None:
        """Deletes the copies of references that no incident needs, and what else deleting leaves behind."""
        self._evidence.forget_references()
        remove_leftovers(self._database.folder)
        self._database.scrub()

    def _erase_person(self, erasure: Erasure, name: str | None, until: datetime | None = None) -> Erased:
        """The faces go in one transaction, with a note of the names that are still to go. A crash loses neither."""
        names, at = [name] if name else [], erasure.at
        by_name = PersonRow.key == name_key(name) if name else false()
        which = (PersonRow.id == erasure.person_id if erasure.person_id else by_name) & (PersonRow.created_at <= at)
        with self._database.write() as session:
            if person := session.scalar(select(PersonRow).where(which)):
                names = [person.name, *person.aliases, *person.former_names]
                attach_entries(session, [person.key])  # those that an earlier release stored
            self.delete_people(session, which)
            entries = listed_as(names[0], None) if names else false()
            if not erasure.person_id:
                session.execute(delete(WatchedRow).where(entries, WatchedRow.created_at <= at))
                _note_removal(session)
            namesake = session.scalar(select(func.count()).where(entries)) or 0
            pending = PendingErasureRow(names=names, pseudonym=f"Erased-{secrets.token_hex(4)}", until=until)
            pending.key, pending.keeps_leads = name_key(names[0]) if names else "", namesake > 0
            pending.due_at = now() + IN_A_CALL_WITHIN
            session.add(pending)
        incidents, is_in_call = self._erase_records(pending)
        kept = self._what_stays(names, incidents, namesake, is_in_call=is_in_call)
        return Erased(pending.pseudonym, len(incidents), incidents, kept)

    def finish(self) -> None:
        """Erases what was kept for an incident that is now closed, or for a call that has now ended."""
        released = select(RetentionRow.erasure_id).join(AlertRow).where(~IS_NEEDED)
        with self._database.read() as session:
            ids = set(session.scalars(released))
            is_due = PendingErasureRow.id.in_(ids - {None}) | (PendingErasureRow.due_at <= now())
            due = session.scalars(select(PendingErasureRow).where(is_due)).all()
        if None in ids:
            self.release_references()
        for pending in due:
            if pending.id in ids or not self._is_in_call(pending, pending.names):
                self._erase_records(pending)
            else:
                with self._database.write() as session:
                    _update(session, pending, due_at=now() + IN_A_CALL_WITHIN)

    def _is_in_call(self, pending: PendingErasureRow, names: Iterable[str]) -> bool:
        named = [*names, pending.pseudonym]
        theirs = SpanRow.claims.in_(named) | SpanRow.participant.in_(named)
        with self._database.read() as session:
            is_recent = exists().where(theirs, SpanRow.ended_at > now() - IN_A_CALL_WITHIN)
            return not pending.until and bool(session.scalar(select(is_recent)))

    def _erase_records(self, pending: PendingErasureRow) -> tuple[list[int], bool]:
        """Returns the incidents that keep something, and whether a call goes on that will record the name again."""
        until = pending.until
        with self._database.read() as session:
            spellings = Spellings(session, pending.names, until)
        spellings.seats |= {(call, participant) for call, participant in pending.seats}
        claims, names = spellings.claims, spellings.names
        with self._database.write() as session:  # a later pass could not find these again
            _update(session, pending, names=sorted(names), seats=sorted(spellings.seats))
            _revoke_links(session, spellings, until)
        leads = false() if pending.keeps_leads else AlertRow.lead.in_(claims)
        theirs = or_(AlertRow.claims.in_(claims), leads, AlertRow.claims.is_(None) & AlertRow.participant.in_(names))
        self._evidence.forget(theirs & (AlertRow.created_at <= until if until else true()))
        approved = ApprovalRow.person.in_(claims) & (ApprovalRow.created_at <= until if until else true())
        self._evidence.forget_approvals(approved)
        pseudonymiser = Pseudonymiser(spellings, pending.pseudonym, until, keeps_leads=pending.keeps_leads)
        incidents, is_in_call = sorted(pseudonymiser.run(self._database)), self._is_in_call(pending, names)
        with self._database.write() as session:
            session.execute(delete(RetentionRow).where(RetentionRow.erasure_id == pending.id))
            if not incidents and not is_in_call:
                session.execute(delete(PendingErasureRow).where(PendingErasureRow.id == pending.id))
            elif _update(session, pending, due_at=now() + IN_A_CALL_WITHIN if is_in_call else None):
                session.add_all(RetentionRow(alert_id=each, erasure_id=pending.id) for each in incidents)
        self.release_references()
        return incidents, is_in_call

    def _what_stays(self, names: list[str], incidents: list[int], namesake: int, *, is_in_call: bool) -> list[str]:
        with self._database.read() as session:
            spellings = Spellings(session, names, None)
            pulls = [
                pull_id
                for pull_id, *texts in session.execute(
                    select(PullRow.id, PullRow.call, PullRow.participant, PullRow.claims)
                )
                if any(spellings.is_in(each) for each in texts if each)
            ]
        old_store = self._database.folder / STORE_FILE
        kept = {
            f"These incidents are open, confirmed or held: {_numbered(incidents)}. Each keeps the name, its "
            "frames, the reference that it was judged against and its call's history, until it is closed.": incidents,
            "They are in a call. What it records of them is erased when it ends.": is_in_call,
            "A suspect with the same name stays on the watchlist, and in the leads of incidents.": namesake,
            f"These pulls name them until they are stopped: {_numbered(pulls)}.": pulls,
            f"{old_store} is a store that is not in use, and was not changed. Delete it and evidence/ beside it.": (
                self._database.is_shared and old_store.exists()
            ),
        }
        return [sentence for sentence, applies in kept.items() if applies]


def _update(session: Session, pending: PendingErasureRow, **values: object) -> bool:
    """False if another node has finished it meanwhile."""
    change = update(PendingErasureRow).where(PendingErasureRow.id == pending.id).values(values)
    return bool(session.scalar(change.returning(PendingErasureRow.id)))


def _revoke_links(session: Session, spellings: Spellings, until: datetime | None) -> None:
    """Those that claim the person, or claim nobody and are named after them."""
    links = select(TokenRow).where(TokenRow.kind == "link", TokenRow.created_at <= until if until else true())
    for link in session.scalars(links).all():
        claims = (link.seat or {}).get("claims")
        if claims in spellings.claims or (claims in (None, NOBODY) and spellings.is_in(link.name)):
            session.delete(link)
            bump(session, REVOCATIONS)


def _note_removal(session: Session) -> None:
    session.execute(delete(TracerRow).where(~exists().where(WatchedRow.tracer == TracerRow.id)))
    bump(session, PEOPLE)
    bump(session, REMOVALS)
