"""The watchlist's entries. The store holds them, and the index is built from it, so no crash can part the two."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Select, case, func, insert, select, update
from sqlalchemy.orm import Session

from models.arrays import Floats, Integers
from monitor.core.errors import InputError, NotFoundError
from monitor.core.names import MOST_ENTRIES_A_PERSON, clean_name, name_key, sortable
from monitor.store.database import Database, bump
from monitor.store.pages import LARGEST_ID, Page, Paging
from monitor.store.search import fitting
from monitor.store.tables import EmbeddingRow, PersonRow, PortraitRow, TracerRow, WatchedRow, from_blob, now, to_blob
from monitor.store.watched_blocks import WatchedBlocks

REMOVALS = "watchlist removals"
"""The counter that every removal bumps."""
ADDITIONS, RENAMES = "watchlist additions", "watchlist renames"
_ROWS_A_WRITE, _ROWS_A_READ = 10_000, 100_000
SAME_FACE = 0.4
"""A driver cosine that most pairs of one person's photos reach, and under 1 in 100 of strangers'."""
_IS_ENROLLED = WatchedRow.portrait_id.is_not(None)
_HAS_PHOTO = func.length(WatchedRow.head_png).is_not(None)  # its length is known without reading it


@dataclass(frozen=True)
class Entry:
    name: str
    embedding: Floats
    head_png: bytes | None = None
    portrait_id: int | None = None


@dataclass(frozen=True)
class WatchedPerson:
    name: str
    entries: int
    photos: int
    enrolled: bool
    """The entries show an enrolled person. A suspect with the same name is listed apart."""
    photo_entry: int | None
    """The id of their first entry that has a photo."""


@dataclass(frozen=True)
class WatchedEntry:
    id: int
    has_photo: bool
    enrolled: bool
    created_at: datetime


def listed_as(name: str, enrolled: bool | None) -> ColumnElement[bool]:
    """The entries of the enrolled person with that name, those of the suspect, or with None all."""
    named = WatchedRow.key == name_key(name)
    return named if enrolled is None else named & (_IS_ENROLLED if enrolled else ~_IS_ENROLLED)


def _people() -> Select[*tuple[Any, ...]]:
    """In the order of their names, whatever their accents. It reads an index alone."""
    groups = WatchedRow.words, WatchedRow.key, _IS_ENROLLED
    return select(WatchedRow.key, _IS_ENROLLED).group_by(*groups).order_by(*groups)


def _described() -> Select[*tuple[Any, ...]]:
    counts = func.min(WatchedRow.name), func.count(), func.count(case((_HAS_PHOTO, 1))), _IS_ENROLLED
    return _people().with_only_columns(*counts, func.min(case((_HAS_PHOTO, WatchedRow.id))))


def _references(session: Session, keys: Collection[str]) -> dict[str, list[tuple[int, Floats]]]:
    """The portraits of the people who are enrolled under those keys, each with its driver embedding."""
    query = (
        select(PersonRow.key, PortraitRow.id, EmbeddingRow.driver).join_from(PersonRow, PortraitRow).join(EmbeddingRow)
    )
    found: dict[str, list[tuple[int, Floats]]] = {}
    for key, portrait_id, driver in session.execute(query.where(PersonRow.key.in_(keys), PersonRow.link_id.is_(None))):
        found.setdefault(key, []).append((portrait_id, from_blob(driver)))
    return found


def attach_entries(session: Session, keys: Collection[str]) -> None:
    """An entry is an enrolled person's own, and is erased with them, only if it has their name and their face."""
    for key, references in _references(session, keys).items():
        for row in session.scalars(select(WatchedRow).filter_by(key=key, portrait_id=None)).all():
            own = from_blob(row.embedding)
            cosines = [(float(own @ each), at) for at, each in references if each.shape == own.shape]
            if cosines and max(cosines)[0] >= SAME_FACE:
                row.portrait_id = max(cosines)[1]
    session.flush()


def add_entries(session: Session, entries: Sequence[Entry], tracer: str) -> int:
    """Returns how many were new."""
    keys = [name_key(each.name) for each in entries]
    held: dict[str, tuple[str, set[bytes]]] = {}
    query = select(WatchedRow.key, WatchedRow.name, WatchedRow.embedding).where(WatchedRow.key.in_(keys))
    for key, name, blob in session.execute(query):
        held.setdefault(key, (name, set()))[1].add(blob)
    rows, shared = [], {"tracer": tracer, "created_at": now()}
    for key, each in zip(keys, entries, strict=True):
        (name, blobs), blob = held.setdefault(key, (clean_name(each.name), set())), to_blob(each.embedding)
        if blob not in blobs or each.portrait_id:
            blobs.add(blob)
            own = {"embedding": blob, "head_png": each.head_png, "portrait_id": each.portrait_id}
            rows.append({"name": name, "key": key, "words": sortable(name), **own, **shared})
        if len(blobs) > MOST_ENTRIES_A_PERSON:
            raise InputError(f"{name}: a person can have {MOST_ENTRIES_A_PERSON} watchlist entries at most.")
    if rows:
        session.connection().execute(insert(WatchedRow), rows)
        attach_entries(session, keys)
        bump(session, ADDITIONS)
    return len(rows)


