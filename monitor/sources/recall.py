"""The messages of Recall.ai's real-time websocket endpoint."""

from collections.abc import Iterator

from pydantic import Base64Bytes, BaseModel

from monitor.sources.events import CameraOff, Codec, EncodedPicture, Joined, Left, MeetingEvent

_CODECS: dict[str, Codec] = {"video_separate_png.data": "png", "video_separate_h264.data": "h264"}


class _Participant(BaseModel):
    id: int | str
    name: str | None = None


class _Bot(BaseModel):
    id: str


class _Content(BaseModel):
    participant: _Participant | None = None
    type: str | None = None
    buffer: Base64Bytes = b""


class _Envelope(BaseModel):
    data: _Content = _Content()
    bot: _Bot | None = None


class _Message(BaseModel):
    event: str
    data: _Envelope


def recall_events(text: str | bytes) -> Iterator[MeetingEvent]:
    message = _Message.model_validate_json(text)
    content, bot = message.data.data, message.data.bot
    if content.participant is None:
        return
    origin, name = f"{bot.id if bot else ''} {content.participant.id}", content.participant.name
    if message.event in _CODECS and content.type == "webcam":
        yield EncodedPicture(origin, name, _CODECS[message.event], content.buffer)
    elif message.event == "participant_events.leave":
        yield Left(origin)
    elif message.event == "participant_events.webcam_off":
        yield CameraOff(origin)
    elif message.event in ("participant_events.join", "participant_events.update"):
        yield Joined(origin, name)
