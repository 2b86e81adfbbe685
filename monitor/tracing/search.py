"""An open-set search: the nearest people, and how often the best would be as good if the driver were not among them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from models.arrays import Floats
from monitor.inference.retired_tracer import RetiredTracer
from monitor.inference.tracer import BestEntry, TracerModel
from monitor.tracing.index import Neighbour, VectorIndex

AnyTracer: TypeAlias = TracerModel | RetiredTracer
Person = TypeVar("Person")
_NEIGHBOURS = 140  # the five leads, the claimed person and one who is left out, at 20 entries each


@dataclass(frozen=True)
class Candidate(Generic[Person]):
    person: Person
    best: Neighbour
    entries: int


@dataclass(frozen=True)
class Search(Generic[Person]):
    tracer: AnyTracer
    index: VectorIndex
    people_of: Callable[[Sequence[int]], Mapping[int, Person]]
    """By the entries' ids. An entry that it leaves out is not searched."""

    def nearest(self, query: Floats) -> list[Candidate[Person]]:
        """The closest first."""
        neighbours, found = self.index.nearest(query, _NEIGHBOURS), dict[Person, list[Neighbour]]()
        people = self.people_of([each.id for each in neighbours])
        for each in neighbours:
            if (person := people.get(each.id)) is not None:
                found.setdefault(person, []).append(each)
        return [Candidate(person, own[0], len(own)) for person, own in found.items()]

    def false_rate(
        self, query: Floats, candidates: Sequence[Candidate[Person]], quality: float, ignored: Collection[Person] = ()
    ) -> float:
        """Of the first of the query's candidates. The `ignored` people are no rivals."""
        first = candidates[0]
        of_query, of_entry = (
            [each.best.cosine for each in near if each.person != first.person and each.person not in ignored]
            for near in (candidates, self.nearest(first.best.vector))
        )
        best = BestEntry(query, first.best.vector, of_query, of_entry, first.entries, len(self.index), quality)
        return self.tracer.false_rate(best)
