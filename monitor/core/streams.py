"""Where a stream belongs."""

import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from monitor.core.errors import InputError
from monitor.core.names import MOST_CHARACTERS, clean_name

Key: TypeAlias = tuple[str, str]
"""A call, and a participant in it."""
_ROOM_FOR_A_NUMBER = 12


class ConnectionState(StrEnum):
    CONNECTING = "connecting"
    LIVE = "live"
    STALLED = "stalled"
    """The sender answers, but sends no picture."""
    WAITING = "waiting"
    """Its turn has not come, where a meeting gives only a few participants at a time."""
    REFUSED = "refused"
    """The meeting sends its video, and there is no room for it."""
    LOST = "lost"
    STALE = "stale"
    """Its worker does not answer."""
    LEFT = "left"


@dataclass(frozen=True)
class StreamSpec:
    call: str
    participant: str
    claims: str | None = None
    gallery: bool = False
    """The picture shows many people, each of whom is listed as a participant."""

    @classmethod
    def checked(cls, call: str, participant: str, claims: str | None, gallery: bool) -> "StreamSpec":
        spec = cls(clean_name(call), clean_name(participant), claims, gallery)
        if any(each in (".", "..") for each in spec.key):
            raise InputError("Neither a call nor a participant can be named '.' or '..', which addresses leave out.")
        if gallery and claims:
            raise InputError("A gallery claims nobody as a whole. Name its faces once they are listed.")
        if gallery and len(spec.participant) > (most := MOST_CHARACTERS - _ROOM_FOR_A_NUMBER):
            raise InputError(f"A gallery's name may have {most} characters at most.")
        return spec

    @property
    def key(self) -> Key:
        return self.call, self.participant


def face_name(gallery: str, track: int) -> str:
    return f"{gallery} #{track}"


def stream_name(participant: str) -> str:
    """The gallery that a face belongs to, or else the name itself."""
    gallery, _, track = participant.rpartition(" #")
    return gallery if gallery and track.isdecimal() else participant


def usable_name(text: str) -> str | None:
    """What can be kept of a name that a meeting gave. To refuse it would let its owner go unchecked."""
    shown = "".join(each if each.isprintable() else " " for each in unicodedata.normalize("NFC", text[:1000]))
    kept = shown.replace("/", "-").strip()[: MOST_CHARACTERS - _ROOM_FOR_A_NUMBER]
    return clean_name(kept) if kept.strip(". ") else None
