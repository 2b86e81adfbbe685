"""What the API and the dashboard show of calls in progress."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from monitor.alerts.unstored import UnstoredAlert
from monitor.core.streams import ConnectionState
from monitor.core.verdicts import Scores, Verdict
from monitor.decision.score_history import Moment
from monitor.vision.observation import Box


class Detail(Enum):
    VERDICTS = auto()
    FACES = auto()
    TIMELINES = auto()


WHY_NO_VIDEO = {
    ConnectionState.CONNECTING: "Waiting for video.",
    ConnectionState.STALLED: "No video is arriving. The camera may be off.",
    ConnectionState.WAITING: "The meeting sends only some participants' video at a time, and it is another's turn.",
    ConnectionState.REFUSED: "The service is overloaded, and does not check this participant.",
    ConnectionState.LOST: "The connection to the sender is lost.",
    ConnectionState.STALE: "The worker that checks this participant does not answer.",
    ConnectionState.LEFT: "The participant has left.",
}


@dataclass(frozen=True)
class FaceView:
    track: int
    verdict: Verdict
    reason: str
    scores: Scores
    box: Box
    thumbnail: str
    alert_id: int | None


@dataclass(frozen=True)
class PromptView:
    """What a challenge asks now. The later prompts never leave the worker."""

    id: str
    text: str
    may_skip: bool


@dataclass(frozen=True)
class ParticipantView:
    participant: str
    claims: str | None
    link: ConnectionState
    verdict: Verdict
    reason: str
    scores: Scores = field(default_factory=Scores)
    could_be: list[str] = field(default_factory=list)
    """The enrolled people whom the display name fits, while it fits several and nobody has chosen."""
    gallery: str | None = None
    """The stream that this face was found in."""
    recognised: bool = False
    """Nobody made the claim: the face was found among the enrolled."""
    faces: list[FaceView] = field(default_factory=list)
    frames_analysed: int = 0
    frames_dropped: int = 0
    timeline: list[Moment] = field(default_factory=list)
    """The last two minutes, or in a routine event only the last moments."""
    prompt: PromptView | None = None
    alerts: list[int] = field(default_factory=list)
    """Theirs that no analyst has cleared, also those of earlier connections."""


@dataclass(frozen=True)
class CallView:
    call: str
    participants: list[ParticipantView]


class ParticipantStatus(NamedTuple):
    """The little that every node knows of every participant."""

    call: str
    participant: str
    claims: str | None
    state: ConnectionState
    verdict: Verdict
    has_alert: bool = False

    @property
    def is_alerting(self) -> bool:
        return self.has_alert or self.verdict.alerts


@dataclass(frozen=True)
class Report:
    statuses: list[ParticipantStatus]
    streams: int
    load: float
    """The share of its room or of its processors that is in use, whichever is higher."""
    has_room: bool
    draining: bool
    overloaded: bool
    """Some verdicts are too old to trust."""
    eased: bool = False
    """Steady faces are read half as often."""
    started_at: float = 0
    """It changes when the worker has been restarted."""
    cut_off: bool = False
    """It cannot reach the store."""
    address: str = ""
    token_ids: Collection[int] = ()
    """Those that its streams were published with."""
    unstored: Sequence[UnstoredAlert] = ()
