"""The people whom a face may be traced to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Integers
from monitor.core.rolling import unit
from monitor.core.verdicts import Verdict
from monitor.inference.tracer import TracerModel
from monitor.tracing.index import Encoded, VectorIndex, encode
from monitor.tracing.search import AnyTracer, Search
from monitor.tracing.suspects import Suspect

MOST_ENTRIES_A_PERSON = 20
_LEADS = 5
_SAME_PHOTO = 0.98  # a morph seldom comes this close even to the photo that it was spliced into


@dataclass(frozen=True)
class Lead:
    person: str
    score: float
    """The cosine between the driver embeddings, with negative ones shown as 0."""
    match: bool


class _Entries:
    """Those that one version of the tracer made."""

    def __init__(self, tracer: AnyTracer) -> None:
        self.tracer, self.index = tracer, VectorIndex()
        self.names: dict[int, str] = {}

    def search(self, without: Collection[str]) -> Search[str]:
        def names(ids: Sequence[int]) -> dict[int, str]:
            return {at: name for at in ids if (name := self.names.get(at)) and name not in without}

        return Search(self.tracer, self.index, names)


class Watchlist:
    """One thread may change it while others trace."""

    def __init__(self, tracer: TracerModel, false_trace: float, entries: Sequence[tuple[str, Floats]] = ()) -> None:
        self.tracer, self._false_trace = tracer, false_trace
        self._by_tracer = {tracer.id: _Entries(tracer)}
        if entries:
            names, embeddings = zip(*entries, strict=True)
            self.add(tracer, np.arange(len(names)), names, np.array(embeddings))

    def __len__(self) -> int:
        return sum(len(each.index) for each in self._by_tracer.values())

    @property
    def people(self) -> set[str]:
        return {name for each in self._by_tracer.values() for name in each.names.values()}

    @property
    def needs_heads(self) -> bool:
        """Whether another tracer made some entries, which only a suspect with heads is compared with."""
        return len(self) > len(self._by_tracer[self.tracer.id].index)

    def add(self, tracer: AnyTracer, ids: Integers, names: Sequence[str], embeddings: Floats) -> None:
        self.add_encoded(tracer, names, encode(ids, tracer.searchable(embeddings)))

    def add_encoded(self, tracer: AnyTracer, names: Sequence[str], encoded: Encoded) -> None:
        entries = self._by_tracer.get(tracer.id) or _Entries(tracer)
        entries.names.update(zip(encoded.ids.tolist(), names, strict=True))
        entries.index.add_encoded(encoded)
        self._by_tracer = self._by_tracer | {tracer.id: entries}

    def rename(self, names: Mapping[int, str]) -> None:
        """By the entries' ids."""
        for entries in self._by_tracer.values():
            entries.names.update({at: name for at, name in names.items() if at in entries.names})

    def keep_only(self, ids: Integers) -> None:
        for entries in self._by_tracer.values():
            gone = np.setdiff1d(entries.index.ids, ids, assume_unique=True)
            for each in gone.tolist():
                del entries.names[each]
            entries.index.remove(gone)

    def trace(self, suspect: Suspect | None, without: Collection[str] = ()) -> list[Lead]:
        """The five likeliest people, of whom only the first can be a match. Those `without` count as not listed."""
        return self._trace(suspect, without)[0][:_LEADS] if suspect else []

    def contributors(self, reference: Floats, live: Suspect) -> list[Lead]:
        """Who else a morphed reference shows: it is traced as a swap that claims to be the live person."""
        blend = Suspect(reference, live.quality, (), live.claims, live.embedding, Verdict.SWAP)
        near = self._by_tracer[self.tracer.id].search(()).nearest(self.tracer.searchable(reference))
        leads, claimed = self._trace(blend, {each.person for each in near if each.best.cosine > _SAME_PHOTO})
        return [each for each in leads if each.person not in claimed][:_LEADS]

    def _trace(self, suspect: Suspect, without: Collection[str]) -> tuple[list[Lead], set[str]]:
        """With the names under which the claimed person is listed."""
        searches = [
            (entries.search(without), query)
            for entries in self._by_tracer.values()
            if len(entries.index) and (query := self._query(entries.tracer, suspect)) is not None
        ]
        found = [(search, query, search.nearest(query)) for search, query in searches]
        scores: dict[str, float] = {}
        for each in (each for _, _, candidates in found for each in candidates):
            scores[each.person] = max(each.best.cosine, scores.get(each.person, -1))
        claimed = {name for name in scores if name.casefold() == (suspect.claims or "").casefold()}
        claimed |= self._pictured(suspect, without)
        last = claimed if suspect.verdict in (Verdict.SWAP, Verdict.IMPOSTOR) else set()
        ranked = sorted(scores, key=lambda name: (name in last, -scores[name]))
        rates = []
        # A face that passes for the claimed person, or is most like them, names nobody.
        if ranked and ranked[0] not in claimed and not suspect.verdict.passes:
            for search, query, candidates in found:
                if others := [each for each in candidates if each.person not in claimed]:
                    rates.append((search.false_rate(query, others, suspect.quality, claimed), others[0].person))
        match = min(rates)[1] if rates and min(rates)[0] * len(rates) <= self._false_trace else None
        ranked.sort(key=lambda name: name != match)
        return [Lead(name, min(max(scores[name], 0), 1), name == match) for name in ranked], claimed

    def _query(self, tracer: AnyTracer, suspect: Suspect) -> Floats | None:
        if tracer.id == self.tracer.id:
            return tracer.searchable(suspect.embedding)
        return tracer.searchable(unit(tracer.embed(np.stack(suspect.heads)).mean(axis=0))) if suspect.heads else None

    def _pictured(self, suspect: Suspect, without: Collection[str]) -> set[str]:
        """The person whom the reference shows, whatever the list calls them."""
        if suspect.reference is None:
            return set()
        search, reference = self._by_tracer[self.tracer.id].search(without), self.tracer.searchable(suspect.reference)
        if not (near := search.nearest(reference)):
            return set()
        is_closer = near[0].best.cosine > near[0].best.vector @ self.tracer.searchable(suspect.embedding)
        return {near[0].person} if is_closer or search.false_rate(reference, near, 1) <= self._false_trace else set()
