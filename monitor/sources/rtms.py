"""The messages of Zoom's Realtime Media Streams, and one socket that speaks them."""

import asyncio
import hmac
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from enum import IntEnum

import websockets
from pydantic import Base64Bytes, BaseModel, ValidationError

from monitor.core.errors import InputError
from monitor.core.settings import Zoom, is_private
from monitor.store.pulls import Pull

log = logging.getLogger(__name__)
_HANDSHAKE_S = 10.0
_MOST_MESSAGE_BYTES = 8 * 2**20


class Kind(IntEnum):
    SIGNALLING_HANDSHAKE = 1
    MEDIA_HANDSHAKE = 3
    SUBSCRIBE_TO_EVENTS = 5
    EVENT = 6
    READY = 7
    STREAM_STATE = 8
    KEEP_ALIVE = 12
    STILL_ALIVE = 13
    VIDEO = 15
    SUBSCRIBE_TO_VIDEO = 28


class Happening(IntEnum):
    JOIN = 3
    LEAVE = 4
    MEDIA_INTERRUPTED = 7
    VIDEO_ON = 8
    VIDEO_OFF = 9


class User(BaseModel):
    user_id: int
    user_name: str | None = None


class _Video(User):
    data: Base64Bytes


class _Event(BaseModel):
    event_type: int
    participants: list[User] = []


class _MediaServer(BaseModel):
    server_urls: dict[str, str]


class Message(BaseModel):
    msg_type: int
    status_code: int | None = None
    state: int | None = None
    timestamp: int | None = None
    media_server: _MediaServer | None = None
    event: _Event | None = None
    content: _Video | None = None


class Socket:
    def __init__(self, connection: websockets.ClientConnection) -> None:
        self.connection = connection

    async def send(self, kind: Kind, **fields: object) -> None:
        await self.connection.send(json.dumps({"msg_type": kind, **fields}))

    async def receive(self) -> Message:
        """It answers keep-alives itself, and skips what it cannot read."""
        while True:
            try:
                message = Message.model_validate_json(await self.connection.recv())
            except ValidationError:
                log.debug("Zoom sent a message that is skipped.")
                continue
            if message.msg_type != Kind.KEEP_ALIVE:
                return message
            await self.send(Kind.STILL_ALIVE, timestamp=message.timestamp)


@asynccontextmanager
async def opened(
    url: str, pull: Pull, app: Zoom, kind: Kind, **fields: object
) -> AsyncIterator[tuple[Socket, Message]]:
    """A socket whose signed handshake was accepted, and the answer to it."""
    if not is_private(url, "ws"):
        raise InputError("Zoom named a server without TLS.")
    stream_id, secret = pull.spec.participant, app.client_secret.get_secret_value()
    signature = hmac.new(secret.encode(), f"{app.client_id},{pull.meeting},{stream_id}".encode(), "sha256").hexdigest()
    async with websockets.connect(url, max_size=_MOST_MESSAGE_BYTES, compression=None, close_timeout=1) as connection:
        socket = Socket(connection)
        signed = {"meeting_uuid": pull.meeting, "rtms_stream_id": stream_id, "signature": signature}
        await socket.send(kind, protocol_version=1, sequence=0, **signed, **fields)
        async with asyncio.timeout(_HANDSHAKE_S):
            while (answer := await socket.receive()).msg_type != kind + 1:
                pass
        if answer.status_code != 0:
            raise InputError(f"Zoom refused the connection (status {answer.status_code}). Check the [zoom] settings.")
        yield socket, answer
