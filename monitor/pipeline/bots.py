"""The sockets of meeting bots, as their worker sees them."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

from monitor.core.errors import InputError
from monitor.core.streams import ConnectionState
from monitor.core.tasks import StreamTasks
from monitor.pipeline.meeting import Meeting
from monitor.pipeline.session_registry import SessionRegistry
from monitor.sources.attendee import AttendeeCall
from monitor.sources.recall import recall_events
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
        self.meeting, self.attendee = meeting, AttendeeCall()
        self.received_s: dict[BotSocket, float] = {}
        self.has_warned = False


class Bots:
    def __init__(self, sessions: SessionRegistry, attendees: Attendees, tasks: StreamTasks) -> None:
        self._sessions, self._attendees, self._tasks = sessions, attendees, tasks
        self._calls: dict[str, _Call] = {}

    def receive(self, socket: BotSocket, message: str | bytes | None) -> None:
        if socket.call not in self._calls:
            self._sessions.check_room((socket.call, ""))
            self._calls[socket.call] = _Call(Meeting(self._sessions, socket.call, self._tasks))
        call = self._calls[socket.call]
        call.received_s[socket] = time.monotonic()
        try:
            parse = recall_events if socket.platform == "recall" else call.attendee.video_events
            for event in parse(message) if message else ():
                call.meeting.handle(event)
        except (ValidationError, InputError) as error:
            if not call.has_warned:
                cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
                log.warning("The bot of %r sent a message that is skipped, as any more will be: %s", socket.call, cause)
            call.has_warned = True

    def close(self, socket: BotSocket, *, has_left: bool) -> None:
        if (call := self._calls.get(socket.call)) and call.received_s.pop(socket, None) and not call.received_s:
            self._calls.pop(socket.call).meeting.close(ConnectionState.LEFT if has_left else ConnectionState.LOST)

    async def poll(self) -> None:
        """Applies Attendee's webhooks, and closes silent sockets: an API node that dies cannot close its own."""
        for call in list(self._calls.values()):
            for socket, received_s in list(call.received_s.items()):
                if time.monotonic() - received_s > 4 * KEEP_ALIVE_S:
                    self.close(socket, has_left=False)
        names = {each.call for call in self._calls.values() for each in call.received_s if each.platform == "attendee"}
        for row in await asyncio.to_thread(self._attendees.of, names) if names else []:
            with suppress(KeyError, InputError):
                for event in self._calls[row.call].attendee.webhook_events(row):
                    self._calls[row.call].meeting.handle(event)
