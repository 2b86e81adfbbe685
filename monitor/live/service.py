"""The running monitor: every call, and the tasks that keep them analysed and the dashboards told."""

import asyncio
import logging
import time

from pydantic_core import to_json
from sqlalchemy.exc import SQLAlchemyError

from monitor.alerts.events import Events
from monitor.alerts.log import Alert, AlertLog, Finding
from monitor.errors import InputError
from monitor.inference.batching import Batcher
from monitor.inference.engine import Engine
from monitor.live.participant import Desk, Participant
from monitor.live.views import CallView, Link, ParticipantView
from monitor.names import clean_name, name_key
from monitor.settings import Settings
from monitor.store.database import Database
from monitor.store.people import People

log = logging.getLogger(__name__)
_TELL_EVERY_S, _RELOAD_EVERY_S = 0.4, 1.0
_REMEMBER_S = 60.0  # someone who reconnects within this time keeps their incidents


class Service:
    def __init__(self, settings: Settings, engine: Engine, database: Database) -> None:
        self.engine, self.events = engine, Events()
        self.people, self.alerts = People(database, engine), AlertLog(database, engine.id)
        self.gallery = self.people.gallery()
        self._reloading = asyncio.Lock()
        self._desk = Desk(
            Batcher(engine, settings.workers), lambda: self.gallery, self._raise_alert, settings.frames_per_second
        )
        self._participants: dict[tuple[str, str], Participant] = {}
        self._gone_at_s: dict[tuple[str, str], float] = {}
        self._most_remembered = settings.max_streams

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._desk.batcher.run())
            tasks.create_task(self._keep_dashboards_told())
            tasks.create_task(self._keep_gallery_fresh())

    async def reload_gallery(self) -> None:
        async with self._reloading:
            self.gallery = await asyncio.to_thread(self.people.gallery, self.gallery)

    async def enrolled_name(self, claims: str) -> str:
        if name_key(claims) not in self.gallery.claims:
            await self.reload_gallery()
        if claim := self.gallery.claims.get(name_key(claims)):
            return claim.name
        raise InputError(f"{clean_name(claims)}: nobody is enrolled under this name. Enrol them first.")

    def join(self, call: str, name: str, claims: str | None) -> Participant:
        participant = self._participants.get((call, name))
        if participant is None or participant.claims != claims:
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

    def calls(self) -> list[CallView]:
        calls: dict[str, list[ParticipantView]] = {}
        for participant in self._participants.values():
            if participant.link is not Link.LEFT:
                calls.setdefault(participant.call, []).append(participant.view())
        return [CallView(call, participants) for call, participants in calls.items()]

    def calls_event(self) -> str:
        return to_json({"type": "calls", "items": self.calls()}).decode()

    async def _raise_alert(self, finding: Finding, alert_id: int | None) -> Alert:
        alert = await asyncio.to_thread(self.alerts.save, finding, alert_id)
        message = to_json({"type": "alert", "alert": alert}).decode()
        for subscription in self.events.subscriptions:
            subscription.add_alert(message)
        return alert

    async def _keep_dashboards_told(self) -> None:
        while True:
            await asyncio.sleep(_TELL_EVERY_S)
            self._forget()
            if self.events.subscriptions:
                message = self.calls_event()
                for subscription in self.events.subscriptions:
                    subscription.set_state(message)

    async def _keep_gallery_fresh(self) -> None:
        """`unmask enroll` writes to the store from another process."""
        while True:
            await asyncio.sleep(_RELOAD_EVERY_S)
            try:
                await self.reload_gallery()
            except SQLAlchemyError:
                log.exception("The enrolled people could not be read.")
