"""The messages of Attendee's per-participant video websocket, and of its webhook."""

from typing import Annotated, Literal

from pydantic import Base64Bytes, BaseModel, Field

from monitor.core.streams import usable_name
from monitor.sources.meeting import Meeting
from monitor.store.tables import AttendeeRow

_Id = Annotated[str, Field(pattern=r"^[ -~]{1,300}$")]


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
        return AttendeeRow(
            call=call,
            bot=self.bot_id,
            uuid=event.participant_uuid,
            name=usable_name(event.participant_name or ""),
            has_left=event.event_type == "leave",
            stamp_ms=event.timestamp_ms,
        )


class AttendeeCall:
    def __init__(self, meeting: Meeting) -> None:
        self._meeting = meeting
        self._bot: str | None = None
        self._applied: dict[str, tuple[int, str | None]] = {}

    def hear(self, text: str | bytes) -> None:
        video = _Video.model_validate_json(text)
        self._bot, origin = video.bot_id, f"{video.bot_id} {video.data.participant_uuid}"
        if video.trigger == "realtime_video.per_participant" and video.data.source == "webcam":
            self._meeting.show(origin, self._applied.get(origin, (0, None))[1], "mjpeg", video.data.frame)

    def learn(self, row: AttendeeRow) -> None:
        """Rows of other bots are from an earlier meeting under the same name."""
        origin = f"{row.bot} {row.uuid}"
        if row.bot == self._bot and self._applied.get(origin) != (row.stamp_ms, row.name):
            self._applied[origin] = row.stamp_ms, row.name
            if row.has_left:
                self._meeting.leave(origin)
            else:
                self._meeting.participant(origin, row.name)
