"""Embeds watchlist entries for the store, and keeps the index that is searched in step with it."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from models.arrays import Floats
from monitor.alerts.records import Kind, Status, load_alert
from monitor.core.errors import InputError
from monitor.core.names import clean_name
from monitor.core.pictures import from_png, to_png
from monitor.inference.engine import Engine
from monitor.inference.retired_tracer import NonMatedScores, RetiredTracer
from monitor.inference.tracer import TracerCalibration, TracerModel
from monitor.pipeline.references import Portrait, set_upright
from monitor.store.database import Database
from monitor.store.evidence import EvidenceStore, StoredFrame
from monitor.store.tables import LikenessRow, TracerRow, from_blob
from monitor.store.watched import SAME_FACE, Entry, Watched
from monitor.store.watched_blocks import BLOCK_IDS, Block
from monitor.tracing.index import encode
from monitor.tracing.search import AnyTracer
from monitor.tracing.watchlist import Watchlist

_OTHER_FACE = 0.25
"""A driver cosine that 19 in 20 pairs of strangers stay under, and 1 in 10 pairs of one person's photos."""


def entry_of(name: str, portrait: Portrait, tracer: TracerModel, *, keep_photo: bool) -> Entry:
    return Entry(name, tracer.embed(portrait.head[None])[0], to_png(portrait.head) if keep_photo else None)


def driver_entry(database: Database, engine: Engine, alert_id: int, name: str) -> Entry:
    """A swap's frames show someone else's face, so only an impostor's entry gets a photo."""
    with database.read() as session:
        alert, likeness = load_alert(session, alert_id), session.get(LikenessRow, alert_id)
    if alert.status is Status.FALSE_ALERT:
        raise InputError(f"Incident {alert_id} is marked as a false alert, so it accuses nobody.")
    if not likeness or not likeness.driver or likeness.models != engine.id:
        raise InputError(
            f"Incident {alert_id} has no driver to add: that needs a swap or an impostor, with its frames."
        )
    heads = (frame for each in likeness.frames if (frame := StoredFrame(**each)).at_s is not None and not frame.is_full)
    pngs = map(EvidenceStore(database).read, heads if alert.kind is Kind.IMPOSTOR else ())
    return Entry(clean_name(name), from_blob(likeness.driver), next(filter(None, pngs), None))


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
        self._watched, self._engine, self._tracer = watched, engine, engine.tracer
        self.index = Watchlist(engine.tracer, engine.limits.rates.false_trace)
        """Empty until `refresh`."""
        self.last_id = self._removals = self._renames = 0
        self._tracers: dict[str, AnyTracer] = {engine.tracer.id: engine.tracer}
        self._refreshing = threading.Lock()

    def add(self, entries: Sequence[Entry], made_by: AnyTracer | None = None) -> int:
        """Returns how many were new."""
        tracer = made_by or self._tracer
        added = self._watched.add(entries, tracer.id, partial(_row_of, tracer))
        self.store_blocks()
        return added

    def doubts_about(self, entries: Sequence[tuple[str, Entry]]) -> list[str]:
        """What to tell whoever is about to add these entries of one name. Each comes with where it is from."""
        name, doubts = clean_name(entries[0][1].name), []
        known = self._watched.embeddings_of(name, self._tracer.id)
        for source, entry in entries:
            if known and max(float(entry.embedding @ each) for each in known) < _OTHER_FACE:
                doubts.append(
                    f"{source}: this does not look like the other entries of {name}. If it is someone else, remove "
                    "this entry and use another name."
                )
            known.append(entry.embedding)
        references = [each for each in self._watched.references_of(name) if len(each) == self._tracer.width]
        if references and any(max(entry.embedding @ each for each in references) < SAME_FACE for _, entry in entries):
            doubts.append(
                f"This does not look like the enrolled {name}, so it is listed apart from them. It is never a match "
                "in a call that claims them; another name avoids that."
            )
        return doubts

    def refresh(self) -> None:
        """Brings `index` into step with the store, whichever process changed it."""
        with self._refreshing:
            removals, renames = self._watched.counters()
            if removals != self._removals and len(self.index):
                self.index.keep_only(self._watched.ids())
            if renames != self._renames:
                self.index.rename(self._watched.enrolled_names())
            self._removals, self._renames = removals, renames
            self.embed_again(self.last_id)
            last_id = self._watched.blocks.last_id()
            while self.last_id < last_id:
                number, offset = divmod(self.last_id + 1, BLOCK_IDS)
                end = min((number + 1) * BLOCK_IDS - 1, last_id)
                stored = self._watched.blocks.read(number) if not offset or not self.last_id else []
                for block in stored or filter(None, self._encoded(self.last_id, end)):
                    if model := self.tracer(block.tracer):  # its entries may have been removed meanwhile
                        self.index.add_encoded(model, block.names, block.encoded)
                        end = max(end, int(block.encoded.ids.max()))
                self.last_id = end

    def _encoded(self, after: int, last: int) -> Iterator[Block | None]:
        """None for the entries of a tracer that this process does not have."""
        for tracer, ids, names, embeddings in self._watched.entries(after, last):
            model = self.tracer(tracer)
            yield Block(tracer, names, encode(ids, model.searchable(embeddings))) if model else None

    def store_blocks(self) -> None:
        """So that the next start is quick. It makes only those that are missing."""

        def whole(number: int) -> Iterable[Block]:
            blocks = list(self._encoded(number * BLOCK_IDS - 1, (number + 1) * BLOCK_IDS - 1))
            return filter(None, blocks) if all(blocks) else []

        self._watched.blocks.fill(whole)

    def embed_again(self, after: int = 0) -> None:
        """Those that another tracer made, where the head was kept."""
        while heads := self._watched.stale_heads(self._tracer.id, after):
            self._watched.set_embeddings({at: self._embedded(png) for at, png in heads.items()}, self._tracer.id)
            after = max(heads)

    def _embedded(self, png: bytes) -> tuple[bytes, Floats]:
        upright = set_upright(stored := Portrait("", from_png(png), 1), self._engine)
        return png if upright is stored else to_png(upright.head), self._tracer.embed(upright.head[None])[0]

    def tracer(self, tracer_id: str) -> AnyTracer | None:
        """The present one, or the store's copy of another."""
        if tracer_id not in self._tracers and (row := self._watched.tracer(tracer_id)):
            self._tracers[tracer_id] = _tracer_of(row)
        return self._tracers.get(tracer_id)
