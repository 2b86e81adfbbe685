"""What all the work of one process shares: the models, the store, and the people as the store has them now."""

import asyncio

from monitor.analysis.evidence import Claim
from monitor.analysis.face import Face
from monitor.inference.batching import Batcher
from monitor.inference.engine import Engine
from monitor.live.herald import Herald
from monitor.live.metrics import Metrics
from monitor.live.routines import keep_running
from monitor.live.strain import Strain
from monitor.settings import Settings, usable_cores
from monitor.storage import Store
from monitor.tracing.leads import Leads, leads_of

_RELOAD_EVERY_S = 0.5  # commands and other nodes write to the store too


class Desk:
    def __init__(self, settings: Settings, engine: Engine, store: Store) -> None:
        self.engine, self.store, self.frames_per_second = engine, store, settings.frames_per_second
        self.metrics, self.batcher = Metrics(), Batcher(engine, settings.workers)
        self.strain = Strain(min(settings.workers, usable_cores()))
        self.herald, self.directory = Herald(store, self.metrics), store.people.directory()
        store.watched.refresh()
        store.drivers.load(self.directory)
        self._reloading = asyncio.Lock()

    async def run(self) -> None:
        await keep_running((_RELOAD_EVERY_S, self.reload))

    async def reload(self) -> None:
        await self._reload_directory()
        await asyncio.to_thread(self.store.watched.refresh)
        await asyncio.to_thread(self.store.drivers.drop_forgotten)

    async def _reload_directory(self) -> None:
        async with self._reloading:
            self.directory = await asyncio.to_thread(self.store.people.directory)

    async def claim(self, name: str) -> Claim:
        if not self.directory.claim(name):
            await self._reload_directory()
        return self.directory.resolve(name)

    def doubt_about(self, claims: str | None, judged: Claim | None) -> str | None:
        """Why a verdict that was reached under `judged` does not hold for the present claim."""
        claim = self.directory.claim(claims)
        if claims and not claim:
            return "The claimed person is no longer enrolled."
        return None if claim is judged else "The claim has just changed."

    def leads_of(self, face: Face) -> Leads:
        return leads_of(face, self.engine.limits, self.store.watched.watchlist, lambda: self.directory.searchable)
