"""Pulls WebRTC video from a WHEP server."""

import asyncio
import re
import socket
import ssl
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from urllib.parse import urlsplit

import httpx
from aiortc import RTCPeerConnection, RTCSessionDescription

from monitor.core.errors import InputError
from monitor.sources.events import VideoEvent
from monitor.sources.ice import Network
from monitor.sources.offers import without_mdns
from monitor.sources.rtc import SDP_ERRORS, RtcVideo
from monitor.sources.unreachable import why_refused

_TIMEOUT_S, _GIVE_UP_AFTER_S = 5.0, 5.0
_MOST_ANSWER_BYTES = 64 * 2**10
_NO_CODEC = "The server has no video that can be used. It must be VP8, or H.264 without B-frames."


def _address_towards(url: str) -> str:
    """The one that this host uses to reach the server. Connecting a UDP socket sends nothing."""
    family, kind, _, _, server = socket.getaddrinfo(urlsplit(url).hostname, 9, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(server)
        return str(probe.getsockname()[0])


async def _negotiate(client: httpx.AsyncClient, url: str, offer: str) -> tuple[str, httpx.URL | None]:
    """Returns the answer, and where to end the session."""
    async with client.stream("POST", url, content=offer, headers={"Content-Type": "application/sdp"}) as reply:
        if reply.status_code != 201:
            raise InputError(why_refused(reply.status_code))
        answer = b""
        async for chunk in reply.aiter_bytes():
            if len(answer := answer + chunk) > _MOST_ANSWER_BYTES:
                raise InputError("The server's answer is too long to be SDP.")
    session = reply.url.join(reply.headers.get("location", "")).copy_with(userinfo=reply.url.userinfo)
    # The token goes with the request, so it goes only to the server that an admin named.
    is_own = "location" in reply.headers and (session.scheme, session.netloc) == (reply.url.scheme, reply.url.netloc)
    return answer.decode(errors="replace"), session if is_own else None


async def _accept(peer: RTCPeerConnection, answer: str) -> None:
    if re.search(r"^m=video 0 ", answer, re.MULTILINE):
        raise InputError(_NO_CODEC)
    try:
        await peer.setRemoteDescription(RTCSessionDescription(without_mdns(answer), "answer"))
    except SDP_ERRORS as error:
        raise InputError(f"The server's answer cannot be used: {error}") from error
    if peer.getTransceivers()[0].receiver.track is None:
        raise InputError(_NO_CODEC)


async def pull_whep(url: str, token: str | None, network: Network) -> AsyncGenerator[VideoEvent, None]:
    """Until the connection ends."""
    peer, headers, session = network.peer(), {"Authorization": f"Bearer {token}"} if token else {}, None
    trust = await asyncio.to_thread(ssl.create_default_context)
    async with httpx.AsyncClient(headers=headers, timeout=_TIMEOUT_S, trust_env=False, verify=trust) as client:
        try:
            peer.addTransceiver("video", direction="recvonly")
            offer = await network.describe(peer, await asyncio.to_thread(_address_towards, url))
            async with asyncio.timeout(2 * _TIMEOUT_S):
                answer, session = await _negotiate(client, url, offer)
            await _accept(peer, answer)
            event = None
            async with aclosing(RtcVideo(peer, _GIVE_UP_AFTER_S).events()) as events:
                async for event in events:
                    yield event
            if event is None:
                raise InputError("The server answered, but its video did not arrive. A firewall may block UDP.")
        finally:
            await peer.close()
            if session:
                with suppress(httpx.HTTPError):
                    await client.delete(session, timeout=1)
