"""Gives each participant of a Zoom meeting a turn at one of its few video channels."""

import asyncio
import math
import time
from contextlib import aclosing, suppress

from monitor.core.errors import InputError
from monitor.core.settings import Zoom
from monitor.core.streams import ConnectionState
from monitor.core.verdicts import Verdict
from monitor.pipeline.meeting import Meeting
from monitor.pipeline.round_robin import RoundRobin, Turn
from monitor.pipeline.views import Detail
from monitor.sources.events import EncodedPicture, Joined
from monitor.sources.rtms import Stopped
from monitor.sources.zoom import Channel, Paused, Refused, Signal, ZoomStream, connect
from monitor.store.pulls import Pull

_ASKED_LASTS_S, _APPROVAL_S, _STALLED_AFTER_S = 5.0, 90.0, 5.0
_PAUSED = "Someone in the meeting has paused the stream, so nobody is checked."
_NOBODY = "Zoom has named no participant yet. Someone is listed once they join, speak or turn their camera on."


class ZoomMeeting:
    def __init__(self, meeting: Meeting) -> None:
        self.stopped: Stopped | None = None
        """How Zoom ended the last connection, if it did."""
        self._meeting, self._turns = meeting, RoundRobin()
        self._channels: list[Channel] = []
        self._refusals: dict[str | None, str] = {}
        self._picture_s, self._is_paused, self._has_met = -math.inf, False, False

    @property
    def shown_state(self) -> ConnectionState:
        if not any(each.media for each in self._channels):
            return ConnectionState.CONNECTING
        is_live = time.monotonic() - self._picture_s < _STALLED_AFTER_S
        return ConnectionState.LIVE if is_live else ConnectionState.STALLED

    @property
    def problem(self) -> str | None:
        """Why somebody goes unchecked although the connection holds."""
        if self._is_paused and self.shown_state is not ConnectionState.LIVE:  # another user's session may go on
            return _PAUSED
        return next(iter(self._refusals.values()), None if self._has_met else _NOBODY)

    async def follow(self, pull: Pull, app: Zoom | None) -> None:
        """Until the signalling socket ends."""
        self.stopped, self._is_paused, self._refusals = None, False, {}
        try:
            async with connect(pull, app) as stream, asyncio.TaskGroup() as tasks:
                self._channels = stream.channels
                video = tasks.create_task(self._follow_further_channel(stream))
                async for signal in stream.signals():
                    self._handle(signal)
                video.cancel()
        finally:
            self._channels = []
            self._pause_unshown(ConnectionState.LOST)

    def _handle(self, signal: Signal) -> None:
        match signal:
            case Stopped():
                self.stopped = signal
            case Paused(is_paused):
                self._is_paused = is_paused
            case Refused(None, status):
                self._refusals[None] = f"Zoom refused a request ({status})."
            case Refused(origin, status):
                if origin in self._shown and origin in self._turns.shown_at_s:
                    name = self._meeting.participant(origin).name
                    self._refusals[origin] = f"Zoom refused the video of {name} ({status})."
            case Joined(origin):
                with suppress(InputError):
                    self._meeting.handle(signal)
                    # A camera that was on before we came may never be announced, so everyone gets a first turn.
                    self._turns.add(origin)
                    self._has_met = True
                    if origin not in self._shown:
                        self._meeting.pause(origin, ConnectionState.WAITING)
            case _:
                self._meeting.handle(signal)
                self._turns.remove(signal.origin)
                self._refusals.pop(signal.origin, None)

    @property
    def _shown(self) -> set[str]:
        return {each.origin for each in self._channels if each.origin}

    def _pause_unshown(self, state: ConnectionState) -> None:
        for origin in self._turns.shown_at_s.keys() - self._shown:
            self._meeting.pause(origin, state)

    async def _follow_further_channel(self, stream: ZoomStream) -> None:
        """Each channel opens the next once it works, so that the first finds out whether Zoom gives several."""
        if not (channel := stream.add_channel()):
            return
        rotating = None
        async with asyncio.TaskGroup() as tasks, aclosing(stream.video(channel)) as events:
            async for event in events:
                if isinstance(event, EncodedPicture):
                    self._receive(channel, event)
                elif event.is_reachable:
                    self._pause_unshown(ConnectionState.WAITING)
                    rotating = tasks.create_task(self._rotate(stream, channel))
                    tasks.create_task(self._follow_further_channel(stream))
                elif rotating:
                    rotating.cancel()
                    rotating = channel.origin = None
                    has_others = any(each.media for each in self._channels)
                    self._pause_unshown(ConnectionState.WAITING if has_others else ConnectionState.LOST)

    def _receive(self, channel: Channel, picture: EncodedPicture) -> None:
        if picture.origin == channel.origin and picture.origin in self._turns.shown_at_s:
            self._picture_s = time.monotonic()
            for refused in (picture.origin, None):
                self._refusals.pop(refused, None)
            self._meeting.handle(picture)

    async def _rotate(self, stream: ZoomStream, channel: Channel) -> None:
        turns, meeting = self._turns, self._meeting
        while True:
            before, taken = channel.origin, self._shown - {channel.origin}
            chosen = turns.next({each: meeting.participant(each).asked_at_s for each in turns.shown_at_s}, taken)
            if chosen is None:
                await asyncio.sleep(0.2)
                continue
            is_live = before in turns.shown_at_s and meeting.participant(before).shown_state is ConnectionState.LIVE
            if chosen != before or not is_live:
                if before and is_live:
                    meeting.pause(before, ConnectionState.WAITING)
                await stream.choose(channel, chosen)
            await self._take_turn(chosen)

    async def _take_turn(self, origin: str) -> None:
        started_s = time.monotonic()
        while True:
            await asyncio.sleep(0.2)
            if origin not in self._turns.shown_at_s:
                return
            participant = self._meeting.participant(origin)
            now_s, (view,) = time.monotonic(), participant.views(Detail.VERDICTS)
            is_asked_about = now_s - participant.asked_at_s < _ASKED_LASTS_S
            has_video, is_decided = view.link is ConnectionState.LIVE, view.verdict is not Verdict.UNDECIDED
            # An approval also needs video before its first prompt and after its last. It asks until it has its answer.
            is_challenged = any(
                each.is_running or (is_asked_about and not each.failure and now_s - each.asked_s < _APPROVAL_S)
                for each in participant.challenges.values()
            )
            turn = Turn(now_s - started_s, has_video, is_decided, is_asked_about, is_challenged)
            if turn.is_over:
                self._turns.shown_at_s[origin] = now_s
                if not turn.has_video and view.link is not ConnectionState.REFUSED:
                    self._meeting.pause(origin, ConnectionState.STALLED)
                return

    def close(self) -> None:
        self._meeting.close(ConnectionState.LEFT)
