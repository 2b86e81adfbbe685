"""What the API and the dashboard are told about calls in progress."""

from dataclasses import dataclass
from enum import StrEnum

from monitor.analysis.verdicts import Scores, Verdict


class Link(StrEnum):
    CONNECTING = "connecting"
    LIVE = "live"
    STALLED = "stalled"
    """The sender answers, but sends no picture."""
    LOST = "lost"
    LEFT = "left"


@dataclass(frozen=True)
class FaceView:
    track: int
    verdict: Verdict
    reason: str
    scores: Scores
    thumbnail: str


@dataclass(frozen=True)
class ParticipantView:
    participant: str
    claims: str | None
    link: Link
    verdict: Verdict
    reason: str
    scores: Scores
    faces: list[FaceView]
    frames_analysed: int
    frames_dropped: int


@dataclass(frozen=True)
class CallView:
    call: str
    participants: list[ParticipantView]
