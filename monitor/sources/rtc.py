"""The video of one WebRTC connection, whichever side offered it."""

import asyncio
import logging
import time
from contextlib import suppress

import av
from aiortc import RTCPeerConnection, RTCRtpReceiver
from aiortc.exceptions import InternalError, InvalidAccessError, InvalidStateError, OperationError
from aiortc.mediastreams import MediaStreamError

from monitor.pipeline.session import MOST_PIXELS, StreamSession
from monitor.pipeline.views import Link
from monitor.sources import rtc_internals

log = logging.getLogger(__name__)
SDP_ERRORS = (ValueError, AssertionError, InternalError, InvalidAccessError, InvalidStateError, OperationError)
LOST_AFTER_S = 3.5
_WATCH_EVERY_S = 0.25
_MOST_BACKLOG_FRAMES = 30


class RtcVideo:
    def __init__(self, peer: RTCPeerConnection, intake: StreamSession, give_up_after_s: float) -> None:
        self.peer, self.intake, self._give_up_after_s = peer, intake, give_up_after_s
        self._receiver: RTCRtpReceiver = next(each.receiver for each in peer.getTransceivers() if each.kind == "video")
        self._ending = asyncio.Event()
        self.outcome = Link.LOST

    def end(self, outcome: Link) -> None:
        if not self._ending.is_set():
            self.outcome = outcome
            self._ending.set()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                helpers = [tasks.create_task(self._drain()), tasks.create_task(self._watch())]
                await self._ending.wait()
                for helper in helpers:
                    helper.cancel()
        finally:
            rtc_internals.drop_backlog(self._receiver)  # closing waits for the decoder, on the event loop
            await self.peer.close()

    async def _drain(self) -> None:
        # aiortc queues decoded frames without limit, so keep reading even when nobody wants them.
        with suppress(MediaStreamError):
            while isinstance(picture := await self._receiver.track.recv(), av.VideoFrame) and not self._ending.is_set():
                if picture.width * picture.height > MOST_PIXELS:
                    log.warning("%r sends pictures larger than 4K, and is cut off.", self.intake.name)
                    break
                self.intake.receive(picture)
        self.end(Link.LOST)

    async def _watch(self) -> None:
        """ICE takes half a minute to notice a vanished sender. Even with its camera off, a sender sends reports."""
        heard_s, packets = time.monotonic(), 0
        while time.monotonic() - heard_s < self._give_up_after_s and self.peer.connectionState not in (
            "failed",
            "closed",
        ):
            await asyncio.sleep(_WATCH_EVERY_S)
            if rtc_internals.backlog(self._receiver) > _MOST_BACKLOG_FRAMES:
                rtc_internals.drop_backlog(self._receiver)
            count = sum(
                each.packetsReceived for each in (await self._receiver.getStats()).values() if each.type == "transport"
            )
            if count > packets:
                heard_s, packets = time.monotonic(), count
                if self.intake.link is Link.LOST:
                    self.intake.link = Link.STALLED
            elif time.monotonic() - heard_s > LOST_AFTER_S and not self._ending.is_set():
                self.intake.link = Link.LOST
        self.end(Link.LOST)
