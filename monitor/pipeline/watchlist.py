"""Embeds watchlist entries for the store, and keeps the index that is searched in step with it."""

import threading
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from monitor.core.pictures import from_png, to_png
from monitor.inference.engine import Engine
from monitor.inference.retired_tracer import NonMatedScores, RetiredTracer
from monitor.inference.tracer import TracerCalibration, TracerModel
from monitor.pipeline.references import Portrait
from monitor.store.tables import TracerRow
from monitor.store.watched import Entry, Watched
from monitor.tracing.search import AnyTracer
from monitor.tracing.watchlist import Watchlist


def entry_of(name: str, portrait: Portrait, tracer: TracerModel, *, keep_photo: bool) -> Entry:
    return Entry(name, tracer.embed(portrait.head[None])[0], to_png(portrait.head) if keep_photo else None)


def _row_of(tracer: AnyTracer) -> TracerRow:
    return TracerRow(
        id=tracer.id,
        bystanders=asdict(tracer.calibration),
        extractor=tracer.extractor.read_bytes() if isinstance(tracer.extractor, Path) else tracer.extractor,
        disentangler=tracer.disentangler if isinstance(tracer, RetiredTracer) else b"",
    )


def _tracer_of(row: TracerRow) -> AnyTracer:
    if row.disentangler:
        return RetiredTracer(
            row.extractor, row.disentangler, TypeAdapter(NonMatedScores).validate_python(row.bystanders)
        )
    return TracerModel(row.extractor, TypeAdapter(TracerCalibration).validate_python(row.bystanders))


class StoredWatchlist:
    def __init__(self, watched: Watched, engine: Engine) -> None:
        self._watched, self._tracer = watched, engine.tracer
        self.index = Watchlist(engine.tracer, engine.limits.rates.false_trace)
        """Empty until `refresh`."""
        self.last_id, self._removals = 0, 0
        self._tracers: dict[str, AnyTracer] = {engine.tracer.id: engine.tracer}
        self._refreshing = threading.Lock()

    def add(self, entries: Sequence[Entry], made_by: AnyTracer | None = None) -> int:
        """Returns how many were new."""
        tracer = made_by or self._tracer
        return self._watched.add(entries, tracer.id, partial(_row_of, tracer))

    def refresh(self) -> None:
        """Brings `index` into step with the store, whichever process changed it."""
        with self._refreshing:
            if (removals := self._watched.removals()) != self._removals and len(self.index):
                self.index.keep_only(self._watched.ids())
            self._removals = removals
            self.embed_again(self.last_id)
            for tracer, ids, names, embeddings in self._watched.entries(self.last_id):
                if model := self.tracer(tracer):  # its entries may have been removed meanwhile
                    self.index.add(model, ids, names, embeddings)
                self.last_id = max(self.last_id, int(ids[-1]))

    def embed_again(self, after: int = 0) -> None:
        """Those that another tracer made, where the head was kept."""
        while heads := self._watched.stale_heads(self._tracer.id, after):
            embeddings = {at: self._tracer.embed(from_png(png)[None])[0] for at, png in heads.items()}
            self._watched.set_embeddings(embeddings, self._tracer.id)
            after = max(heads)

    def tracer(self, tracer_id: str) -> AnyTracer | None:
        """The present one, or the store's copy of another."""
        if tracer_id not in self._tracers and (row := self._watched.tracer(tracer_id)):
            self._tracers[tracer_id] = _tracer_of(row)
        return self._tracers.get(tracer_id)
