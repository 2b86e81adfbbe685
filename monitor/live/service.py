"""The running monitor: every call, and the tasks that keep them analysed and the dashboards told."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from pydantic_core import to_json

from monitor.alerts.events import Events
from monitor.analysis.evidence import Claim
from monitor.errors import NotFoundError
from monitor.inference.batching import Batcher
from monitor.inference.engine import Engine
from monitor.live.desk import Desk
from monitor.live.herald import Herald
from monitor.live.metrics import Metrics
from monitor.live.notices import Notices
from monitor.live.participant import Participant
from monitor.live.recorder import Recorder
from monitor.live.uploads import Uploads
from monitor.live.views import CallView, Link, ParticipantView
from monitor.names import clean_name
from monitor.settings import Settings
from monitor.storage import Store

log = logging.getLogger(__name__)
_TELL_EVERY_S, _RECORD_EVERY_S, _RELOAD_EVERY_S, _EXPIRE_EVERY_S = 0.4, 0.5, 1.0, 600.0
_REMEMBER_S = 60.0  # someone who reconnects within this time keeps their incidents


async def _every(seconds: float, job: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            await job()
        except Exception:
            log.exception("The service's routine `%s` failed. It runs again in %g s.", job.__name__, seconds)


class Service:
    def __init__(self, settings: Settings, engine: Engine, store: Store) -> None:
        self.engine, self.store, self.events, self.metrics = engine, store, Events(), Metrics()
        self.directory, self.herald = store.people.directory(), Herald(store, self.events, self.metrics)
        store.expire()
        store.watched.refresh()
        store.drivers.load(self.directory)
        self._desk = Desk(
            Batcher(engine, settings.workers),
            lambda: self.directory,
            store.watched.watchlist,
            engine.limits,
            self.herald,
            self.metrics,
            settings.frames_per_second,
        )
        self.uploads = Uploads(store.database, engine, self._desk)
        self._notices, self._recorder = (
            Notices(self.herald, settings.unverified_after_s),
            Recorder(store.history, engine.id),
        )
        self._reloading = asyncio.Lock()
        self._participants: dict[tuple[str, str], Participant] = {}
        self._gone_at_s: dict[tuple[str, str], float] = {}
        self._most_remembered = settings.max_streams

    async def run(self) -> None:
        routines = (
            (_TELL_EVERY_S, self._tell_dashboards),
            (_RECORD_EVERY_S, self._record),
            (_RECORD_EVERY_S, self._give_notice),
            (_RELOAD_EVERY_S, self.reload_directory),  # `unmask enroll` writes to the store from another process
            (_RELOAD_EVERY_S, self._follow_watchlist),
            (_EXPIRE_EVERY_S, self._expire),
        )
        async with asyncio.TaskGroup() as tasks:
            for worker in (self._desk.batcher, self.store.outbox, self.uploads):
                tasks.create_task(worker.run())
            for seconds, job in routines:
                tasks.create_task(_every(seconds, job))

    async def reload_directory(self) -> None:
        async with self._reloading:
            self.directory = await asyncio.to_thread(self.store.people.directory)

    async def reload(self) -> None:
        """After a change to people or the watchlist, so that it holds when its request returns."""
        await self.reload_directory()
        await asyncio.to_thread(self.store.watched.refresh)

    async def claim(self, name: str) -> Claim:
        if not self.directory.claim(name):
            await self.reload_directory()
        return self.directory.resolve(name)

    def join(self, call: str, name: str, claims: str | None) -> Participant:
        participant = self._participants.get((call, name))
        if participant is None or participant.offered != claims:
            participant = Participant(call, name, claims, self.engine.analyser(None), self._desk)
        self._participants[call, name] = participant
        self._gone_at_s.pop((call, name), None)
        participant.connect()
        return participant

    def part(self, participant: Participant, link: Link) -> None:
        participant.link = link
        self._gone_at_s[participant.call, participant.name] = time.monotonic()
        self._forget()

    def _forget(self) -> None:
        for key, gone_at_s in list(self._gone_at_s.items()):
            if time.monotonic() - gone_at_s > _REMEMBER_S or len(self._gone_at_s) > self._most_remembered:
                del self._gone_at_s[key], self._participants[key]

    def participant(self, call: str, name: str) -> Participant:
        participant = self._participants.get((clean_name(call), clean_name(name)))
        if participant is None or participant.link is Link.LEFT:
            raise NotFoundError("There is no such participant in a call now.")
        return participant

    def calls(self, *, timelines: bool = False) -> list[CallView]:
        calls: dict[str, list[ParticipantView]] = {}
        for participant in self._participants.values():
            if participant.link is not Link.LEFT:
                calls.setdefault(participant.call, []).append(participant.view(timeline=timelines))
        return [CallView(call, participants) for call, participants in calls.items()]

    def calls_event(self, *, timelines: bool = False) -> str:
        return to_json(
            {"type": "calls", "items": self.calls(timelines=timelines), "overloaded": self.is_overloaded}
        ).decode()

    @property
    def is_overloaded(self) -> bool:
        return any(each.is_starved for each in self._participants.values())

    async def _tell_dashboards(self) -> None:
        self._forget()
        if self.events.subscriptions:
            message = self.calls_event()
            for subscription in self.events.subscriptions:
                subscription.set_state(message)

    async def _record(self) -> None:
        self._recorder.observe(self.calls())
        await asyncio.to_thread(self._recorder.save)

    async def _give_notice(self) -> None:
        for participant in list(self._participants.values()):
            await self._notices.check(participant, participant.view())

    async def _follow_watchlist(self) -> None:
        store = self.store
        await asyncio.to_thread(store.watched.refresh)
        await asyncio.to_thread(store.drivers.drop_forgotten)
        for alert in await asyncio.to_thread(list, store.drivers.name(store.watched, self.directory)):
            self.herald.announce(alert)

    async def _expire(self) -> None:
        await asyncio.to_thread(self.store.expire)
