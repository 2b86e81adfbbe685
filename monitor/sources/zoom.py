"""Follows one Zoom meeting over RTMS, and gives each participant a turn at its one video stream."""

import asyncio
import time
from contextlib import suppress

import websockets

from monitor.core.errors import InputError
from monitor.core.settings import Zoom
from monitor.core.verdicts import Verdict
from monitor.pipeline.session import Detail
from monitor.pipeline.session_registry import SessionRegistry
from monitor.pipeline.views import Link
from monitor.sources.meeting import Meeting
from monitor.sources.round_robin import RoundRobin, Turn
from monitor.sources.rtms import Happening, Kind, Message, Socket, opened
from monitor.store.pulls import Pull

# Raw video, as JPEG at 720p, of one chosen participant. JPEG needs no key frame after a switch.
_VIDEO = {"content_type": 3, "codec": 5, "resolution": 2, "data_opt": 4, "fps": 5}
_VIDEO_ONLY, _TERMINATED = 2, 4
_MOST_MEDIA_FAILURES = 3
_ASKED_LASTS_S = 5.0


class ZoomMeeting:
    def __init__(self, floor: SessionRegistry, call: str, tasks: asyncio.TaskGroup) -> None:
        self.link, self.has_ended = Link.CONNECTING, False
        self._meeting, self._rota = Meeting(floor, call, tasks), RoundRobin()
        self._shown: str | None = None
        self._media: Socket | None = None

    async def follow(self, pull: Pull, app: Zoom | None) -> None:
        """Until the signalling socket ends."""
        if app is None:
            raise InputError("The [zoom] settings are missing.")
        try:
            async with (
                opened(pull.url, pull, app, Kind.SIGNALLING_HANDSHAKE, buffer_data=False) as (signalling, answer),
                asyncio.TaskGroup() as tasks,
            ):
                urls = answer.media_server.server_urls if answer.media_server else {}
                events = [
                    {"event_type": each, "subscribe": True}
                    for each in Happening
                    if each is not Happening.MEDIA_INTERRUPTED
                ]
                await signalling.send(Kind.SUBSCRIBE_TO_EVENTS, events=events)
                media = tasks.create_task(
                    self._keep_media(urls.get("video") or urls.get("all", ""), pull, app, signalling)
                )
                while not self.has_ended:
                    await self._hear(await signalling.receive())
                media.cancel()
        finally:
            self._lose_video()

    async def _hear(self, message: Message) -> None:
        self.has_ended = message.msg_type == Kind.STREAM_STATE and message.state == _TERMINATED
        if message.msg_type != Kind.EVENT or not (event := message.event):
            return
        if event.event_type == Happening.MEDIA_INTERRUPTED and self._media:
            await self._media.connection.close()
        for user in event.participants:
            origin = f"zoom {user.user_id}"
            if event.event_type == Happening.LEAVE:
                self._rota.remove(origin)
                self._meeting.leave(origin)
            elif event.event_type == Happening.VIDEO_OFF:
                self._rota.remove(origin)
                self._meeting.pause(origin, Link.STALLED)
            elif event.event_type in (Happening.JOIN, Happening.VIDEO_ON):
                # A camera that was on before we came may never be announced, so everyone gets a first turn.
                with suppress(InputError):
                    self._meeting.participant(origin, user.user_name)
                    self._rota.add(origin)
                    if origin != self._shown:
                        self._meeting.pause(origin, Link.WAITING)

    async def _keep_media(self, url: str, pull: Pull, app: Zoom, signalling: Socket) -> None:
        """Zoom asks that a dropped media socket alone be opened again."""
        failures = 0
        while True:
            try:
                wanted = {"media_type": _VIDEO_ONLY, "payload_encryption": False, "media_params": {"video": _VIDEO}}
                async with (
                    opened(url, pull, app, Kind.MEDIA_HANDSHAKE, **wanted) as (media, _),
                    asyncio.TaskGroup() as tasks,
                ):
                    await signalling.send(Kind.READY, rtms_stream_id=pull.place.participant)
                    self.link, self._media, failures = Link.LIVE, media, 0
                    tasks.create_task(self._rotate(signalling))
                    while True:
                        video = (await media.receive()).content
                        if (
                            video
                            and (origin := f"zoom {video.user_id}") == self._shown
                            and origin in self._rota.shown_at_s
                        ):
                            self._meeting.show(origin, video.user_name, "mjpeg", video.data)
            except* (OSError, websockets.WebSocketException) as errors:
                if (failures := failures + 1) > _MOST_MEDIA_FAILURES:
                    raise errors.exceptions[0] from None
            self._lose_video()
            await asyncio.sleep(failures)

    def _lose_video(self) -> None:
        self.link, self._shown, self._media = Link.LOST, None, None
        for origin in self._rota.shown_at_s:
            self._meeting.pause(origin, Link.LOST)

    async def _rotate(self, signalling: Socket) -> None:
        rota, meeting = self._rota, self._meeting
        for origin in rota.shown_at_s:
            meeting.pause(origin, Link.WAITING)
        while True:
            chosen = rota.next({each: meeting.participant(each).asked_at_s for each in rota.shown_at_s})
            if chosen is None:
                self._shown = None
                await asyncio.sleep(0.2)
                continue
            if chosen != self._shown or meeting.participant(chosen).shown_link is not Link.LIVE:
                if self._shown in rota.shown_at_s and meeting.participant(self._shown).shown_link is Link.LIVE:
                    meeting.pause(self._shown, Link.WAITING)
                self._shown, user_id = chosen, int(chosen.split()[1])
                await signalling.send(
                    Kind.SUBSCRIBE_TO_VIDEO, user_id=user_id, subscribe=True, timestamp=time.time_ns() // 10**6
                )
            await self._take_turn(chosen)

    async def _take_turn(self, origin: str) -> None:
        participant, started_s = self._meeting.participant(origin), time.monotonic()
        while True:
            await asyncio.sleep(0.2)
            if origin not in self._rota.shown_at_s:
                return
            now_s, (view,) = time.monotonic(), participant.views(Detail.VERDICTS)
            is_asked_about = now_s - participant.asked_at_s < _ASKED_LASTS_S
            turn = Turn(
                now_s - started_s, view.link is Link.LIVE, view.verdict is not Verdict.UNDECIDED, is_asked_about
            )
            if turn.is_over:
                self._rota.shown_at_s[origin] = now_s
                if not turn.has_video and view.link is not Link.REFUSED:
                    self._meeting.pause(origin, Link.STALLED)
                return

    def close(self) -> None:
        self._meeting.close(Link.LEFT)
