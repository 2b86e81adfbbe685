"""Gives each participant of a Zoom meeting a turn at its one video stream."""

import asyncio
import time
from contextlib import aclosing, suppress

from monitor.core.errors import InputError
from monitor.core.settings import Zoom
from monitor.core.streams import ConnectionState
from monitor.core.verdicts import Verdict
from monitor.pipeline.meeting import Meeting
from monitor.pipeline.round_robin import RoundRobin, Turn
from monitor.pipeline.views import Detail
from monitor.sources.events import CameraOff, EncodedPicture, Joined, Left
from monitor.sources.zoom import ZoomStream, connect
from monitor.store.pulls import Pull

_ASKED_LASTS_S = 5.0


class ZoomMeeting:
    def __init__(self, meeting: Meeting) -> None:
        self.state, self.has_ended = ConnectionState.CONNECTING, False
        self._meeting, self._turns = meeting, RoundRobin()
        self._shown: str | None = None

    async def follow(self, pull: Pull, app: Zoom | None) -> None:
        """Until the signalling socket ends."""
        try:
            async with connect(pull, app) as stream, asyncio.TaskGroup() as tasks:
                video = tasks.create_task(self._follow_video(stream))
                async for event in stream.participants():
                    self._handle(event)
                self.has_ended = True
                video.cancel()
        finally:
            self._lose_video()

    def _handle(self, event: Joined | CameraOff | Left) -> None:
        with suppress(InputError):
            self._meeting.handle(event)
            if not isinstance(event, Joined):
                self._turns.remove(event.origin)
                return
            # A camera that was on before we came may never be announced, so everyone gets a first turn.
            self._turns.add(event.origin)
            if event.origin != self._shown:
                self._meeting.pause(event.origin, ConnectionState.WAITING)

    async def _follow_video(self, stream: ZoomStream) -> None:
        rotating = None
        async with asyncio.TaskGroup() as tasks, aclosing(stream.video()) as events:
            async for event in events:
                if isinstance(event, EncodedPicture):
                    if event.origin == self._shown and event.origin in self._turns.shown_at_s:
                        self._meeting.handle(event)
                elif event.is_reachable:
                    self.state, rotating = ConnectionState.LIVE, tasks.create_task(self._rotate(stream))
                else:
                    if rotating:
                        rotating.cancel()
                    self._lose_video()

    def _lose_video(self) -> None:
        self.state, self._shown = ConnectionState.LOST, None
        for origin in self._turns.shown_at_s:
            self._meeting.pause(origin, ConnectionState.LOST)

    async def _rotate(self, stream: ZoomStream) -> None:
        turns, meeting = self._turns, self._meeting
        for origin in turns.shown_at_s:
            meeting.pause(origin, ConnectionState.WAITING)
        while True:
            chosen = turns.next({each: meeting.participant(each).asked_at_s for each in turns.shown_at_s})
            if chosen is None:
                self._shown = None
                await asyncio.sleep(0.2)
                continue
            shown = meeting.participant(self._shown) if self._shown in turns.shown_at_s else None
            is_live = shown is not None and shown.shown_state is ConnectionState.LIVE
            if chosen != self._shown or not is_live:
                if self._shown and is_live:
                    meeting.pause(self._shown, ConnectionState.WAITING)
                self._shown = chosen
                await stream.choose(chosen)
            await self._take_turn(chosen)

    async def _take_turn(self, origin: str) -> None:
        participant, started_s = self._meeting.participant(origin), time.monotonic()
        while True:
            await asyncio.sleep(0.2)
            if origin not in self._turns.shown_at_s:
                return
            now_s, (view,) = time.monotonic(), participant.views(Detail.VERDICTS)
            is_asked_about = now_s - participant.asked_at_s < _ASKED_LASTS_S
            has_video, is_decided = view.link is ConnectionState.LIVE, view.verdict is not Verdict.UNDECIDED
            is_challenged = any(each.is_running for each in participant.challenges.values())
            turn = Turn(now_s - started_s, has_video, is_decided, is_asked_about, is_challenged)
            if turn.is_over:
                self._turns.shown_at_s[origin] = now_s
                if not turn.has_video and view.link is not ConnectionState.REFUSED:
                    self._meeting.pause(origin, ConnectionState.STALLED)
                return

    def close(self) -> None:
        self._meeting.close(ConnectionState.LEFT)
