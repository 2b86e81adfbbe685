"""Hands events to every open dashboard, without letting a slow one hold up the rest."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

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


class Events:
    def __init__(self) -> None:
        self.subscriptions: set[Subscription] = set()

    @contextmanager
    def subscribe(self, call: str | None = None) -> Iterator[Subscription]:
        subscription = Subscription(call)
        self.subscriptions.add(subscription)
        try:
            yield subscription
        finally:
            self.subscriptions.remove(subscription)
