"""What the live sources yield."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import av

MOST_PIXELS = 4096 * 2304
Codec: TypeAlias = Literal["mjpeg", "png", "h264"]


@dataclass(frozen=True)
class Reachability:
    """Whether the sender answers, with or without video."""

    is_reachable: bool
    is_camera_off: bool = False
    """The sender has offered no video at all."""


@dataclass(frozen=True)
class Joined:
    """Also when they change their name."""

    origin: str
    """The meeting's own id of the participant."""
    name: str | None


@dataclass(frozen=True)
class EncodedPicture:
    origin: str
    name: str | None
    codec: Codec
    data: bytes


@dataclass(frozen=True)
class CameraOff:
    origin: str


@dataclass(frozen=True)
class Left:
    origin: str


VideoEvent: TypeAlias = av.VideoFrame | Reachability
"""From a source of one video."""
MeetingEvent: TypeAlias = Joined | EncodedPicture | CameraOff | Left
"""From a source of many participants."""
