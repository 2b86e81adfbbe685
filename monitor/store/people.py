"""Enrolled people and their references."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from sqlalchemy import ColumnElement, String, and_, cast, delete, exists, select, true, update
from sqlalchemy.orm import Session

from monitor.core.errors import InputError, NotFoundError
from monitor.core.names import NOBODY, clean_name, name_key, sortable, spelling_key
from monitor.core.streams import Key, StreamSpec
from monitor.decision.features import FullReading, Reference
from monitor.store.counters import REVOCATIONS
from monitor.store.database import Database, bump
from monitor.store.revisions import touch
from monitor.store.tables import (
    AlertRow,
    ApprovalRow,
    EmbeddingRow,
    PendingErasureRow,
    PersonRow,
    PortraitRow,
    PullRow,
    TokenRow,
    WatchedRow,
    from_blob,
    now,
    to_blob,
)
from monitor.store.watched import RENAMES, Entry, add_entries, attach_entries

MOST_REFERENCES = MOST_ALIASES = 20
NO_PERSON = "There is no such person. They may have been erased."
PEOPLE = "people"
"""The counter that every change to them bumps."""
_IS_WATCHED = exists().where(WatchedRow.portrait_id == PortraitRow.id, PortraitRow.person_id == PersonRow.id)
Check: TypeAlias = Callable[[list[Reference], list[bytes]], None]


@dataclass(frozen=True)
class StoredPerson:
    id: int
    name: str
    aliases: list[str]
    former_names: list[str]
    is_watched: bool
    references: list[Reference]
    seat: Key | None
    """For a customer of one check, the only participant who may claim them."""


def add_person(session: Session, name: str, link_id: int | None = None) -> PersonRow:
    _check_free(session, name, None)
    session.add(person := PersonRow(name=clean_name(name), key=name_key(name), link_id=link_id))
    # What is recorded from now on is not for an earlier erasure of this name to delete.
    session.execute(update(PendingErasureRow).filter_by(key=person.key, until=None).values(until=now()))
    session.flush()
    return person


def add_portrait(session: Session, person: PersonRow, png: bytes, reference: Reference, models: str) -> None:
    session.add(row := PortraitRow(person_id=person.id, head_png=png, quality=reference.quality))
    session.flush()
    session.add(_embedding_row(row.id, models, reference))


class People:
    """`models` is always the id of the networks that made the embeddings."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._read: dict[str, dict[int, Reference]] = {}
        """What was read for everyone, by models and id. A reference never changes."""

    def revision(self) -> int:
        return self._database.counters().get(PEOPLE, 0)

    def add(
        self,
        who: str | int,
        references: dict[bytes, Reference],
        models: str,
        tracer: str,
        check: Check,
        *,
        watchlist: bool,
    ) -> tuple[int, list[bytes]]:
        """Adds references by their heads' PNGs. Returns the person's id, and the heads that were new.

        `who` is a name, which may be new, or an enrolled person's id. `check` gets the person's earlier references and
        the new heads, and raises an error to store nothing.
        """
        with self._database.write() as session:
            if isinstance(who, int):
                person = _enrolled(session, who)
            else:
                person = session.scalar(select(PersonRow).filter_by(key=name_key(who), link_id=None)) or add_person(
                    session, who
                )
            stored = set(session.scalars(select(PortraitRow.head_png).where(PortraitRow.person_id == person.id)))
            new = [png for png in references if png not in stored]
            if len(stored) + len(new) > MOST_REFERENCES:
                raise InputError(f"{person.name}: a person can have {MOST_REFERENCES} references at most.")
            check(self._references(session, models, PersonRow.id == person.id).get(person.id, []), new)
            for png in new:
                add_portrait(session, person, png, references[png], models)
            attach_entries(session, [person.key])
            if watchlist or session.scalar(select(_IS_WATCHED).where(PersonRow.id == person.id)):
                add_entries(session, _unwatched(session, person, models), tracer)
            bump(session, PEOPLE)
        return person.id, new

    def set_aliases(self, person_id: int, aliases: Sequence[str]) -> None:
        if len(aliases) > MOST_ALIASES:
            raise InputError(f"A person can have {MOST_ALIASES} aliases at most.")
        with self._database.write() as session:
            person, cleaned = _enrolled(session, person_id), list(dict.fromkeys(map(_usable, aliases)))
            names = _names_of_others(session, person)
            for alias in cleaned:
                if alias not in person.aliases and (other := names.get(spelling_key(alias))):
                    raise InputError(f"{alias}: this is how {other} is enrolled, so it cannot stand for someone else.")
            person.former_names = sorted({*person.former_names, *person.aliases} - {*cleaned})
            person.aliases = cleaned
            bump(session, PEOPLE)

    def id_of(self, name: str) -> int:
        with self._database.read() as session:
            if person_id := session.scalar(select(PersonRow.id).filter_by(key=name_key(name), link_id=None)):
                return person_id
        raise NotFoundError(f"{name}: nobody is enrolled under this name.")

    def rename(self, person_id: int, name: str) -> str:
        """Returns the old name. It becomes an alias, so that programs that use it go on working."""
        with self._database.write() as session:
            person, name = _enrolled(session, person_id), clean_name(name)
            _check_free(session, name, person)
            attach_entries(session, [person.key])
            old, old_key = person.name, person.key
            person.name, person.key = name, name_key(name)
            is_alias = spelling_key(old) not in {spelling_key(name), *_names_of_others(session, person)}
            aliases = [each for each in dict.fromkeys([*person.aliases, *[old] * is_alias]) if each != name]
            person.aliases, person.former_names = aliases[:MOST_ALIASES], sorted({*person.former_names, old})
            _rename_records(session, person, old, old_key)
            bump(session, PEOPLE)
        return old

    def everyone(self, models: str, person_id: int | None = None) -> list[StoredPerson]:
        """With the customers whose links are still there."""
        which = PersonRow.id == person_id if person_id else true()
        query = select(
            PersonRow.id, PersonRow.name, PersonRow.aliases, PersonRow.former_names, _IS_WATCHED, TokenRow.seat
        )
        query = query.outerjoin_from(PersonRow, TokenRow, TokenRow.id == PersonRow.link_id).order_by(PersonRow.key)
        query = query.where(which, PersonRow.link_id.is_(None) | TokenRow.id.is_not(None))
        with self._database.read() as session:
            owned, rows = self._references(session, models, which), session.connection().execute(query).all()
        if person_id is None:
            self._read = {models: {each.id or 0: each for references in owned.values() for each in references}}
        return [
            StoredPerson(
                at, name, aliases, former, watched, owned.get(at, []), StreamSpec(**seat).key if seat else None
            )
            for at, name, aliases, former, watched, seat in rows
        ]

    def head_png(self, reference: Reference) -> bytes | None:
        with self._database.read() as session:
            return session.scalar(select(PortraitRow.head_png).where(PortraitRow.id == reference.id))

    def photo(self, person_id: int, photo_id: int) -> bytes:
        with self._database.read() as session:
            if (row := session.get(PortraitRow, photo_id)) and row.person_id == _enrolled(session, person_id).id:
                return row.head_png
        raise NotFoundError("There is no such photo.")

    def _references(self, session: Session, models: str, which: ColumnElement[bool]) -> dict[int, list[Reference]]:
        query = select(PersonRow.id, PortraitRow.id).join_from(PersonRow, PortraitRow).join(EmbeddingRow, _by(models))
        owned = session.connection().execute(query.where(which).order_by(PortraitRow.id)).all()
        read = self._read.get(models, {})
        unread, fresh = [portrait_id for _, portrait_id in owned if portrait_id not in read], {}
        for start in range(0, len(unread), 10_000):
            found = select(EmbeddingRow, PortraitRow.quality).join(PortraitRow, _by(models))
            for row, quality in session.execute(found.where(PortraitRow.id.in_(unread[start : start + 10_000]))):
                fresh[row.portrait_id] = _reference(row, quality)
        grouped: dict[int, list[Reference]] = {}
        for person_id, at in owned:
            if reference := read.get(at) or fresh.get(at):
                grouped.setdefault(person_id, []).append(reference)
        return grouped

    def unembedded(self, models: str, person_id: int | None = None) -> Iterator[PortraitRow]:
        """The portraits that only other models have embedded. No transaction is open while the caller has one."""
        query = select(PortraitRow.id).outerjoin(EmbeddingRow, _by(models)).where(EmbeddingRow.models.is_(None))
        with self._database.read() as session:
            missing = session.scalars(query.where(PortraitRow.person_id == person_id) if person_id else query).all()
        for portrait_id in missing:
            with self._database.read() as session:
                row = session.get(PortraitRow, portrait_id)
            if row:
                yield row

    def set_embedding(self, portrait_id: int, models: str, reference: Reference, png: bytes | None = None) -> None:
        """With a `png`, that head takes the stored one's place."""
        with self._database.write() as session:
            if portrait := session.get(PortraitRow, portrait_id):  # it may have been erased meanwhile
                if png:
                    portrait.head_png, portrait.quality = png, reference.quality
                    session.execute(delete(EmbeddingRow).filter_by(portrait_id=portrait_id))
                session.merge(_embedding_row(portrait_id, models, reference))


