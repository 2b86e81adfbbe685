"""What all the work of one process shares: the models, the store, and the people as the store has them now."""

import asyncio
import time

from monitor.alerts.writer import AlertWriter
from monitor.core.settings import Settings, usable_cores
from monitor.decision.face import Face
from monitor.decision.features import Claim
from monitor.inference.batching import Batcher
from monitor.inference.engine import Engine
from monitor.pipeline.load import LoadMonitor
from monitor.pipeline.metrics import Metrics
from monitor.pipeline.routines import keep_running
from monitor.pipeline.storage import Store
from monitor.store.evidence import FORGOTTEN
from monitor.store.people import PEOPLE
from monitor.store.watched import ADDITIONS, REMOVALS
from monitor.tracing.leads import Leads, leads_of

_RELOAD_EVERY_S = 0.5  # commands and other nodes write to the store too
_SEEN_EVERY_S, _CUT_OFF_AFTER_S = 5.0, 3.0
CUT_OFF = "The worker that checks this participant cannot reach the store."


class Desk:
    def __init__(self, settings: Settings, engine: Engine, store: Store) -> None:
        self.engine, self.store, self.frames_per_second = engine, store, settings.frames_per_second
        self.metrics, self.batcher = Metrics(), Batcher(engine, settings.workers)
        self.strain = LoadMonitor(min(settings.workers, usable_cores()))
        self.herald, self.directory = AlertWriter(store, self.metrics), store.people.directory()
        store.watched.refresh()
        store.drivers.load(self.directory)
        self._reloading = asyncio.Lock()
        self._counters: dict[str, int] = {}
        self._heard_s = time.monotonic()
        self._followed: dict[tuple[str, ...], list[int]] = {}

    async def run(self) -> None:
        await keep_running(
            self.herald.run,
            (_RELOAD_EVERY_S, self._reload_people),
            (_RELOAD_EVERY_S, self._reload_indexes),
            (_SEEN_EVERY_S, self.herald.note_seen),
        )

    @property
    def is_cut_off(self) -> bool:
        """From a store that other nodes may be changing meanwhile."""
        return self.store.database.is_shared and time.monotonic() - self._heard_s > _CUT_OFF_AFTER_S

    async def reload(self) -> None:
        await self._reload_people()
        await self._reload_indexes()

    async def _reload_people(self) -> None:
        self._counters = await asyncio.to_thread(self.store.database.counters)
        if self._counters.get(PEOPLE, 0) != self.directory.revision:
            await self._reload_directory()
        self._heard_s = time.monotonic()

    async def _reload_indexes(self) -> None:
        jobs = {(ADDITIONS, REMOVALS): self.store.watched.refresh, (FORGOTTEN,): self.store.drivers.drop_forgotten}
        for names, job in jobs.items():
            if (values := [self._counters.get(name, 0) for name in names]) != self._followed.get(names):
                await asyncio.to_thread(job)
                self._followed[names] = values

    async def _reload_directory(self) -> None:
        async with self._reloading:
            self.directory = await asyncio.to_thread(self.store.people.directory)

    async def claim(self, name: str) -> Claim:
        if not self.directory.claim(name):
            await self._reload_directory()
        return self.directory.resolve(name)

    def doubt_about(self, claims: str | None, judged: Claim | None) -> str | None:
        """Why a verdict that was reached under `judged` does not hold for the present claim."""
        if self.is_cut_off:
            return CUT_OFF
        claim = self.directory.claim(claims)
        if claims and not claim:
            return "The claimed person is no longer enrolled."
        return None if claim is judged else "The claim has just changed."

    def leads_of(self, face: Face) -> Leads:
        return leads_of(face, self.engine.limits, self.store.watched.watchlist, lambda: self.directory.searchable)
