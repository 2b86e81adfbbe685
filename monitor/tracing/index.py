"""Finds the nearest of many unit vectors with FAISS."""

import threading
from dataclasses import dataclass

import faiss
import numpy as np

from models.arrays import Floats, Integers

_EXACT_UP_TO = 20_000
_SHORTLIST = 1200


@dataclass(frozen=True)
class Neighbour:
    id: int
    cosine: float
    vector: Floats


class VectorIndex:
    """Safe to share between threads. A long list is scanned in 4-bit codes first, or whole on a GPU."""

    def __init__(self) -> None:
        self.ids: Integers = np.zeros(0, np.int64)
        self._vectors: faiss.Index | None = None
        self._scan: faiss.Index | None = None
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self.ids)

    def add(self, ids: Integers, vectors: Floats) -> None:
        with self._lock:
            self._vectors = self._vectors or faiss.index_factory(vectors.shape[1], "SQfp16", faiss.METRIC_INNER_PRODUCT)
            self._vectors.add(vectors)
            self.ids = np.concatenate([self.ids, ids])
            if self._scan:
                self._scan.add(vectors)
            else:
                self._start_scan(self._vectors)

    def _start_scan(self, vectors: faiss.Index) -> None:
        if vectors.ntotal <= _EXACT_UP_TO:
            return
        if faiss.get_num_gpus():
            self._scan = faiss.index_cpu_to_all_gpus(faiss.IndexFlatIP(vectors.d))
        else:
            self._scan = faiss.index_factory(vectors.d, f"RR,PQ{vectors.d // 4}x4fs", faiss.METRIC_INNER_PRODUCT)
            self._scan.train(vectors.reconstruct_batch(np.arange(0, vectors.ntotal, vectors.ntotal // 10_000)))
        self._scan.add(vectors.reconstruct_n())

    def remove(self, ids: Integers) -> None:
        with self._lock:
            places = np.flatnonzero(np.isin(self.ids, ids))
            if self._vectors is None or not len(places):
                return
            self._vectors.remove_ids(faiss.IDSelectorBatch(places))
            self.ids = np.delete(self.ids, places)
            if self._scan and faiss.get_num_gpus():  # a GPU's index cannot remove
                self._scan = None
                self._start_scan(self._vectors)
            elif self._scan:
                self._scan.remove_ids(faiss.IDSelectorBatch(places))

    def nearest(self, query: Floats, count: int) -> list[Neighbour]:
        """The closest first."""
        with self._lock:
            if self._vectors is None or not len(self):
                return []
            index, wanted = (self._scan, max(count, _SHORTLIST)) if self._scan else (self._vectors, count)
            places = index.search(query[None].astype(np.float32), min(wanted, len(self)))[1][0]
            places = places[places >= 0]
            ids, vectors = self.ids[places], self._vectors.reconstruct_batch(places)
        cosines = np.vecdot(vectors, query)
        return [Neighbour(int(ids[at]), float(cosines[at]), vectors[at]) for at in np.argsort(-cosines)[:count]]
