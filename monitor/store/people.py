"""Enrolled people and their references."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from sqlalchemy import ColumnElement, and_, exists, select, true, update
from sqlalchemy.orm import Session

from monitor.core.errors import InputError, NotFoundError
from monitor.core.names import clean_name, name_key
from monitor.decision.features import FullReading, Reference
from monitor.store.database import Database, bump
from monitor.store.tables import EmbeddingRow, PersonRow, PortraitRow, WatchedRow, from_blob, to_blob
from monitor.store.watched import Entry, add_entries

MOST_REFERENCES = MOST_ALIASES = 20
PEOPLE = "people"
"""The counter that every change to them bumps."""
Check: TypeAlias = Callable[[list[Reference], list[bytes]], None]


@dataclass(frozen=True)
class StoredPerson:
    id: int
    name: str
    aliases: list[str]
    is_watched: bool
    references: list[Reference]


class People:
    """`models` is always the id of the networks that made the embeddings."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._read: dict[str, dict[int, Reference]] = {}
        """What was read for everyone, by models and id. A reference never changes."""

    def revision(self) -> int:
        return self._database.counters().get(PEOPLE, 0)

    def add(
        self, name: str, references: dict[bytes, Reference], models: str, tracer: str, check: Check, *, watchlist: bool
    ) -> tuple[int, list[bytes]]:
        """Adds references by their heads' PNGs. Returns the person's id, and the heads that were new.

        `check` gets the person's earlier references and the new heads, and raises an error to store nothing.
        """
        key = name_key(name)
        with self._database.write() as session:
            person = session.scalar(select(PersonRow).where(PersonRow.key == key))
            session.add(person := person or PersonRow(name=clean_name(name), key=key))
            session.flush()
            stored = set(session.scalars(select(PortraitRow.head_png).where(PortraitRow.person_id == person.id)))
            new = [png for png in references if png not in stored]
            if len(stored) + len(new) > MOST_REFERENCES:
                raise InputError(f"{person.name}: a person can have {MOST_REFERENCES} references at most.")
            check(self._references(session, models, PersonRow.id == person.id).get(person.id, []), new)
            for png in new:
                session.add(row := PortraitRow(person_id=person.id, head_png=png, quality=references[png].quality))
                session.flush()
                session.add(_embedding_row(row.id, models, references[png]))
            if watchlist or session.scalar(select(exists().where(WatchedRow.key == key))):
                add_entries(session, _unwatched(session, person, models), tracer)
            bump(session, PEOPLE)
        return person.id, new

    def set_aliases(self, person_id: int, aliases: Sequence[str]) -> None:
        if len(aliases) > MOST_ALIASES:
            raise InputError(f"A person can have {MOST_ALIASES} aliases at most.")
        with self._database.write() as session:
            cleaned = list(dict.fromkeys(map(clean_name, aliases)))
            session.execute(update(PersonRow).where(PersonRow.id == person_id).values(aliases=cleaned))
            bump(session, PEOPLE)

    def everyone(self, models: str, person_id: int | None = None) -> list[StoredPerson]:
        which = PersonRow.id == person_id if person_id else true()
        is_watched = exists().where(WatchedRow.key == PersonRow.key)
        query = select(PersonRow.id, PersonRow.name, PersonRow.aliases, is_watched).where(which).order_by(PersonRow.key)
        with self._database.read() as session:
            owned, rows = self._references(session, models, which), session.connection().execute(query).all()
        if person_id is None:
            self._read = {models: {each.id or 0: each for references in owned.values() for each in references}}
        return [StoredPerson(at, name, aliases, watched, owned.get(at, [])) for at, name, aliases, watched in rows]

    def head_png(self, reference: Reference) -> bytes | None:
        with self._database.read() as session:
            return session.scalar(select(PortraitRow.head_png).where(PortraitRow.id == reference.id))

    def photo(self, person_id: int, photo_id: int) -> bytes:
        with self._database.read() as session:
            if (row := session.get(PortraitRow, photo_id)) and row.person_id == person_id:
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

    def set_embedding(self, portrait_id: int, models: str, reference: Reference) -> None:
        with self._database.write() as session:
            if session.get(PortraitRow, portrait_id):  # it may have been erased meanwhile
                session.merge(_embedding_row(portrait_id, models, reference))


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
