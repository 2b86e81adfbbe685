"""The sockets of meeting bots, as their worker sees them."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

from monitor.core.errors import InputError
from monitor.pipeline.session_registry import SessionRegistry
from monitor.pipeline.views import Link
from monitor.sources.attendee import AttendeeCall
from monitor.sources.meeting import Meeting
from monitor.sources.recall import hear_recall
from monitor.store.attendees import Attendees

log = logging.getLogger(__name__)
Platform = Literal["attendee", "recall"]
KEEP_ALIVE_S = 3.0


@dataclass(frozen=True)
class BotSocket:
    id: str
    platform: Platform
    call: str


class _Call:
    """A bot that reconnects may open its new socket before the old one is seen to be dead."""

    def __init__(self, meeting: Meeting) -> None:
        self.meeting, self.attendee = meeting, AttendeeCall(meeting)
        self.heard_s: dict[BotSocket, float] = {}
        self.has_warned = False


class Bots:
    def __init__(self, floor: SessionRegistry, attendees: Attendees, tasks: asyncio.TaskGroup) -> None:
        self._floor, self._attendees, self._tasks = floor, attendees, tasks
        self._calls: dict[str, _Call] = {}

    def hear(self, socket: BotSocket, message: str | bytes | None) -> None:
        if socket.call not in self._calls:
            self._floor.check_room((socket.call, ""))
            self._calls[socket.call] = _Call(Meeting(self._floor, socket.call, self._tasks))
        call = self._calls[socket.call]
        call.heard_s[socket] = time.monotonic()
        try:
            if message and socket.platform == "recall":
                hear_recall(message, call.meeting)
            elif message:
                call.attendee.hear(message)
        except (ValidationError, InputError) as error:
            if not call.has_warned:
                cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
                log.warning("The bot of %r sent a message that is skipped, as any more will be: %s", socket.call, cause)
            call.has_warned = True

    def lose(self, socket: BotSocket, *, has_left: bool) -> None:
        if (call := self._calls.get(socket.call)) and call.heard_s.pop(socket, None) and not call.heard_s:
            self._calls.pop(socket.call).meeting.close(Link.LEFT if has_left else Link.LOST)

    async def tend(self) -> None:
        """An API node that dies cannot say that its sockets have closed."""
        for call in list(self._calls.values()):
            for socket, heard_s in list(call.heard_s.items()):
                if time.monotonic() - heard_s > 4 * KEEP_ALIVE_S:
                    self.lose(socket, has_left=False)
        names = [
            name for name, call in self._calls.items() if any(each.platform == "attendee" for each in call.heard_s)
        ]
        for row in await asyncio.to_thread(self._attendees.of, names) if names else []:
            with suppress(KeyError, InputError):
                self._calls[row.call].attendee.learn(row)

    def close(self) -> None:
        while self._calls:
            self._calls.popitem()[1].meeting.close(Link.LEFT)
