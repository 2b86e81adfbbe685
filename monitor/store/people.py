"""Enrolled people and their references."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, exists, select, true, update
from sqlalchemy.orm import Session

from monitor.core.errors import InputError, NotFoundError
from monitor.core.names import clean_name, name_key
from monitor.core.pictures import from_png, to_png
from monitor.decision.features import Claim, FullReading, Reference
from monitor.decision.identity_index import IdentityIndex
from monitor.inference.engine import Engine
from monitor.pipeline.references import Portrait, doubts_about, embed_portraits
from monitor.store.database import Database, bump, counter
from monitor.store.directory import Directory
from monitor.store.tables import EmbeddingRow, PersonRow, PortraitRow, WatchedRow, from_blob, to_blob
from monitor.store.watched import Entry, add_entries

MOST_REFERENCES = MOST_ALIASES = 20
PEOPLE = "people"
"""The counter that every change to them bumps."""
_FALSE_NAMESAKE_RATE = 0.01


@dataclass(frozen=True)
class Photo:
    id: int
    quality: float
    warnings: list[str]


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    aliases: list[str]
    watchlist: bool
    references: int
    photos: list[Photo]


@dataclass(frozen=True)
class Enrolment(Person):
    warnings: list[str]
    """About the pictures that were just given."""


class People:
    def __init__(self, database: Database, engine: Engine) -> None:
        self._database, self._engine = database, engine
        self._directory: Directory | None = None
        self._read: dict[int, Reference] = {}
        """Those of the directory, by their ids. A reference never changes."""

    def enroll(
        self, name: str, portraits: Sequence[Portrait], *, watchlist: bool, others: IdentityIndex | None = None
    ) -> Enrolment:
        """Adds to the person's references. A picture that is there already is not added again.

        A run of enrolments passes the same `others` to each, and is spared reading everyone again.
        """
        key, identity_index = name_key(name), others or self.directory().identity_index
        portraits = [each.embedded(self._engine) for each in portraits]
        with self._database.write() as session:
            known = [reference for _, reference in self._references(session, PersonRow.key == key)]
            person = session.scalar(select(PersonRow).where(PersonRow.key == key))
            person = person or PersonRow(name=clean_name(name), key=key)
            session.add(person)
            session.flush()
            stored = set(session.scalars(select(PortraitRow.head_png).where(PortraitRow.person_id == person.id)))
            new = {png: each for each in portraits if (png := to_png(each.head)) not in stored}
            if len(stored) + len(new) > MOST_REFERENCES:
                raise InputError(f"{person.name}: a person can have {MOST_REFERENCES} references at most.")
            references = embed_portraits(list(new.values()), self._engine, known)
            for png, reference in zip(new, references, strict=True):
                row = PortraitRow(person_id=person.id, head_png=png, quality=reference.quality)
                session.add(row)
                session.flush()
                session.add(self._embedding_row(row.id, reference))
            if watchlist or session.scalar(select(exists().where(WatchedRow.key == key))):
                self._watch(session, person)
            bump(session, PEOPLE)
        warnings = [
            f"{portrait.name}: {doubt}"
            for portrait, reference in zip(new.values(), references, strict=True)
            for doubt in doubts_about(reference, self._engine.limits) + self._namesakes(reference, key, identity_index)
        ]
        if others and references:
            others.add(Claim(person.name, tuple(references)))
        return Enrolment(**vars(self.person(person.id)), warnings=warnings)

    def _namesakes(self, reference: Reference, key: str, identity_index: IdentityIndex) -> list[str]:
        found = identity_index.lookalikes(
            reference.identity, reference.quality, self._engine.limits, _FALSE_NAMESAKE_RATE
        )
        others = [claim.name for claim in found if name_key(claim.name) != key]
        return [f"This face seems to be enrolled already, as {name}." for name in others[:1]]

    def _watch(self, session: Session, person: PersonRow) -> None:
        query = select(PortraitRow.id, PortraitRow.head_png, EmbeddingRow.driver).join(EmbeddingRow, self._current())
        unwatched = ~exists().where(WatchedRow.portrait_id == PortraitRow.id)
        rows = session.execute(query.where(PortraitRow.person_id == person.id, unwatched))
        entries = [Entry(person.name, from_blob(driver), png, portrait_id) for portrait_id, png, driver in rows]
        add_entries(session, entries, self._engine.tracer)

    def set_aliases(self, person_id: int, aliases: Sequence[str]) -> Person:
        if len(aliases) > MOST_ALIASES:
            raise InputError(f"A person can have {MOST_ALIASES} aliases at most.")
        with self._database.write() as session:
            cleaned = list(dict.fromkeys(map(clean_name, aliases)))
            session.execute(update(PersonRow).where(PersonRow.id == person_id).values(aliases=cleaned))
            bump(session, PEOPLE)
        return self.person(person_id)

    def person(self, person_id: int) -> Person:
        if found := self.everyone(PersonRow.id == person_id):
            return found[0]
        raise NotFoundError("There is no such person.")

    def everyone(self, which: ColumnElement[bool] | None = None) -> list[Person]:
        which = true() if which is None else which
        self._embed_missing(which)
        query = select(PersonRow, exists().where(WatchedRow.key == PersonRow.key)).where(which).order_by(PersonRow.key)
        with self._database.read() as session:
            photos: dict[int, list[Photo]] = {}
            for person_id, each in self._references(session, which):
                photo = Photo(each.id or 0, each.quality, doubts_about(each, self._engine.limits))
                photos.setdefault(person_id, []).append(photo)
            return [
                Person(row.id, row.name, row.aliases, watched, len(own := photos.get(row.id, [])), own)
                for row, watched in session.execute(query)
            ]

    def head_png(self, reference: Reference) -> bytes | None:
        with self._database.read() as session:
            return session.scalar(select(PortraitRow.head_png).where(PortraitRow.id == reference.id))

    def photo(self, person_id: int, photo_id: int) -> bytes:
        with self._database.read() as session:
            if (row := session.get(PortraitRow, photo_id)) and row.person_id == person_id:
                return row.head_png
        raise NotFoundError("There is no such photo.")

    def directory(self) -> Directory:
        """The same object while nothing changes, in this process or another."""
        previous = self._directory
        with self._database.read() as session:
            revision = counter(session, PEOPLE)
        if previous and previous.revision == revision:
            return previous
        self._embed_missing(true())
        with self._database.read() as session:
            grouped: dict[int, list[Reference]] = {}
            for person_id, reference in self._references(session, true()):
                grouped.setdefault(person_id, []).append(reference)
            people = session.connection().execute(select(PersonRow.id, PersonRow.name, PersonRow.aliases))
            rows = [(name, aliases, grouped[person_id]) for person_id, name, aliases in people if person_id in grouped]
        self._read = {each.id or 0: each for references in grouped.values() for each in references}

        def claim(name: str, references: list[Reference]) -> Claim:
            # A new object would restart the verdicts of those who claim it.
            old = previous.claim(name) if previous else None
            unchanged = old and [each.id for each in old.references] == [each.id for each in references]
            return old if old and unchanged else Claim(name, tuple(references))

        self._directory = Directory(
            revision, [(claim(name, references), aliases) for name, aliases, references in rows], self._engine
        )
        return self._directory

    def _current(self) -> ColumnElement[bool]:
        return and_(EmbeddingRow.portrait_id == PortraitRow.id, EmbeddingRow.models == self._engine.id)

    def _references(self, session: Session, which: ColumnElement[bool]) -> list[tuple[int, Reference]]:
        query = (
            select(PersonRow.id, PortraitRow.id).join_from(PersonRow, PortraitRow).join(EmbeddingRow, self._current())
        )
        owned, read = session.connection().execute(query.where(which).order_by(PortraitRow.id)).all(), self._read
        unread, fresh = [portrait_id for _, portrait_id in owned if portrait_id not in read], {}
        for start in range(0, len(unread), 10_000):
            found = select(EmbeddingRow, PortraitRow.quality).join(PortraitRow, self._current())
            for row, quality in session.execute(found.where(PortraitRow.id.in_(unread[start : start + 10_000]))):
                fresh[row.portrait_id] = _reference(row, quality)
        return [(person_id, each) for person_id, at in owned if (each := read.get(at) or fresh.get(at))]

    def _embed_missing(self, which: ColumnElement[bool]) -> None:
        """Embeds again, from the stored heads, whatever other models embedded."""
        query = select(PortraitRow.id).join(PersonRow).outerjoin(EmbeddingRow, self._current())
        with self._database.read() as session:
            missing = session.scalars(query.where(which, EmbeddingRow.models.is_(None))).all()
        for portrait_id in missing:
            with self._database.write() as session:
                if row := session.get(PortraitRow, portrait_id):
                    reference = self._engine.reference(from_png(row.head_png), row.quality)
                    session.merge(self._embedding_row(row.id, reference))

    def _embedding_row(self, portrait_id: int, reference: Reference) -> EmbeddingRow:
        look = reference.full
        return EmbeddingRow(
            portrait_id=portrait_id,
            models=self._engine.id,
            swap_logit=look.swap_logit,
            morph_logit=look.morph_logit,
            identity=to_blob(reference.identity),
            driver=to_blob(look.driver),
            morph=to_blob(look.morph),
        )


def _reference(row: EmbeddingRow, quality: float) -> Reference:
    look = FullReading(row.swap_logit, row.morph_logit, from_blob(row.driver), from_blob(row.morph).reshape(2, 3, -1))
    return Reference(from_blob(row.identity), look, quality, row.portrait_id)
