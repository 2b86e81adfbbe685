"""One try at a challenge: the same face follows the prompts, shows no swap in its turns, and then stays verified."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from models.arrays import Floats
from monitor.core.errors import InputError
from monitor.decision.calibration import Limits, Measurements
from monitor.decision.challenge import Challenge, Outcome, Prompt, draw_prompts, move_strengths
from monitor.decision.features import FullReading, Reading
from monitor.vision.measures import FaceMeasures
from monitor.vision.quality import Quality

# These two were chosen on the side views of the London set's training and validation people.
MOST_TURN_RATIO = 2.0
_SAME_FACE_RATE = 0.02
_MOST_STRANGE_FRAMES = 2
_MOST_SKIPS = 2
_POSING, _TURNED = 0.6, 0.8  # shares of a whole move
_RETURNS_WITHIN_S = 4.0
VERIFIED_FOR_S, _CONFIRMED_WITHIN_S, _LONGEST_GAP_S = 3.0, 25.0, 2.5
_TURNS = {Prompt.TURN_LEFT, Prompt.TURN_RIGHT}

FACE_LOST = "The face was out of view, or its video was late."
OTHER_FACE = "Another face or head appeared during the challenge."
_FAILURES = {
    Outcome.WRONG_MOVE: "The participant made another move than the one that was asked for.",
    Outcome.TOO_SLOW: "A prompt was not followed in time.",
    Outcome.FACE_LOST: FACE_LOST,
}


def is_same_face(identity: Floats, head: Floats, reading: Reading, limits: Limits) -> bool:
    """Whether a frame in any pose shows the face and the head that these embeddings are of."""
    assert reading.full
    is_same_head = float(head @ reading.full.driver) >= limits.forgery.watch.same_head
    return is_same_head and limits.identity.own_photo_rate(float(identity @ reading.identity)) >= _SAME_FACE_RATE


def turn_ratio(examined: FullReading, quality: Quality, limits: Limits) -> float:
    """The log-likelihood ratio of a swap in one turned frame. It means the same for every size of network."""
    measured = Measurements(examined.swap_logit, examined.morph_logit, 1 - quality.score, quality.cropped)
    return limits.forgery.picture.ratio(measured)


@dataclass(frozen=True)
class ChallengeFrame:
    measures: FaceMeasures | None
    is_same_face: bool = True
    is_clear: bool = True
    """A picture that is not, such as a full profile, may fail to match without being someone else."""


class Attempt:
    """Once it has failed it stays failed. After it has passed, `holds` says whether the face is still verified."""

    def __init__(self, random: Random, at_s: float) -> None:
        self.failure: str | None = None
        self.has_passed = False
        self.skipped: list[Prompt] = []
        self.prompts_shown = 1
        self.prompts_ended_at_s = math.inf
        self._random, self._challenge = random, Challenge(draw_prompts(random), at_s)
        self._earlier_rest: FaceMeasures | None = None
        self._at_s = self._seen_at_s = at_s
        self._verified_since_s, self._strange_frames = math.inf, 0

    @property
    def prompt(self) -> Prompt | None:
        return None if self.failure else self._challenge.prompt

    @property
    def holds(self) -> bool:
        return self.has_passed and not self.failure and self._at_s - self._verified_since_s >= VERIFIED_FOR_S

    @property
    def may_skip(self) -> bool:
        """One turn always stays, since turns are where swappers break."""
        is_move = self.prompt not in (None, Prompt.HOLD_STILL)
        return is_move and len(self.skipped) < _MOST_SKIPS and not {self.prompt, *self.skipped} >= _TURNS

    def skip(self, at_s: float) -> None:
        """A new series begins, without the present prompt. To go on with the old one would let a recording pick."""
        if not (self.prompt and self.may_skip):
            raise InputError("This prompt cannot be replaced. An analyst can record a decision of their own.")
        self.skipped.append(self.prompt)
        self._earlier_rest = self._challenge.rest  # they may be in the middle of a move
        self._challenge = Challenge(draw_prompts(self._random, self.skipped), at_s)
        self.prompts_shown += 1

    def fail(self, reason: str) -> None:
        self.failure = self.failure or reason
        self.prompts_ended_at_s = min(self.prompts_ended_at_s, self._at_s)

    def expects_moves(self, at_s: float) -> bool:
        """Also for a moment after the last prompt, while the head comes back."""
        return at_s - self.prompts_ended_at_s <= _RETURNS_WITHIN_S

    def _strengths(self, face: FaceMeasures | None, at_s: float) -> dict[Prompt, float]:
        rest = self._challenge.rest or self._earlier_rest
        return move_strengths(face, rest) if face and rest and self.expects_moves(at_s) else {}

    def is_posing(self, face: FaceMeasures | None, at_s: float) -> bool:
        """Whether the head is turned or tilted, or the mouth open, as the passive checks were not calibrated for."""
        strengths = self._strengths(face, at_s)
        return any(strength >= _POSING for move, strength in strengths.items() if move is not Prompt.COME_CLOSER)

    def turn(self, face: FaceMeasures | None, at_s: float) -> float:
        """How far the head is turned aside, or 0 if it is not."""
        strength = abs(self._strengths(face, at_s).get(Prompt.TURN_LEFT, 0))
        return strength if strength >= _TURNED else 0

    def add(self, frame: ChallengeFrame | None, at_s: float) -> None:
        """Takes every analysed frame until it has passed, with None where the face is missing."""
        if frame and frame.is_clear and not frame.is_same_face:
            self._strange_frames += 1
        if self._strange_frames > _MOST_STRANGE_FRAMES:
            self.fail(OTHER_FACE)
        face = frame.measures if frame and frame.is_same_face else None
        if asked := self.prompt:
            if failure := _FAILURES.get(self._challenge.add(face, at_s)):
                self.fail(failure)
            self.prompts_shown += self.prompt not in (asked, None)
            self.prompts_ended_at_s = math.inf if self.prompt else at_s
        elif at_s - self._seen_at_s > _LONGEST_GAP_S:
            self.fail(FACE_LOST)
        self._seen_at_s = at_s if face else self._seen_at_s

    def confirm(self, turn_ratios: Sequence[float | None], at_s: float, *, is_verified: bool) -> None:
        """Takes every analysed frame, after `add`. A ratio is None until its turn has been examined."""
        if at_s - self._at_s > _LONGEST_GAP_S:
            self.fail(FACE_LOST)
        self._at_s = at_s
        if any(each is not None and each > MOST_TURN_RATIO for each in turn_ratios):
            self.fail("The turned face shows signs of a face swap.")
        if self.failure or self.prompt:
            return
        self._verified_since_s = min(self._verified_since_s, at_s) if is_verified else math.inf
        if self.has_passed:
            return
        if not turn_ratios and not self.expects_moves(at_s):
            self.fail("No picture of the turned face was clear enough to examine.")
        elif at_s - self.prompts_ended_at_s > _CONFIRMED_WITHIN_S:
            is_examined = None not in turn_ratios
            self.fail("The face was not verified after the prompts." if is_examined else "The service is overloaded.")
        else:
            is_steady = at_s - self._verified_since_s >= VERIFIED_FOR_S
            self.has_passed = is_steady and bool(turn_ratios) and None not in turn_ratios