def _enrolled(session: Session, person_id: int) -> PersonRow:
    if person := session.scalar(select(PersonRow).filter_by(id=person_id, link_id=None)):
        return person
    raise NotFoundError(NO_PERSON)


def _usable(name: str) -> str:
    if name_key(name) in ("", NOBODY):
        raise InputError(f"{name!r}: nobody can be called this. Use a name with letters or digits.")
    return clean_name(name)


def _check_free(session: Session, name: str, person: PersonRow | None) -> None:
    """A name that is someone's alias would take over the claims that are made under it."""
    others = select(PersonRow.name, PersonRow.aliases).where(PersonRow.id != person.id if person else true())
    if session.execute(others.where(PersonRow.key == name_key(_usable(name)))).first():
        raise InputError(f"{name}: someone else has this name. Use another.")
    for other, aliases in session.execute(others.where(cast(PersonRow.aliases, String) != "[]")).all():
        if spelling_key(name) in {*map(spelling_key, aliases)} - {()}:
            raise InputError(f"{name}: this is an alias of {other}. Remove it there first, or use another name.")


def _names_of_others(session: Session, person: PersonRow) -> dict[tuple[str, ...], str]:
    """By their spelling keys."""
    names = session.scalars(select(PersonRow.name).filter_by(link_id=None).where(PersonRow.id != person.id))
    return {key: name for name in names if (key := spelling_key(name))}


