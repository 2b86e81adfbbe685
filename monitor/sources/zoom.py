"""One Zoom meeting over RTMS: who is in it, and the video of one chosen participant."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager

import websockets

from monitor.core.errors import InputError
from monitor.core.settings import Zoom
from monitor.sources.events import CameraOff, EncodedPicture, Joined, Left, Reachability
from monitor.sources.rtms import Happening, Kind, Socket, opened
from monitor.store.pulls import Pull

# Raw video, as JPEG at 720p, of one chosen participant. JPEG needs no key frame after a switch.
_VIDEO = {"content_type": 3, "codec": 5, "resolution": 2, "data_opt": 4, "fps": 5}
_VIDEO_ONLY, _TERMINATED = 2, 4
_MOST_MEDIA_FAILURES = 3


class ZoomStream:
    def __init__(self, signalling: Socket, media_url: str, pull: Pull, app: Zoom) -> None:
        self._signalling, self._media_url, self._pull, self._app = signalling, media_url, pull, app
        self._media: Socket | None = None

    async def participants(self) -> AsyncIterator[Joined | CameraOff | Left]:
        """Until the meeting ends."""
        while True:
            message = await self._signalling.receive()
            if message.msg_type == Kind.STREAM_STATE and message.state == _TERMINATED:
                return
            if message.msg_type != Kind.EVENT or not (event := message.event):
                continue
            if event.event_type == Happening.MEDIA_INTERRUPTED and self._media:
                await self._media.connection.close()
            for user in event.participants:
                origin = f"zoom {user.user_id}"
                if event.event_type == Happening.LEAVE:
                    yield Left(origin)
                elif event.event_type == Happening.VIDEO_OFF:
                    yield CameraOff(origin)
                elif event.event_type in (Happening.JOIN, Happening.VIDEO_ON):
                    yield Joined(origin, user.user_name)

    async def video(self) -> AsyncGenerator[EncodedPicture | Reachability, None]:
        """Zoom asks that a dropped media socket alone be opened again."""
        failures = 0
        wanted = {"media_type": _VIDEO_ONLY, "payload_encryption": False, "media_params": {"video": _VIDEO}}
        while True:
            try:
                async with opened(self._media_url, self._pull, self._app, Kind.MEDIA_HANDSHAKE, **wanted) as (media, _):
                    await self._signalling.send(Kind.READY, rtms_stream_id=self._pull.spec.participant)
                    self._media, failures = media, 0
                    yield Reachability(True)
                    while True:
                        if video := (await media.receive()).content:
                            yield EncodedPicture(f"zoom {video.user_id}", video.user_name, "mjpeg", video.data)
            except (OSError, websockets.WebSocketException):
                if (failures := failures + 1) > _MOST_MEDIA_FAILURES:
                    raise
            self._media = None
            yield Reachability(False)
            await asyncio.sleep(failures)

    async def choose(self, origin: str) -> None:
        user_id, stamp_ms = int(origin.split()[1]), time.time_ns() // 10**6
        await self._signalling.send(Kind.SUBSCRIBE_TO_VIDEO, user_id=user_id, subscribe=True, timestamp=stamp_ms)


@asynccontextmanager
async def connect(pull: Pull, app: Zoom | None) -> AsyncIterator[ZoomStream]:
    if app is None:
        raise InputError("The [zoom] settings are missing.")
    async with opened(pull.url, pull, app, Kind.SIGNALLING_HANDSHAKE, buffer_data=False) as (signalling, answer):
        urls = answer.media_server.server_urls if answer.media_server else {}
        wanted = [{"event_type": each, "subscribe": True} for each in Happening if each != Happening.MEDIA_INTERRUPTED]
        await signalling.send(Kind.SUBSCRIBE_TO_EVENTS, events=wanted)
        yield ZoomStream(signalling, urls.get("video") or urls.get("all", ""), pull, app)
