"""Whether a face moves as only a live one does. A recording of a live face does too; the challenge is for that."""

import math
from enum import Enum, auto
from typing import NamedTuple

from models.alignment import Crop
from monitor.vision.expression import Change, compare, grey_face, is_in_view
from monitor.vision.registration import Pyramid

_SHORTEST_STEP_S, _LONGEST_STEP_S = 0.15, 1.1
_LIVE_FOR_S, _PROOF_LASTS_S, _URGENT_FOR_S, _GRACE_S = 10.0, 60.0, 4.0, 1.5
_LIVE_EVIDENCE, _FAINT_EVIDENCE, _EVIDENCE_LOST_A_FRAME = 2.4, 0.7, 0.36
_MOST_NOISE, _MOST_NOISE_SHARE, _MOST_SHADE = 6.0, 0.33, 18.0
# Both must pass, since few frames miss most blinks. A face that was live may just be staring, and is given longer.
_PICTURE_AFTER_S, _PICTURE_AFTER_FRAMES, _PATIENCE_ONCE_LIVE = 30.0, 100, 4
# A codec drops the blinks of dim or small eyes, so their stillness says nothing. The second is a face of 75 px.
_LEAST_EYE_CONTRAST, _MOST_ENLARGEMENT = 4.0, 1.7


class _Limits(NamedTuple):
    """Fitted on training people's clips and on photos in motion; `unmask-train liveness` measures on others."""

    contrast: float
    detail_around: float
    shade_around: float
    noise: float
    """These four weigh the parts of a `Change` into the symmetric change that a photo often shows."""
    most_evidence: float
    rigid_share: float
    """Of the contrast. Any larger change may be life, and so speaks against a picture."""

    def evidence(self, change: Change) -> float:
        usual = (
            self.contrast * change.contrast
            + self.detail_around * change.detail_around
            + self.shade_around * change.shade_around
            + self.noise * change.noise
        )
        return min(max(change.symmetric / (usual + 0.01) - 1, 0), self.most_evidence)

    def is_rigid(self, change: Change) -> bool:
        return change.symmetric < self.rigid_share * (change.contrast + 3)


# One clear blink is enough. A fingertip can pass for lips, so the mouth must move in several frames.
_EYES = _Limits(0.021, 0.034, 0.113, 0.074, most_evidence=math.inf, rigid_share=0.06)
_MOUTH = _Limits(0.014, 0.098, 0.021, 0.188, most_evidence=1.12, rigid_share=0.15)


def _are_comparable(eyes: Change, mouth: Change) -> bool:
    """Whether the rest of the face stayed as it was, which it does not at a cut from one photo to another."""
    contrast = (eyes.contrast + mouth.contrast) / 2
    return eyes.noise < min(_MOST_NOISE, (contrast + 1) * _MOST_NOISE_SHARE) and eyes.shade_around < _MOST_SHADE


class Liveness(Enum):
    NOT_YET = auto()
    LIVE = auto()
    PICTURE = auto()
    """It has long moved only as a photo does, or not at all."""


class LivenessDetector:
    """Watches one face. It takes a clear sign of life to become live, and fainter ones to stay so."""

    def __init__(self) -> None:
        self.was_live = False
        self._watched_s = 0.0
        """For how long a blink would have shown."""
        self.restart()

    def restart(self) -> None:
        """The face has been out of sight, and is not live until it shows that again."""
        self._live_until_s = -math.inf
        self.interrupt(-math.inf)

    def interrupt(self, at_s: float) -> None:
        """A photo may have taken the face's place, as at a cut. It has a moment to show that it is still live."""
        self._last: Pyramid | None = None
        self._last_at_s = self._proven_at_s = -math.inf
        self._live_until_s = min(self._live_until_s, at_s + _GRACE_S)
        self._evidence, self._rigid_s, self._rigid_frames = 0.0, 0.0, 0

    def is_urgent(self, at_s: float) -> bool:
        """Whether every frame should be read, since a blink is short: the face is not live, or soon will not be."""
        return self._live_until_s - at_s < _URGENT_FOR_S

    @property
    def is_lifeless(self) -> bool:
        """It has had long enough to blink. That is weaker than `PICTURE`, but holds for a photo in a hand too."""
        return not self.was_live and self._watched_s >= _PICTURE_AFTER_S

    def add(self, crop: Crop, at_s: float) -> None:
        """Takes a crop that is not mirrored, of a face without a flaw."""
        step_s = at_s - self._last_at_s
        if step_s < _SHORTEST_STEP_S or not is_in_view(crop):
            return
        last, self._last, self._last_at_s = self._last, grey_face(crop), at_s
        if last is None or step_s > _LONGEST_STEP_S:
            self._evidence = 0
            return
        eyes, mouth = compare(last, self._last)
        gained = _EYES.evidence(eyes) + _MOUTH.evidence(mouth) if _are_comparable(eyes, mouth) else 0
        self._evidence = max(self._evidence + gained - _EVIDENCE_LOST_A_FRAME, 0)
        if is_proven := self._evidence >= _LIVE_EVIDENCE:
            self._proven_at_s, self._evidence, self.was_live = at_s, 0, True
        if is_proven or (gained >= _FAINT_EVIDENCE and at_s < self._live_until_s):
            self._live_until_s = max(self._live_until_s, min(at_s + _LIVE_FOR_S, self._proven_at_s + _PROOF_LASTS_S))
        shows_blinks = eyes.contrast >= _LEAST_EYE_CONTRAST and math.hypot(*crop.matrix[0, :2]) <= _MOST_ENLARGEMENT
        self._watched_s += step_s if shows_blinks else 0
        if is_proven or not (_EYES.is_rigid(eyes) and _MOUTH.is_rigid(mouth)):
            self._rigid_s, self._rigid_frames = 0, 0
        elif shows_blinks:
            self._rigid_s, self._rigid_frames = self._rigid_s + step_s, self._rigid_frames + 1

    def liveness(self, at_s: float) -> Liveness:
        if at_s < self._live_until_s:
            return Liveness.LIVE
        patience = _PATIENCE_ONCE_LIVE if self.was_live else 1
        if self._rigid_s >= patience * _PICTURE_AFTER_S and self._rigid_frames >= patience * _PICTURE_AFTER_FRAMES:
            return Liveness.PICTURE
        return Liveness.NOT_YET
