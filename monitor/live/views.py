"""What the API and the dashboard are told about calls in progress."""

from dataclasses import dataclass
from enum import StrEnum

from monitor.analysis.trail import Moment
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
    alert_id: int | None


@dataclass(frozen=True)
class ParticipantView:
    participant: str
    claims: str | None
    could_be: list[str]
    """The enrolled people whom the display name fits, while it fits several and nobody has chosen."""
    link: Link
    verdict: Verdict
    reason: str
    scores: Scores
    faces: list[FaceView]
    frames_analysed: int
    frames_dropped: int
    timeline: list[Moment]
    """The last two minutes, or in a routine event only the last moments."""


@dataclass(frozen=True)
class CallView:
    call: str
    participants: list[ParticipantView]
