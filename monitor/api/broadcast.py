"""Sends the calls, and every change to an alert, to the open dashboards."""

import asyncio
from contextlib import suppress

from pydantic_core import to_json
from sqlalchemy.exc import SQLAlchemyError

from monitor.alerts.outbox import Outbox
from monitor.alerts.records import REVISION
from monitor.alerts.search import Search, find
from monitor.api.events import Events
from monitor.core.jobs import Job
from monitor.pipeline.views import Detail
from monitor.pipeline.worker_registry import WorkerRegistry
from monitor.store import postgres
from monitor.store.database import Database, counter

_LOOK_EVERY_S, _CALLS_EVERY_S = 1.0, 0.4


class Broadcast:
    def __init__(self, database: Database, workers: WorkerRegistry, changed: asyncio.Event, outbox: Outbox) -> None:
        """`changed` is set when this process has changed an alert."""
        self.events, self._database, self._workers, self._changed, self._outbox = (
            Events(),
            database,
            workers,
            changed,
            outbox,
        )
        self.jobs: list[Job] = [(self._send_alerts, None), (self._listen, None), (self._send_calls, _CALLS_EVERY_S)]
        with database.read() as session:
            self._revision = counter(session, REVISION)

    async def calls_event(self, detail: Detail, call: str | None) -> str:
        workers = self._workers
        calls = await workers.calls(detail, call)
        event = {"type": "calls", "items": calls, "totals": workers.totals(), "overloaded": workers.is_overloaded}
        return to_json(event | {"eased": workers.is_eased}).decode()

    async def _send_calls(self) -> None:
        for call in {each.call for each in self.events.subscriptions}:
            message = await self.calls_event(Detail.FACES, call)
            for subscription in self.events.subscriptions:
                if subscription.call == call:
                    subscription.set_state(message)

    async def _listen(self) -> None:
        """For the alerts of other nodes."""
        if self._database.is_shared:
            async for name in postgres.changes(self._database.engine):
                if name == REVISION:
                    self._changed.set()

    async def _send_alerts(self) -> None:
        """It reads on from the last revision, so a wake-up that is lost delays an alert and loses none."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_EVERY_S):
                    await self._changed.wait()
            self._changed.clear()
            with suppress(SQLAlchemyError):  # the periodic tasks log that the store is away
                await self._pass_on()

    async def _pass_on(self) -> None:
        search = Search(changed_after=self._revision)
        alerts = await asyncio.to_thread(find, self._database, search)
        for alert in alerts:
            message, self._revision = to_json({"type": "alert", "alert": alert}).decode(), alert.revision
            for subscription in self.events.subscriptions:
                subscription.add_alert(message)
        if alerts:
            self._outbox.wake()
        if len(alerts) == search.limit:
            self._changed.set()
