"""Sends the calls, and every change to an alert, to the open dashboards. A slow one holds up no other."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic_core import to_json
from sqlalchemy.exc import SQLAlchemyError

from monitor.alerts.outbox import Outbox
from monitor.alerts.search import Search, find
from monitor.core.tasks import Job
from monitor.pipeline.views import Detail
from monitor.pipeline.worker_registry import WorkerRegistry
from monitor.store.counters import REVISION
from monitor.store.database import Database

_LOOK_EVERY_S, _LOOK_IF_SHARED_EVERY_S, _CALLS_EVERY_S = 1.0, 0.1, 0.4
_MOST_WAITING = 1000


class Subscription:
    """Keeps every alert but only the newest state. Past its bound it ends, and the dashboard reloads from the store."""

    def __init__(self, call: str | None) -> None:
        self.call = call
        """The one call whose participants it wants, if not all."""
        self._alerts: deque[str] = deque()
        self._state: str | None = None
        self._ready = asyncio.Event()
        self._overflowed = False

    def add_alert(self, message: str) -> None:
        self._overflowed |= len(self._alerts) >= _MOST_WAITING
        if not self._overflowed:
            self._alerts.append(message)
        self._ready.set()

    def set_state(self, message: str) -> None:
        self._state = message
        self._ready.set()

    def __aiter__(self) -> "Subscription":
        return self

    async def __anext__(self) -> str:
        while not self._overflowed:
            if self._alerts:
                return self._alerts.popleft()
            if message := self._state:
                self._state = None
                return message
            self._ready.clear()
            await self._ready.wait()
        raise StopAsyncIteration


class Broadcast:
    def __init__(self, database: Database, workers: WorkerRegistry, changed: asyncio.Event, outbox: Outbox) -> None:
        """`changed` is set when this process has changed an alert."""
        self._database, self._workers, self._changed, self._outbox = database, workers, changed, outbox
        self.subscriptions: set[Subscription] = set()
        self.jobs: list[Job] = [(self._send_alerts, None), (self._send_calls, _CALLS_EVERY_S)]
        self._revision = database.counters().get(REVISION, 0)

    @contextmanager
    def subscribe(self, call: str | None = None) -> Iterator[Subscription]:
        self.subscriptions.add(subscription := Subscription(call))
        try:
            yield subscription
        finally:
            self.subscriptions.remove(subscription)

    async def calls_event(self, detail: Detail, call: str | None) -> str:
        calls = await self._workers.calls(detail, call)
        reports = [each.report for each in self._workers.handles.values()]
        load = {"overloaded": any(each.overloaded for each in reports), "eased": any(each.eased for each in reports)}
        health = {"problems": self._workers.problems(), "unstored": self._workers.unstored}
        return to_json({"type": "calls", "items": calls, "totals": self._workers.totals(), **load, **health}).decode()

    async def _send_calls(self) -> None:
        for call in {each.call for each in self.subscriptions}:
            message = await self.calls_event(Detail.FACES, call)
            for subscription in self.subscriptions:
                if subscription.call == call:
                    subscription.set_state(message)

    async def _send_alerts(self) -> None:
        """It reads on from the last revision, and so also finds the alerts of other processes."""
        every_s = _LOOK_IF_SHARED_EVERY_S if self._database.is_shared else _LOOK_EVERY_S
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), every_s)
            self._changed.clear()
            with suppress(SQLAlchemyError):  # the periodic tasks log that the store is away
                await self._pass_on()

    async def _pass_on(self) -> None:
        if (await asyncio.to_thread(self._database.counters)).get(REVISION, 0) == self._revision:
            return
        search = Search(changed_after=self._revision)
        alerts = await asyncio.to_thread(find, self._database, search)
        for alert in alerts:
            message, self._revision = to_json({"type": "alert", "alert": alert}).decode(), alert.revision
            for subscription in self.subscriptions:
                subscription.add_alert(message)
        if alerts:
            self._outbox.wake()
        if len(alerts) == search.limit:
            self._changed.set()
