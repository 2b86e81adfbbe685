"""The messages of Zoom's Realtime Media Streams in protocol version 2, and one socket that speaks them."""

import asyncio
import hmac
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from enum import IntEnum

import websockets
from pydantic import Base64Bytes, BaseModel, ValidationError

from monitor.core.errors import InputError
from monitor.core.settings import Zoom, is_private
from monitor.core.streams import usable_name
from monitor.store.pulls import Pull

log = logging.getLogger(__name__)
_HANDSHAKE_S = 10.0
_MOST_MESSAGE_BYTES = 8 * 2**20
_INVALID_SIGNATURE, _DUPLICATES = 3, (8, 15, 16)
_CHECK_SETTINGS = "Check the [zoom] settings."
_ORDINARY_STOPS = {0, 1, 2, 3, 4, 6, 7, 20, 25}  # the meeting ended, or someone in it ended the stream
_RESTARTED_STOPS = {*range(10, 20), 24}
_STOP_CAUSES = {
    **dict.fromkeys(_RESTARTED_STOPS, "The connection failed."),
    **dict.fromkeys((5, 9), "The host has disabled the app."),
    8: "Access to it was revoked.",
    10: "Zoom had an internal error.",
    18: f"Authentication failed. {_CHECK_SETTINGS}",
    23: "An admin of the account has disabled the app.",
    26: "This meeting cannot be streamed.",
}


class Kind(IntEnum):
    SIGNALLING_HANDSHAKE = 1
    MEDIA_HANDSHAKE = 3
    SUBSCRIBE_TO_EVENTS = 5
    EVENT = 6
    READY = 7
    STREAM_STATE = 8
    SESSION_STATE = 9
    KEEP_ALIVE = 12
    STILL_ALIVE = 13
    SUBSCRIBE_TO_VIDEO = 28
    VIDEO_SUBSCRIPTION = 29
    REQUEST_ERROR = 30


class EventCode(IntEnum):
    """Those below 1000 come unasked."""

    MEDIA_INTERRUPTED = 2
    USERS_WITH_MEDIA = 4
    SPEAKER = 1000
    JOIN = 1001
    LEAVE = 1002
    VIDEO_ON = 1005
    VIDEO_OFF = 1006


class User(BaseModel):
    user_id: int
    user_name: str | None = None

    @property
    def origin(self) -> str:
        return f"zoom {self.user_id}"


class _Video(User):
    data: Base64Bytes


class Event(BaseModel):
    event_code: int
    participants: list[User] = []
    user_id: int | None = None
    user_name: str | None = None
    connection_id: str | None = None

    @property
    def users(self) -> list[User]:
        return [User(user_id=self.user_id, user_name=self.user_name)] if self.user_id else self.participants


class _MediaServer(BaseModel):
    server_urls: dict[str, str] | str


class Message(BaseModel):
    msg_type: int
    status_code: int | None = None
    reason: int | str | None = None
    state: int | None = None
    timestamp: int | None = None
    user_id: int | None = None
    connection_id: str | None = None
    media_server: _MediaServer | None = None
    event: Event | None = None
    content: _Video | None = None

    @property
    def status(self) -> str:
        return f"status {self.status_code}" + (f", {words}" if (words := usable_name(str(self.reason or ""))) else "")


@dataclass(frozen=True)
class Stopped:
    """Zoom has ended the stream, for one of its numbered stop reasons."""

    reason: int

    @property
    def needs_restart(self) -> bool:
        return self.reason in _RESTARTED_STOPS

    @property
    def problem(self) -> str | None:
        cause = _STOP_CAUSES.get(self.reason, "The cause is not known.")
        return None if self.reason in _ORDINARY_STOPS else f"Zoom stopped the stream (reason {self.reason}). {cause}"


class RefusedError(InputError):
    pass


class DuplicateError(InputError):
    """It passes once Zoom notices that the earlier connection is gone."""


def websocket_url(urls: str) -> str:
    """Zoom may name an SRT server beside it, after a comma."""
    if url := next((each for each in map(str.strip, urls.split(",")) if is_private(each, "ws")), None):
        return url
    raise InputError("Zoom named no server whose address begins with wss://.")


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
    urls: str, pull: Pull, app: Zoom, kind: Kind, **fields: object
) -> AsyncIterator[tuple[Socket, Message]]:
    """A socket whose signed handshake was accepted, and the answer to it."""
    url, stream_id, secret = websocket_url(urls), pull.spec.participant, app.client_secret.get_secret_value()
    signature = hmac.new(secret.encode(), f"{app.client_id},{pull.meeting},{stream_id}".encode(), "sha256").hexdigest()
    async with websockets.connect(url, max_size=_MOST_MESSAGE_BYTES, compression=None, close_timeout=1) as connection:
        socket = Socket(connection)
        signed = {"meeting_uuid": pull.meeting, "rtms_stream_id": stream_id, "signature": signature}
        await socket.send(kind, protocol_version=2, sequence=1, **signed, **fields)
        async with asyncio.timeout(_HANDSHAKE_S):
            while (answer := await socket.receive()).msg_type not in (kind + 1, Kind.REQUEST_ERROR):
                pass
        if answer.status_code in _DUPLICATES:
            raise DuplicateError("Zoom still holds an earlier connection to this meeting.")
        if answer.status_code != 0:
            advice = f" {_CHECK_SETTINGS}" if answer.status_code == _INVALID_SIGNATURE else ""
            raise RefusedError(f"Zoom refused the connection ({answer.status}).{advice}")
        yield socket, answer
