"""The FAISS index of the people whom a swap may be traced to."""

from collections.abc import Sequence
from dataclasses import dataclass

import faiss
import numpy as np

from models.arrays import Floats
from monitor.analysis.calibration import Limits

_LEADS = 5


@dataclass(frozen=True)
class Lead:
    person: str
    score: float
    """The cosine between the driver embeddings, with negative ones shown as 0."""
    match: bool


class Watchlist:
    def __init__(self, entries: Sequence[tuple[str, Floats]], limits: Limits) -> None:
        self._limits = limits
        self._names = [name for name, _ in entries]
        self.people = set(self._names)
        self._most_per_person = max(np.unique(self._names, return_counts=True)[1], default=0)
        self._index = faiss.IndexFlatIP(len(entries[0][1]) if entries else 1)
        if entries:
            self._index.add(np.array([driver for _, driver in entries], np.float32))

    def __len__(self) -> int:
        return len(self._names)

    def trace(self, driver: Floats | None, quality: float) -> list[Lead]:
        """The five likeliest people. Only the first can be a match, at a limit that allows for the list's length."""
        if driver is None or not self._names:
            return []
        count = min(len(self), _LEADS * int(self._most_per_person))
        cosines, rows = self._index.search(driver[None].astype(np.float32), count)
        best: dict[str, float] = {}
        for cosine, row in zip(cosines[0].tolist(), rows[0], strict=True):
            best.setdefault(self._names[row], cosine)
        by_chance = self._limits.forgery.bystanders.rate(float(cosines[0, 0]), quality) * len(self)
        return [
            Lead(name, min(max(cosine, 0), 1), rank == 0 and by_chance <= self._limits.rates.false_trace)
            for rank, (name, cosine) in enumerate(list(best.items())[:_LEADS])
        ]