class Watched:
    def __init__(self, database: Database) -> None:
        self._database, self.blocks = database, WatchedBlocks(database)

    def add(self, entries: Sequence[Entry], tracer: str, copy: Callable[[], TracerRow]) -> int:
        """A long list goes in as several transactions, so that alerts need not wait. Adding it again completes it."""
        added = 0
        for start in range(0, len(entries), _ROWS_A_WRITE):
            with self._database.write() as session:
                added += add_entries(session, part := entries[start : start + _ROWS_A_WRITE], tracer)
                is_kept = session.scalar(select(TracerRow.id).where(TracerRow.id == tracer))
                if not is_kept and any(each.head_png is None for each in part):
                    session.add(copy())  # an entry without a head can be searched only with the tracer that made it
        return added

    def people(self, query: str = "") -> list[WatchedPerson]:
        with self._database.read() as session:
            return [
                WatchedPerson(*row) for row in session.execute(_described().where(fitting(WatchedRow.words, query)))
            ]

    def search(self, paging: Paging, start: str = "") -> Page[WatchedPerson]:
        """With `start`, from that name on."""
        query = _people().where(fitting(WatchedRow.words, paging.q), WatchedRow.words >= sortable(start).strip())
        with self._database.read() as session:
            page = paging.read(session, query, lambda *group: group)
            described = _described().add_columns(WatchedRow.key).where(WatchedRow.key.in_(key for key, _ in page.items))
            people = [(key, WatchedPerson(*own)) for *own, key in session.execute(described)]
        found = {(key, person.enrolled): person for key, person in people}
        return Page([found[each] for each in page.items], page.total)

    def newest(self, name: str) -> WatchedPerson:
        """Of the two people who may have the name, the one with the last entry."""
        query = _described().where(listed_as(name, None)).order_by(None).order_by(func.max(WatchedRow.id).desc())
        with self._database.read() as session:
            if found := session.execute(query).first():
                return WatchedPerson(*found)
        raise NotFoundError(f"{name}: nobody is on the watchlist under this name.")

    def entries_of(self, name: str, *, enrolled: bool | None) -> list[WatchedEntry]:
        query = select(WatchedRow.id, _HAS_PHOTO, _IS_ENROLLED, WatchedRow.created_at)
        with self._database.read() as session:
            return [
                WatchedEntry(*row)
                for row in session.execute(query.where(listed_as(name, enrolled)).order_by(WatchedRow.id))
            ]

    def entry(self, entry_id: int) -> Entry:
        with self._database.read() as session:
            if row := session.get(WatchedRow, entry_id):
                return Entry(row.name, from_blob(row.embedding), row.head_png, row.portrait_id)
        raise NotFoundError("There is no such entry.")

    def embeddings_of(self, name: str, tracer: str) -> list[Floats]:
        """Those of the suspect with that name that the tracer made."""
        query = select(WatchedRow.embedding).where(listed_as(name, False), WatchedRow.tracer == tracer)
        with self._database.read() as session:
            return list(map(from_blob, session.scalars(query)))

    def references_of(self, name: str) -> list[Floats]:
        """The driver embeddings of the enrolled person with that name."""
        with self._database.read() as session:
            return [each for own in _references(session, [name_key(name)]).values() for _, each in own]

    def entries(self, after: int = 0, last: int = LARGEST_ID) -> Iterator[tuple[str, Integers, Sequence[str], Floats]]:
        """In parts of one tracer each: its id, and the entries' ids, names and embeddings."""
        query = select(WatchedRow.tracer, WatchedRow.id, WatchedRow.name, WatchedRow.embedding).order_by(WatchedRow.id)
        query = query.where(WatchedRow.id <= last)
        while after < last:
            with self._database.read() as session:
                rows = session.connection().execute(query.where(WatchedRow.id > after).limit(_ROWS_A_READ)).all()
            if not rows:
                return
            for tracer in {row[0] for row in rows}:
                _, ids, names, blobs = zip(*(row for row in rows if row[0] == tracer), strict=True)
                yield tracer, np.array(ids), names, from_blob(b"".join(blobs)).reshape(len(ids), -1)
            after = rows[-1][1]

    def counters(self) -> tuple[int, int]:
        """Of removals, and of renames."""
        counters = self._database.counters()
        return counters.get(REMOVALS, 0), counters.get(RENAMES, 0)

    def enrolled_names(self) -> dict[int, str]:
        """By their entries' ids."""
        query = select(WatchedRow.id, WatchedRow.name).where(_IS_ENROLLED)
        with self._database.read() as session:
            return {row.id: row.name for row in session.execute(query)}

    def ids(self) -> Integers:
        with self._database.read() as session:
            return np.array(session.scalars(select(WatchedRow.id)).all())

    def stale_heads(self, tracer: str, after: int) -> dict[int, bytes]:
        """The next few heads that another tracer embedded, by their entries' ids."""
        others = select(WatchedRow.tracer).where((WatchedRow.tracer < tracer) | (WatchedRow.tracer > tracer))
        stale = WatchedRow.id > after, WatchedRow.tracer != tracer, _HAS_PHOTO
        query = select(WatchedRow.id, WatchedRow.head_png).where(*stale).order_by(WatchedRow.id).limit(64)
        with self._database.read() as session:
            if not session.scalar(others.limit(1)):  # the index answers this at once, where `!=` reads every entry
                return {}
            return {at: png for at, png in session.execute(query) if png}

    def set_embeddings(self, heads: dict[int, tuple[bytes, Floats]], tracer: str) -> None:
        """Each entry's PNG and embedding, by its id."""
        with self._database.write() as session:
            for at, (png, embedding) in heads.items():
                values = {"head_png": png, "embedding": to_blob(embedding), "tracer": tracer}
                session.execute(update(WatchedRow).filter_by(id=at).values(values))

    def tracer(self, tracer_id: str) -> TracerRow | None:
        with self._database.read() as session:
            return session.get(TracerRow, tracer_id)
