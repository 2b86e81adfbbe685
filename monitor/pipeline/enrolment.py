"""Enrols people and reads them back. References are embedded here, before the store's transaction begins."""

from collections.abc import Sequence
from dataclasses import dataclass

from monitor.core.errors import NotFoundError
from monitor.core.names import fits, sortable
from monitor.core.pictures import from_png, to_png
from monitor.decision.features import Claim, Reference
from monitor.decision.identity_index import IdentityIndex
from monitor.inference.engine import Engine
from monitor.pipeline.directory import Directory
from monitor.pipeline.references import Portrait, doubts_about, embed_portraits, set_upright
from monitor.store.people import NO_PERSON, People, StoredPerson

_FALSE_NAMESAKE_RATE = 0.01


@dataclass(frozen=True)
class Photo:
    id: int
    quality: float
    warnings: list[str]


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    aliases: list[str]
    watchlist: bool
    references: int
    photos: list[Photo]


@dataclass(frozen=True)
class Enrolment(Person):
    warnings: list[str]
    """About the pictures that were just given."""


class Enroller:
    def __init__(self, people: People, engine: Engine) -> None:
        self._people, self._engine = people, engine
        self._directory: Directory | None = None

    def enroll(
        self, who: str | int, portraits: Sequence[Portrait], *, watchlist: bool, others: IdentityIndex | None = None
    ) -> Enrolment:
        """Adds to the references of the person with that name or id. A picture that is there already is left out.

        A run of enrolments passes the same `others` to each, and is spared reading everyone again.
        """
        engine, index = self._engine, others or self.directory().identity_index
        given = {to_png(each.head): each.embedded(engine) for each in portraits}
        references = {png: each.reference for png, each in given.items() if each.reference}

        def check(known: list[Reference], new: list[bytes]) -> None:
            embed_portraits([given[png] for png in new], engine, known)  # all are embedded, so this only compares

        person_id, new = self._people.add(who, references, engine.id, engine.tracer.id, check, watchlist=watchlist)
        person = self.person(person_id)
        warnings = [
            f"{given[png].name}: {doubt}"
            for png in new
            for doubt in doubts_about(references[png], engine.limits)
            + self._namesakes(references[png], person.name, index)
        ]
        if others and new:
            others.add(Claim(person.name, tuple(references[png] for png in new)))
        return Enrolment(**vars(person), warnings=warnings)

    def _namesakes(self, reference: Reference, name: str, index: IdentityIndex) -> list[str]:
        found = index.lookalikes(reference.identity, reference.quality, self._engine.limits, _FALSE_NAMESAKE_RATE)
        others = [claim.name for claim in found if claim.name != name]
        return [f"This face seems to be enrolled already, as {other}." for other in others[:1]]

    def _stored(self, person_id: int | None = None) -> list[StoredPerson]:
        """Whatever other models embedded is first embedded again, from the stored heads set upright."""
        engine = self._engine
        for row in self._people.unembedded(engine.id, person_id):
            upright = set_upright(stored := Portrait("", from_png(row.head_png), row.quality), engine)
            png = None if upright is stored else to_png(upright.head)
            self._people.set_embedding(row.id, engine.id, engine.reference(upright.head, upright.quality), png)
        return self._people.everyone(engine.id, person_id)

    def _shown(self, person: StoredPerson) -> Person:
        limits = self._engine.limits
        photos = [Photo(each.id or 0, each.quality, doubts_about(each, limits)) for each in person.references]
        return Person(person.id, person.name, person.aliases, person.is_watched, len(photos), photos)

    def everyone(self, query: str = "") -> list[Person]:
        """Those whose name and aliases fit the search, in the order of their names."""
        found = [each for each in self._stored() if not each.seat and fits(query, each.name, *each.aliases)]
        return [self._shown(each) for each in sorted(found, key=lambda each: sortable(each.name))]

    def person(self, person_id: int) -> Person:
        if (found := self._stored(person_id)) and not found[0].seat:
            return self._shown(found[0])
        raise NotFoundError(NO_PERSON)

    def directory(self) -> Directory:
        """The same object while nothing changes, in this process or another."""
        previous, revision = self._directory, self._people.revision()
        if previous and previous.revision == revision:
            return previous

        def claim(person: StoredPerson) -> Claim:
            # A new object would restart the verdicts of those who claim it.
            old = previous.claim(person.name) if previous else None
            unchanged = old and [each.id for each in old.references] == [each.id for each in person.references]
            return (
                old if old and unchanged and old.name == person.name else Claim(person.name, tuple(person.references))
            )

        stored = sorted((each for each in self._stored() if each.references), key=lambda each: each.id)
        people = [(claim(each), each.aliases) for each in stored if not each.seat]
        customers = [(claim(each), each.seat) for each in stored if each.seat]
        renamed = {name: each.name for each in stored for name in each.former_names}
        self._directory = Directory(revision, people, self._engine, customers, renamed)
        return self._directory
