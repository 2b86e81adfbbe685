"""One Zoom meeting over RTMS: who is in it, and a few channels that each carry one chosen participant's video."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TypeAlias

import websockets

from monitor.core.errors import InputError
from monitor.core.settings import Zoom
from monitor.sources.events import CameraOff, EncodedPicture, Joined, Left, Reachability
from monitor.sources.rtms import DuplicateError, Event, EventCode, Kind, RefusedError, Socket, Stopped, User, opened
from monitor.store.pulls import Pull

# Raw video, as JPEG at 720p. JPEG needs no key frame after a switch.
_VIDEO = {"content_type": 3, "codec": 5, "resolution": 2, "fps": 5}
_VIDEO_ONLY, _ONE_CHANNEL, _MANY_CHANNELS = 2, 4, 6
_ACTIVE, _TERMINATED = (Kind.STREAM_STATE, 1), (Kind.STREAM_STATE, 4)
_PAUSED = (Kind.STREAM_STATE, 5), (Kind.SESSION_STATE, 3)
_RESUMED = (Kind.STREAM_STATE, 6), (Kind.SESSION_STATE, 4)
_MOST_MEDIA_FAILURES = 3


@dataclass(frozen=True)
class Paused:
    is_paused: bool


@dataclass(frozen=True)
class Refused:
    """A request: for one participant's video, or with no `origin` for something else."""

    origin: str | None
    status: str


Signal: TypeAlias = Joined | CameraOff | Left | Paused | Refused | Stopped


@dataclass(eq=False)
class Channel:
    """One media socket, through any number of connections."""

    media: Socket | None = None
    connection_id: str | None = None
    origin: str | None = None
    """Whose video it is subscribed to."""


@dataclass
class ZoomStream:
    _signalling: Socket
    _media_url: str
    _pull: Pull
    _app: Zoom
    channels: list[Channel] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self._most_channels = self._app.video_streams
        self._known: set[str] = set()

    def add_channel(self) -> Channel | None:
        """While Zoom may give another."""
        if len(self.channels) >= self._most_channels:
            return None
        self.channels.append(channel := Channel())
        return channel

    async def signals(self) -> AsyncIterator[Signal]:
        """Until Zoom ends the stream."""
        while True:
            message = await self._signalling.receive()
            state = message.msg_type, message.state
            if state == _TERMINATED:
                yield Stopped(message.reason if isinstance(message.reason, int) else 0)
                return
            if state == _ACTIVE:
                await self._subscribe_to_events()
            elif state in _PAUSED or state in _RESUMED:
                yield Paused(state in _PAUSED)
            elif message.msg_type in (Kind.VIDEO_SUBSCRIPTION, Kind.REQUEST_ERROR) and message.status_code:
                yield Refused(User(user_id=message.user_id).origin if message.user_id else None, message.status)
            elif message.event and message.event.event_code == EventCode.MEDIA_INTERRUPTED:
                for channel in self.channels:
                    if channel.media and message.event.connection_id in (None, channel.connection_id):
                        await channel.media.connection.close()
            elif message.event:
                for each in self._participants(message.event):
                    yield each

    def _participants(self, event: Event) -> Iterator[Joined | CameraOff | Left]:
        """Zoom does not promise to announce those who were there before us, so any mention of someone counts."""
        for user in event.users:
            is_new = user.origin not in self._known
            self._known.add(user.origin)
            if event.event_code == EventCode.LEAVE:
                yield Left(user.origin)
                continue
            if is_new or event.event_code in (EventCode.JOIN, EventCode.VIDEO_ON):
                yield Joined(user.origin, user.user_name)
            if event.event_code == EventCode.VIDEO_OFF:
                yield CameraOff(user.origin)

    async def _subscribe_to_events(self) -> None:
        wanted = [{"event_code": each, "subscribe": True} for each in EventCode if each >= EventCode.SPEAKER]
        await self._signalling.send(Kind.SUBSCRIBE_TO_EVENTS, events=wanted)

    async def video(self, channel: Channel) -> AsyncGenerator[EncodedPicture | Reachability, None]:
        """Zoom asks that a dropped media socket alone be opened again. It ends if Zoom gives no further channel."""
        failures = 0
        while True:
            video = _VIDEO | {"data_opt": _MANY_CHANNELS if self._most_channels > 1 else _ONE_CHANNEL}
            wanted = {"media_type": _VIDEO_ONLY, "payload_encryption": False, "media_params": {"video": video}}
            try:
                async with opened(self._media_url, self._pull, self._app, Kind.MEDIA_HANDSHAKE, **wanted) as opening:
                    media, answer = opening
                    channel.media, channel.connection_id, failures = media, answer.connection_id, 0
                    await self._signalling.send(Kind.READY, rtms_stream_id=self._pull.spec.participant)
                    # Now as well as when the stream turns active, which one that is active already does not do.
                    await self._subscribe_to_events()
                    yield Reachability(True)
                    while True:
                        if picture := (await media.receive()).content:
                            yield EncodedPicture(picture.origin, picture.user_name, "mjpeg", picture.data)
            except (OSError, websockets.WebSocketException, DuplicateError, RefusedError) as error:
                failures += 1
                if isinstance(error, RefusedError) and len(self.channels) == 1 < self._most_channels:
                    self._most_channels = 1  # Zoom gives several only to accounts that have asked for that
                    continue
                if failures > _MOST_MEDIA_FAILURES:
                    if channel is self.channels[0]:
                        raise
                    return
            channel.media = None
            yield Reachability(False)
            await asyncio.sleep(failures)

    async def choose(self, channel: Channel, origin: str) -> None:
        before, channel.origin = channel.origin, origin
        if before and self._most_channels > 1:  # with one channel, a subscription replaces the last
            await self._subscribe(channel, before, subscribe=False)
        await self._subscribe(channel, origin, subscribe=True)

    async def _subscribe(self, channel: Channel, origin: str, *, subscribe: bool) -> None:
        wanted = {"user_id": int(origin.split()[1]), "subscribe": subscribe, "timestamp": time.time_ns() // 10**6}
        where = {"connection_id": channel.connection_id} if self._most_channels > 1 else {}
        await self._signalling.send(Kind.SUBSCRIBE_TO_VIDEO, **wanted, **where)


@asynccontextmanager
async def connect(pull: Pull, app: Zoom | None) -> AsyncIterator[ZoomStream]:
    if app is None:
        raise InputError("The [zoom] settings are missing.")
    async with opened(pull.url, pull, app, Kind.SIGNALLING_HANDSHAKE, buffer_data=False) as (signalling, answer):
        urls = answer.media_server.server_urls if answer.media_server else {}
        if not (url := urls if isinstance(urls, str) else urls.get("video") or urls.get("all")):
            raise InputError("Zoom offers no video. Give the app the scope meeting:read:meeting_video.")
        yield ZoomStream(signalling, url, pull, app)
