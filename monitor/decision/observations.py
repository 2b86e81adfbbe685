"""All that the policy is ever told about a participant."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from monitor.core.verdicts import Verdict
from monitor.decision.features import Claim, Evidence, Picture
from monitor.vision.liveness import Liveness
from monitor.vision.loops import Motion

IncidentKey: TypeAlias = tuple[int, float]
"""The track that raised it, and when."""


@dataclass(frozen=True)
class SeenFace:
    track: int
    first_track: int
    """Of the first face that was seen on this head."""
    segment: int = 0
    """It changes when the earlier evidence no longer speaks for the face, as after an absence."""
    claim: Claim | None = None
    is_recognised: bool = False
    """Nobody made the claim, so the face cannot be an impostor."""
    is_main: bool = True
    """The participant's verdict is this face's, unless another has alerted."""
    obstacle: str | None = None
    """Why it cannot be judged now."""
    has_changed: bool = False
    is_switched: bool = False
    """It has just taken another face's place on the same head."""
    motion: Motion = Motion.NOT_YET
    liveness: Liveness = Liveness.NOT_YET
    is_loop: bool = False
    is_camera_off: bool = False
    """It is the profile picture that stands in for a camera."""
    may_be_scenery: bool = False
    """It may be on a slide or a poster, and so accuses nobody."""
    evidence: Evidence | None = None
    """From an examination that has just ended."""
    picture: Picture | None = None
    """The last that was examined. There is none for a face that was only ever too poor to judge."""


@dataclass(frozen=True)
class Seen:
    """A frame was read."""

    at_s: float
    faces: tuple[SeenFace, ...]
    is_still: bool = False


@dataclass(frozen=True)
class Interrupted:
    """The last frame no longer says anything about now: the video has stopped, or its analysis has."""

    reason: str


@dataclass(frozen=True)
class Reviewed:
    """What the store says of the participant's alerts."""

    cleared: Mapping[IncidentKey, Verdict] = field(default_factory=dict)
    """This stream's incidents that an analyst has cleared, and as what."""
    has_other_alert: bool = False
    """Of an earlier connection or another worker, and not cleared."""


@dataclass(frozen=True)
class ClaimDropped:
    """An analyst has said that the claim was a mistake."""


@dataclass(frozen=True)
class Ended:
    """The recording is over."""

    at_s: float
    is_whole: bool = True


Observation: TypeAlias = Seen | Interrupted | Reviewed | ClaimDropped | Ended
