"""Every use of aiortc's and aioice's private parts. Tests fail when a release moves them."""

import asyncio
import itertools
import queue
import random
import socket
from contextlib import suppress
from functools import partial
from typing import Any

from aioice import Candidate, ice
from aioice.candidate import candidate_foundation, candidate_priority
from aioice.turn import UDP_SOCKET_BUFFER_SIZE
from aiortc import RTCPeerConnection, RTCRtpReceiver

_STUN_S = 5


def listen_only_on(peer: RTCPeerConnection, address: str | None, ports: range | None = None) -> None:
    """Left alone, aioice opens any port on every interface except 127.0.0.1. Call before `setLocalDescription`."""
    for transceiver in peer.getTransceivers():
        connection: Any = transceiver.receiver.transport.transport._connection
        connection.get_component_candidates = partial(_gather, connection, address, ports)
        connection.query_consent = partial(_query_consent, connection)


async def _query_consent(connection: ice.Connection) -> None:
    """aioice starts this even if it was closed in the moment that ICE completed, and then it would never end."""
    if not connection._closing:
        await ice.Connection.query_consent(connection)


async def _gather(
    connection: ice.Connection, address: str | None, ports: range | None, component: int, addresses: list[str]
) -> list[Candidate]:
    addresses, own = [address] if address else addresses, ice.Connection.get_component_candidates
    if ports is None:
        return await own(connection, component, addresses)
    hosts = [host for each in addresses if (host := await _bind(connection, each, ports, component))]
    connection._protocols += hosts
    ipv4 = [host for host in hosts if ":" not in host.local_candidate.host]
    stun = connection.stun_server
    asked = [asyncio.wait_for(ice.server_reflexive_candidate(host, stun), _STUN_S) for host in ipv4 if stun]
    reflexive = [each[0] for each in await asyncio.gather(*asked, return_exceptions=True) if isinstance(each, tuple)]
    return [host.local_candidate for host in hosts] + reflexive + await own(connection, component, [])


async def _bind(connection: ice.Connection, address: str, ports: range, component: int) -> ice.StunProtocol | None:
    # From a random start, since a port that was just given up may still get its last sender's packets.
    start = random.randrange(len(ports))
    for port in itertools.chain(ports[start:], ports[:start]):
        with suppress(OSError):
            transport, host = await asyncio.get_running_loop().create_datagram_endpoint(
                lambda: ice.StunProtocol(connection), local_addr=(address, port)
            )
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, UDP_SOCKET_BUFFER_SIZE)
            foundation, priority = candidate_foundation("host", "udp", address), candidate_priority(component, "host")
            host.local_candidate = Candidate(foundation, component, "udp", priority, address, port, "host")
            return host
    return None


def _decoder_queue(receiver: RTCRtpReceiver) -> "queue.Queue[object]":
    return vars(receiver)["_RTCRtpReceiver__decoder_queue"]  # type: ignore[no-any-return]


def backlog(receiver: RTCRtpReceiver) -> int:
    """The frames that wait for the decoder, which aiortc does not bound."""
    return _decoder_queue(receiver).qsize()


def drop_backlog(receiver: RTCRtpReceiver) -> None:
    """Skips to the next key frame, which aiortc then asks the sender for."""
    with suppress(queue.Empty):
        while True:
            _decoder_queue(receiver).get_nowait()
    vars(receiver)["_RTCRtpReceiver__keyframe_required"] = True
