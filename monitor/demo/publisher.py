"""A WHIP sender on loopback, for rendered video."""

import asyncio
import time
import warnings
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from fractions import Fraction
from urllib.parse import quote

import av
import httpx
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCRtpSender, RTCSessionDescription

from models.arrays import Image
from monitor.sources.rtc_internals import listen_only_on

_CLOCK = Fraction(1, 90000)


class RenderedTrack(MediaStreamTrack):
    kind = "video"

    def __init__(self, render: Callable[[float], Image], per_second: float = 10) -> None:
        super().__init__()
        self._render, self._per_second = render, per_second
        self._started_s = time.monotonic()

    async def recv(self) -> av.VideoFrame:
        await asyncio.sleep(-(time.monotonic() - self._started_s) % (1 / self._per_second))
        at_s = time.monotonic() - self._started_s
        frame = av.VideoFrame.from_ndarray(await asyncio.to_thread(self._render, at_s), format="rgb24")
        frame.pts, frame.time_base = round(at_s / _CLOCK), _CLOCK
        return frame


@asynccontextmanager
async def publishing(
    client: httpx.AsyncClient,
    track: MediaStreamTrack,
    call: str,
    participant: str,
    claims: str = "",
    codec: str = "VP8",
) -> AsyncIterator[RTCPeerConnection]:
    warnings.filterwarnings("ignore", category=av.error.UnusedOptionWarning, module="aiortc")  # of its VP8 encoder
    peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))
    try:
        offered = [each for each in RTCRtpSender.getCapabilities(track.kind).codecs if each.name in (codec, "rtx")]
        peer.addTransceiver(track, direction="sendonly").setCodecPreferences(offered)
        listen_only_on(peer, "127.0.0.1")
        await peer.setLocalDescription(await peer.createOffer())
        response = await client.post(
            f"/whip/{quote(call)}/{quote(participant)}",
            params={"claims": claims},
            headers={"Content-Type": "application/sdp"},
            content=peer.localDescription.sdp,
        )
        await peer.setRemoteDescription(RTCSessionDescription(response.raise_for_status().text, "answer"))
        try:
            yield peer
        finally:
            await client.delete(response.headers["Location"])
    finally:
        await peer.close()
