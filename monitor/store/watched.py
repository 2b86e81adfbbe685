"""The watchlist's entries. The store holds them, and the index is built from it, so no crash can part the two."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import func, insert, select, update
from sqlalchemy.orm import Session

from models.arrays import Floats, Integers
from monitor.core.errors import InputError
from monitor.core.names import MOST_ENTRIES_A_PERSON, clean_name, name_key
from monitor.store.database import Database, bump
from monitor.store.tables import TracerRow, WatchedRow, from_blob, now, to_blob

REMOVALS = "watchlist removals"
"""The counter that every removal bumps."""
ADDITIONS = "watchlist additions"
_ROWS_A_WRITE, _ROWS_A_READ = 10_000, 100_000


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
        if blob not in blobs:
            blobs.add(blob)
            own = {"embedding": blob, "head_png": each.head_png, "portrait_id": each.portrait_id}
            rows.append({"name": name, "key": key, **own, **shared})
        if len(blobs) > MOST_ENTRIES_A_PERSON:
            raise InputError(f"{name}: a person can have {MOST_ENTRIES_A_PERSON} watchlist entries at most.")
    if rows:
        session.connection().execute(insert(WatchedRow), rows)
        bump(session, ADDITIONS)
    return len(rows)


class Watched:
    def __init__(self, database: Database) -> None:
        self._database = database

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

    def people(self, limit: int | None = None, start: str = "") -> list[WatchedPerson]:
        """In the order of their names, from `start` on."""
        query = select(func.min(WatchedRow.name), func.count(), func.count(func.length(WatchedRow.head_png)))
        query = query.where(WatchedRow.key >= start.casefold()).group_by(WatchedRow.key).order_by(WatchedRow.key)
        with self._database.read() as session:
            return [WatchedPerson(*row) for row in session.execute(query.limit(limit))]

    def entries(self, after: int = 0) -> Iterator[tuple[str, Integers, Sequence[str], Floats]]:
        """In parts of one tracer each: its id, and the entries' ids, names and embeddings."""
        query = select(WatchedRow.tracer, WatchedRow.id, WatchedRow.name, WatchedRow.embedding).order_by(WatchedRow.id)
        while True:
            with self._database.read() as session:
                rows = session.connection().execute(query.where(WatchedRow.id > after).limit(_ROWS_A_READ)).all()
            if not rows:
                return
            for tracer in {row[0] for row in rows}:
                _, ids, names, blobs = zip(*(row for row in rows if row[0] == tracer), strict=True)
                yield tracer, np.array(ids), names, from_blob(b"".join(blobs)).reshape(len(ids), -1)
            after = rows[-1][1]

    def removals(self) -> int:
        return self._database.counters().get(REMOVALS, 0)

    def ids(self) -> Integers:
        with self._database.read() as session:
            return np.array(session.scalars(select(WatchedRow.id)).all())

    def stale_heads(self, tracer: str, after: int) -> dict[int, bytes]:
        """The next few heads that another tracer embedded, by their entries' ids."""
        stale = WatchedRow.id > after, WatchedRow.tracer != tracer, WatchedRow.head_png.is_not(None)
        query = select(WatchedRow.id, WatchedRow.head_png).where(*stale).order_by(WatchedRow.id).limit(64)
        with self._database.read() as session:
            return {at: png for at, png in session.execute(query) if png}

    def set_embeddings(self, embeddings: dict[int, Floats], tracer: str) -> None:
        with self._database.write() as session:
            for at, each in embeddings.items():
                session.execute(update(WatchedRow).filter_by(id=at).values(embedding=to_blob(each), tracer=tracer))

    def tracer(self, tracer_id: str) -> TracerRow | None:
        with self._database.read() as session:
            return session.get(TracerRow, tracer_id)
