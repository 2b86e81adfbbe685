"""The video of one WebRTC connection, whichever side offered it."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from functools import cached_property

import av
from aiortc import RTCPeerConnection, RTCRtpReceiver
from aiortc.exceptions import InternalError, InvalidAccessError, InvalidStateError, OperationError
from aiortc.mediastreams import MediaStreamError

from monitor.sources import rtc_internals
from monitor.sources.events import MOST_PIXELS, Reachability, VideoEvent

log = logging.getLogger(__name__)
SDP_ERRORS = (ValueError, AssertionError, InternalError, InvalidAccessError, InvalidStateError, OperationError)
LOST_AFTER_S = 3.5
_CHECK_EVERY_S = 0.25
_MOST_BACKLOG_FRAMES = 30


class RtcVideo:
    def __init__(self, peer: RTCPeerConnection, give_up_after_s: float) -> None:
        self.peer, self._give_up_after_s, self._is_stopped = peer, give_up_after_s, False
        self._waiting: asyncio.Timeout | None = None
        self.trickled = 0
        """The ICE candidates that came after the offer."""

    @cached_property
    def _receiver(self) -> RTCRtpReceiver:
        return next(each.receiver for each in self.peer.getTransceivers() if each.kind == "video")

    def stop(self) -> None:
        """`events` yields nothing more, and closes the connection at once."""
        self._is_stopped = True
        if self._waiting and not self._waiting.expired():
            self._waiting.reschedule(0)

    async def events(self) -> AsyncGenerator[VideoEvent, None]:
        """Until the connection ends. aiortc queues decoded frames without limit, so keep reading."""
        packets = 0
        packet_s = checked_s = time.monotonic()
        try:
            while not self._is_stopped and self.peer.connectionState not in ("failed", "closed"):
                if picture := await self._picture(checked_s + _CHECK_EVERY_S - time.monotonic()):
                    if picture.width * picture.height > MOST_PIXELS:
                        log.warning("A WebRTC sender's pictures are larger than 4K, and it is cut off.")
                        return
                    yield picture
                if time.monotonic() - checked_s < _CHECK_EVERY_S:
                    continue
                if rtc_internals.backlog(self._receiver) > _MOST_BACKLOG_FRAMES:
                    rtc_internals.drop_backlog(self._receiver)
                # ICE takes half a minute to notice a vanished sender. Even with its camera off, one sends reports.
                stats, checked_s = (await self._receiver.getStats()).values(), time.monotonic()
                if (count := sum(each.packetsReceived for each in stats if each.type == "transport")) > packets:
                    packet_s, packets = checked_s, count
                if self._is_stopped or checked_s - packet_s >= self._give_up_after_s:
                    return
                # Until a first packet nothing is lost: the sender is still connecting, perhaps through a firewall.
                if packets and (packet_s == checked_s or checked_s - packet_s > LOST_AFTER_S):
                    yield Reachability(packet_s == checked_s)
        except MediaStreamError:
            return
        finally:
            rtc_internals.drop_backlog(self._receiver)  # closing waits for the decoder, on the event loop
            await self.peer.close()

    async def _picture(self, within_s: float) -> av.VideoFrame | None:
        try:
            async with asyncio.timeout(within_s) as self._waiting:
                picture = await self._receiver.track.recv()
        except TimeoutError:
            return None
        finally:
            self._waiting = None
        return picture if isinstance(picture, av.VideoFrame) and not self._is_stopped else None


class AbsentVideo(RtcVideo):
    """Of a sender that offers only sound. That may pause, so only ICE tells that the sender is there."""

    async def events(self) -> AsyncGenerator[VideoEvent, None]:
        give_up_at_s = time.monotonic() + self._give_up_after_s
        try:
            while not self._is_stopped and self.peer.connectionState not in ("failed", "closed"):
                if self.peer.connectionState == "connected":
                    yield Reachability(is_reachable=True, is_camera_off=True)
                elif time.monotonic() >= give_up_at_s:
                    return
                await asyncio.sleep(_CHECK_EVERY_S)
        finally:
            await self.peer.close()
