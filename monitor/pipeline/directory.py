"""The enrolled people as the pipeline uses them: whom a name claims, and the references to compare a face with."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from monitor.core.errors import InputError
from monitor.core.names import clean_name, name_key, spelling_key
from monitor.core.streams import Key
from monitor.decision.features import Claim
from monitor.decision.identity_index import IdentityIndex
from monitor.inference.engine import Engine
from monitor.tracing.watchlist import Watchlist


class Directory:
    def __init__(
        self,
        revision: int,
        people: Sequence[tuple[Claim, Sequence[str]]],
        engine: Engine,
        customers: Sequence[tuple[Claim, Key]] = (),
        renamed: Mapping[str, str] | None = None,
    ) -> None:
        """`people` come with their aliases. Each of the `customers` is for one participant, and is never searched."""
        self.revision, self._engine, self._renamed = revision, engine, renamed or {}
        self._customers = {name_key(claim.name): claim for claim, _ in customers}
        self._seats = {claim.name: seat for claim, seat in customers}
        self.claims = {name_key(claim.name): claim for claim, _ in people}
        self._spelt: dict[tuple[str, ...], list[str]] = {}
        for claim, aliases in people:
            for key in {spelling_key(each) for each in (claim.name, *aliases)} - {()}:
                self._spelt.setdefault(key, []).append(claim.name)

    def claim(self, name: str | None) -> Claim | None:
        """Of a name that `resolve` has given."""
        return (self.claims.get(name_key(name)) or self._customers.get(name_key(name))) if name else None

    def current_name(self, name: str | None) -> str | None:
        """The same name, unless its person was renamed."""
        claim = self.claim(name) or self.claim(self._renamed.get(name or ""))
        return claim.name if claim else name

    def is_customer(self, name: str | None) -> bool:
        return name in self._seats

    def may_claim(self, name: str, key: Key | None) -> bool:
        claim = self.claim(name)
        return claim is not None and self._seats.get(claim.name, key) == key

    def candidates(self, display_name: str) -> list[str]:
        return self._spelt.get(spelling_key(display_name), [])

    def resolve(self, name: str, key: Key | None = None) -> Claim:
        """Whom the participant `key` claims by this name."""
        if claim := self.claim(name):
            if not self.may_claim(name, key):
                raise InputError(f"{claim.name}: this reference is only for the call and participant of its link.")
            return claim
        names = self.candidates(name)
        if len(names) > 1:
            raise InputError(f"{clean_name(name)}: this could be {' or '.join(names)}. Which one is it?")
        if not names:
            raise InputError(f"{clean_name(name)}: nobody is enrolled under this name. Enrol them first.")
        return self.claims[name_key(names[0])]

    @cached_property
    def identity_index(self) -> IdentityIndex:
        return IdentityIndex(self.claims.values())

    @cached_property
    def searchable(self) -> Watchlist:
        entries = [(claim.name, each.full.driver) for claim in self.claims.values() for each in claim.references]
        return Watchlist(self._engine.tracer, self._engine.limits.rates.false_trace, entries)