def _rename_records(session: Session, person: PersonRow, old: str, old_key: str) -> None:
    """Those that still decide something. History and signed approvals keep the name of their time."""
    session.execute(update(PullRow).filter_by(claims=old).values(claims=person.name))
    session.execute(update(ApprovalRow).filter_by(person_key=old_key).values(person_key=person.key))
    for alert in session.scalars(select(AlertRow).filter_by(claims=old, closed_at=None)).all():
        alert.claims = person.name
        touch(session, alert)
    for link in session.scalars(select(TokenRow).filter_by(kind="link")).all():
        if link.seat and link.seat["claims"] == old:
            link.seat = link.seat | {"claims": person.name}
            bump(session, REVOCATIONS)
    theirs = WatchedRow.portrait_id.in_(select(PortraitRow.id).filter_by(person_id=person.id))
    renamed = update(WatchedRow).where(theirs).values(name=person.name, key=person.key, words=sortable(person.name))
    if session.scalars(renamed.returning(WatchedRow.id)).all():
        bump(session, RENAMES)


def _by(models: str) -> ColumnElement[bool]:
    return and_(EmbeddingRow.portrait_id == PortraitRow.id, EmbeddingRow.models == models)


def _unwatched(session: Session, person: PersonRow, models: str) -> list[Entry]:
    query = select(PortraitRow.id, PortraitRow.head_png, EmbeddingRow.driver).join(EmbeddingRow, _by(models))
    unwatched = ~exists().where(WatchedRow.portrait_id == PortraitRow.id)
    rows = session.execute(query.where(PortraitRow.person_id == person.id, unwatched))
    return [Entry(person.name, from_blob(driver), png, portrait_id) for portrait_id, png, driver in rows]


def _embedding_row(portrait_id: int, models: str, reference: Reference) -> EmbeddingRow:
    full, logits = reference.full, {"swap_logit": reference.full.swap_logit, "morph_logit": reference.full.morph_logit}
    vectors = {"identity": reference.identity, "driver": full.driver, "morph": full.morph, "builtin": full.builtin}
    blobs = {name: to_blob(each) for name, each in vectors.items()}
    return EmbeddingRow(portrait_id=portrait_id, models=models, **blobs, **logits)


def _reference(row: EmbeddingRow, quality: float) -> Reference:
    assert row.builtin
    driver, morph, builtin = map(from_blob, (row.driver, row.morph, row.builtin))
    full = FullReading(row.swap_logit, row.morph_logit, driver, morph.reshape(2, 3, -1), builtin)
    return Reference(from_blob(row.identity), full, quality, row.portrait_id)
