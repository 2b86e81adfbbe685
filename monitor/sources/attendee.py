"""The messages of Attendee's per-participant video websocket, and of its webhook."""

import base64
import hmac
import json
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Base64Bytes, BaseModel, Field

from monitor.core.streams import usable_name
from monitor.sources.events import EncodedPicture, Joined, Left, MeetingEvent
from monitor.store.tables import AttendeeRow

_Id = Annotated[str, Field(pattern=r"^[ -~]{1,300}$")]


def signature_of(body: object, secret: str) -> str:
    """Attendee signs a canonical form of a webhook's JSON, not the bytes that it sends."""
    canonical = json.dumps(body, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
    digest = hmac.digest(base64.b64decode(secret), canonical.encode(errors="replace"), "sha256")
    return base64.b64encode(digest).decode()


class _Frame(BaseModel):
    participant_uuid: _Id
    frame: Base64Bytes = b""
    format: Literal["jpeg"] = "jpeg"
    source: str = ""


class _Video(BaseModel):
    bot_id: _Id
    trigger: str
    data: _Frame


class _Event(BaseModel):
    participant_uuid: _Id | None = None
    participant_name: str | None = None
    event_type: str | None = None
    timestamp_ms: int = Field(default=0, ge=0, lt=2**63)


class Webhook(BaseModel):
    bot_id: _Id | None = None
    trigger: str
    data: _Event

    def row(self, call: str) -> AttendeeRow | None:
        event = self.data
        if self.trigger != "participant_events.join_leave" or not self.bot_id or not event.participant_uuid:
            return None
        who = {"call": call, "bot": self.bot_id, "uuid": event.participant_uuid}
        name, has_left = usable_name(event.participant_name or ""), event.event_type == "leave"
        return AttendeeRow(**who, name=name, has_left=has_left, stamp_ms=event.timestamp_ms)


class AttendeeCall:
    def __init__(self) -> None:
        self._bot: str | None = None
        self._applied: dict[str, tuple[int, str | None]] = {}

    def video_events(self, text: str | bytes) -> Iterator[MeetingEvent]:
        video = _Video.model_validate_json(text)
        self._bot, origin = video.bot_id, f"{video.bot_id} {video.data.participant_uuid}"
        if video.trigger == "realtime_video.per_participant" and video.data.source == "webcam":
            yield EncodedPicture(origin, self._applied.get(origin, (0, None))[1], "mjpeg", video.data.frame)

    def webhook_events(self, row: AttendeeRow) -> Iterator[MeetingEvent]:
        """Rows of other bots are from an earlier meeting under the same name."""
        origin = f"{row.bot} {row.uuid}"
        if row.bot == self._bot and self._applied.get(origin) != (row.stamp_ms, row.name):
            self._applied[origin] = row.stamp_ms, row.name
            yield Left(origin) if row.has_left else Joined(origin, row.name)
