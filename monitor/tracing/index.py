"""Finds the nearest of many unit vectors with FAISS."""

import threading
from dataclasses import dataclass
from functools import cache

import faiss
import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats, Integers

_EXACT_UP_TO = 20_000
_SHORTLIST = 1200


@dataclass(frozen=True)
class Neighbour:
    id: int
    cosine: float
    vector: Floats


@dataclass(frozen=True)
class Encoded:
    """Vectors as an index holds them. No vector's code depends on any other vector."""

    ids: Integers
    halves: NDArray[np.uint8]
    """The bytes of each in half precision."""
    signs: NDArray[np.uint8]
    """A bit for each direction, after a fixed rotation."""


@cache
def _rotation(width: int) -> Floats:
    """Stores hold signs that were made with it, so it must never change. `RandomState` is frozen by NumPy."""
    rotation, triangle = np.linalg.qr(np.random.RandomState(0).standard_normal((width, width)))
    return np.asarray(rotation * np.sign(np.diag(triangle)), np.float32)


def encode(ids: Integers, vectors: Floats) -> Encoded:
    signs = np.packbits(vectors.astype(np.float32) @ _rotation(vectors.shape[1]) > 0, axis=1, bitorder="little")
    return Encoded(ids, vectors.astype("<f2", order="C").view(np.uint8), signs)


def _scan_of(signs: NDArray[np.uint8]) -> faiss.Index:
    """A product quantiser whose 16 centroids are the signs of four directions, so that it needs no training."""
    width = 8 * signs.shape[1]
    codes = faiss.IndexPQ(width, width // 4, 4, faiss.METRIC_INNER_PRODUCT)
    corners = 2 * (np.arange(16)[:, None] >> np.arange(4) & 1) - 1
    faiss.copy_array_to_vector(np.tile(corners.ravel(), width // 4).astype(np.float32), codes.pq.centroids)
    codes.is_trained = True
    codes.add_sa_codes(signs)
    return faiss.IndexPQFastScan(codes)  # type: ignore[arg-type]


class VectorIndex:
    """Safe to share between threads. A long list is scanned by its signs first, or whole on a GPU."""

    def __init__(self) -> None:
        self.ids: Integers = np.zeros(0, np.int64)
        self._vectors: faiss.Index | None = None
        self._scan: faiss.Index | None = None
        self._on_gpus: faiss.Index | None = None
        """Made at the first search after a change."""
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self.ids)

    def add(self, ids: Integers, vectors: Floats) -> None:
        self.add_encoded(encode(ids, vectors))

    def add_encoded(self, more: Encoded) -> None:
        with self._lock:
            if not self._vectors or not self._scan:
                self._vectors = faiss.index_factory(more.halves.shape[1] // 2, "SQfp16", faiss.METRIC_INNER_PRODUCT)
                self._scan = _scan_of(more.signs[:0])
            self._vectors.add_sa_codes(more.halves)
            self._scan.merge_from(_scan_of(more.signs))
            self.ids, self._on_gpus = np.concatenate([self.ids, more.ids]), None

    def remove(self, ids: Integers) -> None:
        with self._lock:
            places = np.flatnonzero(np.isin(self.ids, ids))
            if self._vectors and self._scan and len(places):
                for each in (self._vectors, self._scan):
                    each.remove_ids(faiss.IDSelectorBatch(places))
                self.ids, self._on_gpus = np.delete(self.ids, places), None

    def _shortlist(self, vectors: faiss.Index, scan: faiss.Index, query: Floats, count: int) -> Integers:
        """The places of the likeliest vectors."""
        index, asked = vectors, query[None].astype(np.float32)
        if len(self) > _EXACT_UP_TO and faiss.get_num_gpus():
            if not self._on_gpus:
                self._on_gpus = faiss.index_cpu_to_all_gpus(faiss.IndexFlatIP(vectors.d))
                self._on_gpus.add(vectors.reconstruct_n())
            index = self._on_gpus
        elif len(self) > _EXACT_UP_TO:
            index, asked, count = scan, asked @ _rotation(vectors.d), max(count, _SHORTLIST)
        faiss.omp_set_num_threads(1)  # for this thread; on busy cores, a second one makes a search five times slower
        places: Integers = index.search(asked, min(count, len(self)))[1][0]
        return places[places >= 0]

    def nearest(self, query: Floats, count: int) -> list[Neighbour]:
        """The closest first."""
        with self._lock:
            if not self._vectors or not self._scan or not len(self):
                return []
            places = self._shortlist(self._vectors, self._scan, query, count)
            ids, vectors = self.ids[places], self._vectors.reconstruct_batch(places)
        cosines = np.vecdot(vectors, query)
        return [Neighbour(int(ids[at]), float(cosines[at]), vectors[at]) for at in np.argsort(-cosines)[:count]]
