"""Every use of aiortc's and aioice's private parts. Tests fail when a release moves them."""

import queue
from contextlib import suppress
from typing import Any

from aiortc import RTCPeerConnection, RTCRtpReceiver


def listen_only_on(peer: RTCPeerConnection, address: str) -> None:
    """Left alone, aioice opens a port on every interface except 127.0.0.1. Call before `setLocalDescription`."""
    for transceiver in peer.getTransceivers():
        connection: Any = transceiver.receiver.transport.transport._connection
        gather = type(connection).get_component_candidates.__get__(connection)
        connection.get_component_candidates = lambda component, addresses, gather=gather: gather(component, [address])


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
