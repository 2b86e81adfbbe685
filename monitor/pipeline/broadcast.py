"""Tells the open dashboards of the calls and of every change to an alert."""

import asyncio
from contextlib import suppress

from pydantic_core import to_json
from sqlalchemy.exc import SQLAlchemyError

from monitor.alerts.events import Events
from monitor.alerts.records import REVISION
from monitor.alerts.search import Search, find
from monitor.pipeline.desk import Desk
from monitor.pipeline.session import Detail
from monitor.pipeline.worker_registry import WorkerRegistry
from monitor.store import postgres
from monitor.store.database import counter

_LOOK_EVERY_S = 1.0


class Broadcast:
    def __init__(self, desk: Desk, board: WorkerRegistry) -> None:
        self.events, self._store, self._news, self._board = Events(), desk.store, desk.herald.news, board
        with desk.store.database.read() as session:
            self._revision = counter(session, REVISION)

    async def calls_event(self, detail: Detail, call: str | None) -> str:
        board = self._board
        calls = await board.calls(detail, call)
        event = {"type": "calls", "items": calls, "totals": board.totals(), "overloaded": board.is_overloaded}
        return to_json(event | {"eased": board.is_eased}).decode()

    async def tell_of_calls(self) -> None:
        for call in {each.call for each in self.events.subscriptions}:
            message = await self.calls_event(Detail.FACES, call)
            for subscription in self.events.subscriptions:
                if subscription.call == call:
                    subscription.set_state(message)

    async def hear_other_nodes(self) -> None:
        if self._store.database.is_shared:
            async for name in postgres.changes(self._store.database.engine):
                if name == REVISION:
                    self._news.set()

    async def tell_of_alerts(self) -> None:
        """It reads on from the last revision, so a wake-up that is lost delays an alert and loses none."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_EVERY_S):
                    await self._news.wait()
            self._news.clear()
            with suppress(SQLAlchemyError):  # the other routines log that the store is away
                await self._pass_on()

    async def _pass_on(self) -> None:
        search = Search(changed_after=self._revision)
        alerts = await asyncio.to_thread(find, self._store.database, search)
        for alert in alerts:
            message, self._revision = to_json({"type": "alert", "alert": alert}).decode(), alert.revision
            for subscription in self.events.subscriptions:
                subscription.add_alert(message)
        if alerts:
            self._store.outbox.wake()
        if len(alerts) == search.limit:
            self._news.set()
