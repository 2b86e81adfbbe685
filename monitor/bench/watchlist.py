"""Measures how a long watchlist is stored and loaded, and its search beside exact search."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from models.arrays import Floats
from monitor.bench.figure import Figure
from monitor.core.rolling import unit
from monitor.inference.engine import Engine
from monitor.pipeline.watchlist import StoredWatchlist
from monitor.store.database import Database
from monitor.store.watched import Entry, Watched
from monitor.tracing.index import VectorIndex
from monitor.tracing.suspects import Suspect
from monitor.tracing.watchlist import Watchlist

_QUERIES, _TIMED_EXACTLY, _PART = 400, 10, 100_000


def _median_ms(search: Callable[[Floats], object], queries: Floats) -> float:
    times_s = []
    for query in queries:
        start_s = time.perf_counter()
        search(query)
        times_s.append(time.perf_counter() - start_s)
    return 1000 * float(np.median(times_s))


def _through_a_store(engine: Engine, vectors: Floats) -> tuple[Watchlist, float, float]:
    """The list as a new service has it, and the seconds that storing and loading took."""
    with tempfile.TemporaryDirectory(prefix="unmask-bench-") as folder:
        entries, start_s = [Entry(f"Person {at}", each) for at, each in enumerate(vectors)], time.perf_counter()
        with closing(Database(Path(folder))) as database:
            StoredWatchlist(Watched(database), engine).add(entries)
        del entries
        stored_s = time.perf_counter()
        with closing(Database(Path(folder))) as database:
            (loaded := StoredWatchlist(Watched(database), engine)).refresh()
            return loaded.index, stored_s - start_s, time.perf_counter() - stored_s


def measure_watchlist(engine: Engine, entries: int) -> Iterator[Figure]:
    """Random entries whose variance falls off over the directions, as faces' does.

    Half of the queries have a cosine of about 0.55 with one entry. The others are strangers, whose nearest entry
    barely stands out, which is the hard case for an index.
    """
    rng, width = np.random.default_rng(0), engine.tracer.width
    shape = (np.linalg.qr(rng.normal(size=(width, width)))[0] * np.exp(-np.arange(width) / 64)).T.astype(np.float32)

    def draw(count: int) -> Floats:
        return unit(rng.standard_normal((count, width), np.float32) @ shape)

    vectors, queries = np.vstack([draw(min(_PART, entries - at)) for at in range(0, entries, _PART)]), draw(_QUERIES)
    queries[::2] = unit(0.55 * vectors[rng.integers(entries, size=_QUERIES // 2)] + 0.83 * queries[::2])
    best = np.concatenate([(part @ vectors.T).argmax(axis=1) for part in np.split(queries, 8)])
    index, start_s = VectorIndex(), time.perf_counter()
    for ids in np.array_split(np.arange(entries), entries // _PART + 1):
        index.add(ids, vectors[ids])
    build_s, found = time.perf_counter() - start_s, []
    search_ms = _median_ms(lambda query: found.append(index.nearest(query, 5)[0].id), queries)
    exact_ms = _median_ms(lambda query: (vectors @ query).argmax(), queries[:_TIMED_EXACTLY])
    watchlist, store_s, load_s = _through_a_store(engine, vectors)
    trace_ms = _median_ms(lambda query: watchlist.trace(Suspect(query, 1, reference=queries[-1])), queries)
    yield Figure(f"indexing {entries:,} entries", build_s, "s")
    yield Figure("storing them", store_s, "s")
    yield Figure("loading them at a start", load_s, "s")
    yield Figure("one search", search_ms, "ms")
    yield Figure("one exact search", exact_ms, "ms")
    yield Figure("one whole trace", trace_ms, "ms")
    yield Figure("the same first entry as exact search", float(np.mean(np.array(found) == best)))
