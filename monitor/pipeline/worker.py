"""Terminates streams and analyses them. The API reaches it through these methods alone, in its process or over Ray."""

import asyncio
import time

from prometheus_client import Metric

from monitor.core.settings import Settings
from monitor.core.streams import Key, StreamSpec
from monitor.pipeline.desk import Desk
from monitor.pipeline.load import Clocks
from monitor.pipeline.notices import Notices
from monitor.pipeline.recorder import Recorder
from monitor.pipeline.routines import keep_running
from monitor.pipeline.session import Detail
from monitor.pipeline.session_registry import SessionRegistry
from monitor.pipeline.views import ParticipantStatus, ParticipantView, Report
from monitor.sources.bots import Bots, BotSocket
from monitor.sources.ice import Network
from monitor.sources.pulls import Puller
from monitor.sources.whip import WhipReceiver

_TEND_EVERY_S = 0.5


class Worker:
    def __init__(self, name: str, settings: Settings, desk: Desk, address: str) -> None:
        """Media is received on `address`."""
        self._desk, self.floor, self._tasks = desk, SessionRegistry(desk, settings.max_streams), asyncio.TaskGroup()
        network, store = Network(settings, address), desk.store
        self._whip = WhipReceiver(self.floor, network, self._tasks)
        self._bots = Bots(self.floor, store.attendees, self._tasks)
        self._puller = Puller(name, settings, self.floor, network, store.pulls, self._tasks)
        self._notices = Notices(desk.herald, settings.unverified_after_s)
        self._recorder = Recorder(store.history, desk.engine.id)
        self._started_at, self._address = time.time(), address

    async def run(self) -> None:
        routines = (self._measure, self._record, self._give_notice, self._puller.follow_store, self._bots.tend)
        async with self._tasks:
            try:
                await keep_running(self._desk.batcher.run, *((_TEND_EVERY_S, each) for each in routines))
            finally:
                self._bots.close()

    async def _measure(self) -> None:
        clocks = Clocks.now()
        self._desk.strain.measure(clocks, self._desk.batcher.longest_wait_s(clocks.wall_s))

    async def _record(self) -> None:
        self.floor.forget()
        self._recorder.observe(self.floor.views(Detail.VERDICTS))
        if self._recorder.has_news:
            await asyncio.to_thread(self._recorder.save)

    async def _give_notice(self) -> None:
        await self._notices.check(self.floor)

    async def report(self) -> Report:
        floor = self.floor
        standings = [
            ParticipantStatus(call, view.participant, view.claims, view.link, view.verdict)
            for call, view in floor.views(Detail.VERDICTS)
        ]
        return Report(
            standings,
            floor.streams,
            floor.load,
            not floor.refusal(),
            floor.draining,
            floor.is_overloaded,
            self._desk.strain.is_eased and floor.streams > 0,
            self._started_at,
            self._desk.is_cut_off,
            self._address,
            self._whip.token_ids,
        )

    async def views(self, keys: set[Key], detail: Detail) -> dict[Key, ParticipantView]:
        return {(call, view.participant): view for call, view in self.floor.views(detail, keys)}

    async def ask_about(self, key: Key) -> ParticipantView:
        """For a system that waits on the answer. Where participants take turns, this one is next."""
        self.floor.intake_of(key).asked_at_s = time.monotonic()
        return (await self.views({key}, Detail.VERDICTS))[key]

    async def set_claim(self, key: Key, claims: str | None) -> tuple[str | None, ParticipantView]:
        """Returns the claim that there was, and the participant now."""
        if claims:
            await self._desk.claim(claims)
        intake, before = self.floor.intake_of(key), (await self.views({key}, Detail.VERDICTS))[key]
        intake.claim(key[1], claims)
        return before.claims, (await self.views({key}, Detail.FACES))[key]

    async def check_pull(self, key: Key) -> None:
        self.floor.check_room(key)
        if not self._puller.holds(key):
            self.floor.check_free(key)

    async def publish(self, place: StreamSpec, offer: str, token_id: int) -> tuple[str, str]:
        if place.claims:
            await self._desk.claim(place.claims)
        return await self._whip.publish(place, offer, token_id)

    async def check_session(self, key: Key, session_id: str) -> None:
        self._whip.session(key, session_id)

    async def trickle(self, key: Key, session_id: str, fragment: str) -> None:
        await self._whip.trickle(key, session_id, fragment)

    async def hang_up(self, key: Key, session_id: str) -> None:
        self._whip.hang_up(key, session_id)

    async def revoke(self, token_id: int) -> None:
        self._whip.revoke(token_id)

    async def hear_bot(self, socket: BotSocket, message: str | bytes | None) -> None:
        """None says only that the socket is still open."""
        self._bots.hear(socket, message)

    async def lose_bot(self, socket: BotSocket, has_left: bool) -> None:
        self._bots.lose(socket, has_left=has_left)

    async def metrics(self) -> list[Metric]:
        return list(self._desk.metrics.registry.collect())

    async def drain(self, draining: bool) -> None:
        self.floor.draining = draining
