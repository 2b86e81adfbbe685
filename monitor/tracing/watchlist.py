"""The people whom a face may be traced to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Floats, Integers
from monitor.core.names import MOST_ENTRIES_A_PERSON
from monitor.core.rolling import unit
from monitor.decision.calibration import NonMatedScores
from monitor.inference.tracer import TracerModel
from monitor.tracing.index import Neighbour, VectorIndex
from monitor.tracing.suspects import Suspect

_LEADS = 5
_CLAIMED_CHANCE, _SAME_PHOTO = 0.1, 0.97


@dataclass(frozen=True)
class Lead:
    person: str
    score: float
    """The cosine between the driver embeddings, with negative ones shown as 0."""
    match: bool


@dataclass(frozen=True)
class _Hit:
    person: str
    cosine: float
    rate: float
    is_claimed: bool


def is_same_driver(one: Floats, other: Floats, quality: float, bystanders: NonMatedScores, allowed: float) -> bool:
    """Of two disentangled embeddings. `allowed` is the share of strangers that may pass."""
    return bystanders.whole.rate(float(one @ other), quality) <= allowed


class _Shelf:
    """The entries that one version of the tracer made."""

    def __init__(self, tracer: TracerModel) -> None:
        self.tracer, self.index = tracer, VectorIndex()
        self.names: dict[int, str] = {}

    def _owner(self, reference: Floats | None, entries: int) -> Neighbour | None:
        """The entry that a reference seems to show, whatever the watchlist calls them."""
        for each in [] if reference is None else self.index.nearest(self.tracer.disentangle(reference), 1):
            if self.tracer.bystanders.whole.rate(each.cosine, 1) * entries <= _CLAIMED_CHANCE:
                return each
        return None

    def hits(self, suspect: Suspect, entries: int, *, with_reference: bool) -> list[_Hit]:
        tracer = self.tracer
        query = tracer.disentangle(suspect.embedding, suspect.reference if with_reference else None)
        owner = self._owner(suspect.reference, entries)
        pictured = self.names.get(owner.id) if owner else None
        # Someone who is more like the suspect than like the reference may be the driver, and only its look-alike.
        claimed = pictured if owner and owner.cosine > query @ owner.vector else None
        best: dict[str, Neighbour] = {}
        for each in self.index.nearest(query, (_LEADS + 1) * MOST_ENTRIES_A_PERSON):
            if (name := self.names.get(each.id)) and len(best) <= _LEADS:
                best.setdefault(name, each)
        return [
            _Hit(
                name,
                each.cosine,
                tracer.bystanders.whole.rate(each.cosine, suspect.quality),
                name == claimed or name.casefold() == (suspect.claims or "").casefold(),
            )
            for name, each in best.items()
        ]


class Watchlist:
    """One thread may change it while others trace."""

    def __init__(self, tracer: TracerModel, false_trace: float, entries: Sequence[tuple[str, Floats]] = ()) -> None:
        self.tracer, self._false_trace = tracer, false_trace
        self._shelves = {tracer.id: _Shelf(tracer)}
        if entries:
            names, embeddings = zip(*entries, strict=True)
            self.add(tracer, np.arange(len(names)), names, np.array(embeddings))

    def __len__(self) -> int:
        return sum(len(shelf.index) for shelf in self._shelves.values())

    @property
    def people(self) -> set[str]:
        return {name for shelf in self._shelves.values() for name in shelf.names.values()}

    def add(self, tracer: TracerModel, ids: Integers, names: Sequence[str], embeddings: Floats) -> None:
        shelf = self._shelves.get(tracer.id) or _Shelf(tracer)
        shelf.names.update(zip(ids.tolist(), names, strict=True))
        shelf.index.add(ids, tracer.disentangle(embeddings))
        self._shelves = self._shelves | {tracer.id: shelf}

    def keep_only(self, ids: Integers) -> None:
        for shelf in self._shelves.values():
            gone = np.setdiff1d(shelf.index.ids, ids, assume_unique=True)
            for each in gone.tolist():
                del shelf.names[each]
            shelf.index.remove(gone)

    def _hits(self, suspect: Suspect, *, with_reference: bool) -> list[_Hit]:
        hits = []
        for shelf in self._shelves.values():
            if shelf.tracer.id == self.tracer.id:
                hits += shelf.hits(suspect, len(self), with_reference=with_reference)
            elif suspect.heads and len(shelf.index):
                embedding = unit(shelf.tracer.embed(np.stack(suspect.heads)).mean(axis=0))
                reread = replace(suspect, embedding=embedding, reference=None)
                hits += shelf.hits(reread, len(self), with_reference=False)
        best: dict[str, _Hit] = {}
        for hit in sorted(hits, key=lambda each: (each.rate, -each.cosine)):
            best.setdefault(hit.person, hit)
        return list(best.values())

    def trace(self, suspect: Suspect | None) -> list[Lead]:
        """The five likeliest people. Only the first can be a match, at a limit that allows for the list's length."""
        if suspect is None or not (hits := self._hits(suspect, with_reference=True)):
            return []
        return self._leads(hits, is_match=not hits[0].is_claimed)

    def contributors(self, reference: Floats, live: Suspect) -> list[Lead]:
        """Who else a morphed reference holds: it is traced as a face that wears the live one."""
        blend = Suspect(reference, live.quality, claims=live.claims, reference=live.embedding)
        itself = {each.person for each in self._hits(blend, with_reference=False) if each.cosine > _SAME_PHOTO}
        hits = self._hits(blend, with_reference=True)
        return self._leads([each for each in hits if not each.is_claimed and each.person not in itself])

    def _leads(self, hits: list[_Hit], *, is_match: bool = True) -> list[Lead]:
        return [
            Lead(
                hit.person,
                min(max(hit.cosine, 0), 1),
                is_match and rank == 0 and hit.rate <= self._false_trace / len(self),
            )
            for rank, hit in enumerate(hits[:_LEADS])
        ]
