"""The enrolled people, the watchlist and the uncleared alerts as the store has them now, for the live streams."""

import asyncio
import time

from monitor.alerts.drivers import Drivers
from monitor.alerts.uncleared import UnclearedAlerts
from monitor.core.names import NOBODY
from monitor.core.streams import Key
from monitor.core.tasks import Job
from monitor.decision.face import Face
from monitor.decision.features import Claim
from monitor.inference.engine import Engine
from monitor.pipeline.enrolment import Enroller
from monitor.pipeline.watchlist import StoredWatchlist
from monitor.store.counters import REVISION
from monitor.store.evidence import FORGOTTEN
from monitor.store.people import PEOPLE
from monitor.store.store import Store
from monitor.store.watched import ADDITIONS, REMOVALS, RENAMES
from monitor.tracing.leads import Leads, leads_of

_RELOAD_EVERY_S = 0.5  # commands and other nodes write to the store too
_CUT_OFF_AFTER_S = 3.0
CUT_OFF = "The worker that checks this participant cannot reach the store."


class PeopleCache:
    def __init__(self, store: Store, engine: Engine, drivers: Drivers) -> None:
        self._database, self._limits, self._drivers = store.database, engine.limits, drivers
        self.enroller, self.watchlist = Enroller(store.people, engine), StoredWatchlist(store.watched, engine)
        self.directory = self.enroller.directory()
        self.watchlist.refresh()
        drivers.load()
        self.uncleared = UnclearedAlerts(store.database)
        self.uncleared.refresh()
        self._reloading = asyncio.Lock()
        self._counters: dict[str, int] = {}
        self._read_s = time.monotonic()
        self._followed: dict[tuple[str, ...], list[int]] = {}
        self.jobs: list[Job] = [(self._reload_people, _RELOAD_EVERY_S), (self._reload_indexes, _RELOAD_EVERY_S)]

    @property
    def is_cut_off(self) -> bool:
        """From a store that other nodes may be changing meanwhile."""
        return self._database.is_shared and time.monotonic() - self._read_s > _CUT_OFF_AFTER_S

    async def reload(self) -> None:
        await self._reload_people()
        await self._reload_indexes()

    async def _reload_people(self) -> None:
        self._counters = await asyncio.to_thread(self._database.counters)
        if self._counters.get(PEOPLE, 0) != self.directory.revision:
            await self._reload_directory()
        if self._counters.get(REVISION, 0) != self.uncleared.revision:
            async with self._reloading:
                await asyncio.to_thread(self.uncleared.refresh)
        self._read_s = time.monotonic()

    async def _reload_indexes(self) -> None:
        jobs = {(ADDITIONS, REMOVALS, RENAMES): self.watchlist.refresh, (FORGOTTEN,): self._drivers.drop_forgotten}
        for names, job in jobs.items():
            if (values := [self._counters.get(name, 0) for name in names]) != self._followed.get(names):
                await asyncio.to_thread(job)
                self._followed[names] = values

    async def _reload_directory(self) -> None:
        async with self._reloading:
            self.directory = await asyncio.to_thread(self.enroller.directory)

    async def claim(self, name: str, key: Key | None = None) -> Claim:
        """A customer's reference is found only for the participant `key` of its link."""
        if not self.directory.may_claim(name, key):
            await self._reload_directory()
        return self.directory.resolve(name, key)

    async def enrolled_name(self, name: str | None, key: Key | None = None) -> str | None:
        if name == NOBODY:
            return name
        return (await self.claim(name, key)).name if name else None

    def doubt_about(self, claims: str | None, judged: Claim | None) -> str | None:
        """Why a verdict that was reached under `judged` does not hold for the present claim."""
        if self.is_cut_off:
            return CUT_OFF
        claim = self.directory.claim(claims)
        if claims and not claim:
            return "The claimed person is no longer enrolled."
        return None if claim is judged else "The claim has just changed."

    def leads_of(self, face: Face) -> Leads:
        return leads_of(face, self._limits, self.watchlist.index, lambda: self.directory.searchable)
