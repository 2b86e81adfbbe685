"""The watchlist's entries. The store holds them, and the index is built from it, so no crash can part the two."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from models.arrays import Floats, Integers
from monitor.core.errors import InputError
from monitor.core.names import clean_name, name_key
from monitor.core.pictures import from_png, to_png
from monitor.decision.calibration import NonMatedScores
from monitor.inference.engine import Engine
from monitor.inference.tracer import TracerFiles, TracerModel
from monitor.pipeline.references import Portrait
from monitor.store.database import Database, bump, counter
from monitor.store.tables import TracerRow, WatchedRow, from_blob, now, to_blob
from monitor.tracing.watchlist import MOST_ENTRIES_A_PERSON, Watchlist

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


def entry_of(name: str, portrait: Portrait, tracer: TracerModel, *, keep_photo: bool) -> Entry:
    return Entry(name, tracer.embed(portrait.head[None])[0], to_png(portrait.head) if keep_photo else None)


def add_entries(session: Session, entries: Sequence[Entry], tracer: TracerModel) -> int:
    """Returns how many were new."""
    keys = [name_key(each.name) for each in entries]
    held: dict[str, tuple[str, set[bytes]]] = {}
    query = select(WatchedRow.key, WatchedRow.name, WatchedRow.embedding).where(WatchedRow.key.in_(keys))
    for key, name, blob in session.execute(query):
        held.setdefault(key, (name, set()))[1].add(blob)
    rows, shared = [], {"tracer": tracer.id, "created_at": now()}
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
    is_kept = session.scalar(select(TracerRow.id).where(TracerRow.id == tracer.id))
    if not is_kept and any(each.head_png is None for each in entries):
        session.add(TracerRow(id=tracer.id, bystanders=asdict(tracer.bystanders), **vars(tracer.files)))
    return len(rows)


class Watched:
    def __init__(self, database: Database, engine: Engine) -> None:
        self._database, self._tracer = database, engine.tracer
        self.watchlist = Watchlist(engine.tracer, engine.limits.rates.false_trace)
        """Empty until `refresh`."""
        self.last_id, self._removals = 0, 0
        self._tracers = {engine.tracer.id: engine.tracer}
        self._refreshing = threading.Lock()

    def add(self, entries: Sequence[Entry]) -> int:
        """A long list goes in as several transactions, so that alerts need not wait. Adding it again completes it."""
        added = 0
        for start in range(0, len(entries), _ROWS_A_WRITE):
            with self._database.write() as session:
                added += add_entries(session, entries[start : start + _ROWS_A_WRITE], self._tracer)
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

    def refresh(self) -> None:
        """Brings `watchlist` into step with the store, whichever process changed it."""
        with self._refreshing:
            with self._database.read() as session:
                removals = counter(session, REMOVALS)
                if removals != self._removals and len(self.watchlist):
                    self.watchlist.keep_only(np.array(session.scalars(select(WatchedRow.id)).all()))
            self._removals = removals
            self.embed_again(self.last_id)
            for tracer, ids, names, embeddings in self.entries(self.last_id):
                self.watchlist.add(self._model(tracer), ids, names, embeddings)
                self.last_id = max(self.last_id, int(ids[-1]))

    def embed_again(self, after: int = 0) -> None:
        """Those that another tracer made, where the head was kept."""
        stale = WatchedRow.id > after, WatchedRow.tracer != self._tracer.id, WatchedRow.head_png.is_not(None)
        with self._database.read() as session:
            ids = session.scalars(select(WatchedRow.id).where(*stale)).all()
        for start in range(0, len(ids), 64):
            with self._database.write() as session:
                for row in session.scalars(select(WatchedRow).where(WatchedRow.id.in_(ids[start : start + 64]))).all():
                    assert row.head_png
                    row.embedding = to_blob(self._tracer.embed(from_png(row.head_png)[None])[0])
                    row.tracer = self._tracer.id

    def _model(self, tracer_id: str) -> TracerModel:
        if tracer_id not in self._tracers:
            with self._database.read() as session:
                row = session.get_one(TracerRow, tracer_id)
            bystanders = TypeAdapter(NonMatedScores).validate_python(row.bystanders)
            self._tracers[tracer_id] = TracerModel(TracerFiles(row.extractor, row.disentangler), bystanders)
        return self._tracers[tracer_id]
