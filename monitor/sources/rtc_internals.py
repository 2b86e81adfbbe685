"""Every use of aiortc's and aioice's private parts. Tests fail when a release moves them."""

import asyncio
import itertools
import queue
import random
import socket
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from aioice import Candidate, ice, stun
from aioice.candidate import candidate_foundation, candidate_priority
from aioice.turn import UDP_SOCKET_BUFFER_SIZE
from aiortc import RTCPeerConnection, RTCRtpReceiver
from aiortc.codecs import CODECS

_STUN_S = 5
_MAIN, _CONSTRAINED_HIGH, _HIGH = "4d001f", "640c1f", "64001f"


def _add_h264_profiles(*profiles: str) -> None:
    """aiortc negotiates only the baseline profiles, although its decoder is FFmpeg's."""
    codecs = CODECS["video"]
    h264, retransmission = codecs[-2:]
    for profile in profiles:
        number = (codecs[-1].payloadType or 0) + 1
        codecs.append(replace(h264, payloadType=number, parameters=h264.parameters | {"profile-level-id": profile}))
        codecs.append(replace(retransmission, payloadType=number + 1, parameters={"apt": number}))


_add_h264_profiles(_MAIN, _CONSTRAINED_HIGH, _HIGH)


def discard_audio(peer: RTCPeerConnection) -> None:
    """Before it is decoded. Call after `setLocalDescription`."""
    for transceiver in peer.getTransceivers():
        if transceiver.kind == "audio":
            transceiver.receiver._enabled = False


def listen_only_on(peer: RTCPeerConnection, *addresses: str, ports: range | None = None) -> None:
    """Left alone, aioice opens any port on every interface except 127.0.0.1. Call before `setLocalDescription`."""
    for transceiver in peer.getTransceivers():
        connection: Any = transceiver.receiver.transport.transport._connection
        connection.get_component_candidates = partial(_gather, connection, list(addresses), ports)
        connection.query_consent = partial(_query_consent, connection)


async def _query_consent(connection: ice.Connection) -> None:
    """As aioice's own, but media counts as an answer: FFmpeg answers no check once it is connected."""

    def heard() -> int:
        return sum(each.packets_received + each.responses_received for each in connection.get_statistics())

    failures = 0
    # aioice starts this even if it was closed in the moment that ICE completed.
    while not connection._closing and failures < ice.CONSENT_FAILURES:
        before = heard()
        await asyncio.sleep(ice.CONSENT_INTERVAL * random.uniform(0.8, 1.2))
        for pair in list(connection._nominated.values()):
            with suppress(stun.TransactionError):
                await connection._pair_request(pair, connection.build_request(pair, nominate=False), consent=True)
        failures = 0 if heard() > before else failures + 1
    if not connection._closing:
        connection._query_consent_task = None  # or closing would wait for this very task
        await connection.close()


async def _gather(
    connection: ice.Connection, chosen: list[str], ports: range | None, component: int, addresses: list[str]
) -> list[Candidate]:
    """aioice passes its own choice as `addresses`."""
    own = ice.Connection.get_component_candidates
    if ports is None:
        return await own(connection, component, chosen)
    hosts = [host for each in chosen if (host := await _bind(connection, each, ports, component))]
    connection._protocols += hosts
    ipv4 = [host for host in hosts if ":" not in host.local_candidate.host]
    server = connection.stun_server
    asked = [asyncio.wait_for(ice.server_reflexive_candidate(host, server), _STUN_S) for host in ipv4 if server]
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
