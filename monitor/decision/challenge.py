"""A random series of prompts, and whether a face follows it.

Moves are read from the face without regard to what was asked, and any move but the one asked for fails. So a
recording, whatever it shows, answers one series and its mirror image at most.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import astuple
from enum import StrEnum
from random import Random
from statistics import median

from monitor.core.errors import InputError
from monitor.vision.measures import FaceMeasures

_TURN_DEG, _LOOK_UP_DEG, _MOUTH_OPENING, _APPROACH = 15.0, 12.0, 0.18, 1.22
_RELEASED, _STEADY = 0.6, 0.5  # shares of a whole move
_HOLD_S, _LEAST_HELD_FRAMES, _MOST_RESTING_YAW_DEG = 0.95, 3, 25.0
ANSWER_WITHIN_S = 7.0
"""Two seconds of delay, two to read the prompt out, and three to follow it."""
_OUT_OF_VIEW_S = 2.0
_LEAST_SERIES = 4000  # to draw from; a mirror makes two of them alike
_LEAST_MOVES = 3
_LEAST_KINDS = 4  # in a series, since someone who talks and looks about makes two or three by chance


class Prompt(StrEnum):
    HOLD_STILL = "hold_still"
    TURN_LEFT = "turn_left"
    TURN_RIGHT = "turn_right"
    LOOK_UP = "look_up"
    OPEN_MOUTH = "open_mouth"
    COME_CLOSER = "come_closer"

    @property
    def text(self) -> str:
        return _TEXTS[self]


MOVES = tuple(each for each in Prompt if each is not Prompt.HOLD_STILL)
_OPPOSITE = {Prompt.TURN_LEFT: Prompt.TURN_RIGHT, Prompt.TURN_RIGHT: Prompt.TURN_LEFT}
_TEXTS = {
    Prompt.HOLD_STILL: "Face the camera and hold still, without speaking",
    Prompt.TURN_LEFT: "Turn your head to your left, then back",
    Prompt.TURN_RIGHT: "Turn your head to your right, then back",
    Prompt.LOOK_UP: "Tilt your head up, then back",
    Prompt.OPEN_MOUTH: "Open your mouth wide, then close it",
    Prompt.COME_CLOSER: "Come closer to the camera, then sit back",
}


class Outcome(StrEnum):
    PENDING = "pending"
    PASSED = "passed"
    WRONG_MOVE = "wrong_move"
    TOO_SLOW = "too_slow"
    FACE_LOST = "face_lost"


def draw_prompts(random: Random, excluded: Collection[Prompt] = ()) -> tuple[Prompt, ...]:
    """Holding still, which shows the face at rest, then six moves of at least four kinds, none twice in a row.

    Leaving out moves that someone cannot make lengthens the series, so that it is no easier to guess.
    """
    moves = [each for each in MOVES if each not in excluded]
    if Prompt.HOLD_STILL in excluded or len(moves) < _LEAST_MOVES:
        raise InputError(f"A challenge needs holding still and at least {_LEAST_MOVES} other prompts. Exclude fewer.")
    length = 1 + math.ceil(math.log(_LEAST_SERIES / len(moves), len(moves) - 1))
    while True:
        series = [Prompt.HOLD_STILL]
        for _ in range(length):
            series.append(random.choice([each for each in moves if each is not series[-1]]))
        if len(set(series[1:])) >= min(len(moves), _LEAST_KINDS):
            return tuple(series)


def move_strengths(face: FaceMeasures, rest: FaceMeasures) -> dict[Prompt, float]:
    """1 is a whole move. Left and right are the person's, in a picture that is not mirrored."""
    turn = (face.yaw_deg - rest.yaw_deg) / _TURN_DEG
    return {
        Prompt.TURN_LEFT: turn,
        Prompt.TURN_RIGHT: -turn,
        Prompt.LOOK_UP: (face.pitch_deg - rest.pitch_deg) / _LOOK_UP_DEG,
        Prompt.OPEN_MOUTH: (face.mouth_opening - rest.mouth_opening) / _MOUTH_OPENING,
        Prompt.COME_CLOSER: math.log(face.size / rest.size, _APPROACH),
    }


class MoveReader:
    """Says what a face has just done: first that it held still, then each move as it begins."""

    def __init__(self) -> None:
        self._recent: list[tuple[float, FaceMeasures]] = []
        self.rest: FaceMeasures | None = None
        self._held: set[Prompt] = set()

    def add(self, face: FaceMeasures, at_s: float) -> Prompt | None:
        if self.rest is None:
            self.rest = self._find_rest(face, at_s)
            return Prompt.HOLD_STILL if self.rest else None
        strengths = move_strengths(face, self.rest)
        self._held = {each for each in self._held if strengths[each] >= _RELEASED}
        if Prompt.COME_CLOSER in self._held:  # people stay close, which must not hide their next move
            del strengths[Prompt.COME_CLOSER]
        # Only the strongest counts, since a head that tilts up also parts its lips.
        move = max(strengths, key=strengths.__getitem__)
        if strengths[move] < 1 or move in self._held:
            return None
        self._held.add(move)
        return move

    def _find_rest(self, face: FaceMeasures, at_s: float) -> FaceMeasures | None:
        self._recent.append((at_s, face))
        while len(self._recent) > _LEAST_HELD_FRAMES and at_s - self._recent[1][0] >= _HOLD_S:
            del self._recent[0]
        if len(self._recent) < _LEAST_HELD_FRAMES or at_s - self._recent[0][0] < _HOLD_S:
            return None
        faces = [each for _, each in self._recent]
        rest = FaceMeasures(*map(median, zip(*map(astuple, faces), strict=True)))
        unrest = max(abs(strength) for each in faces for strength in move_strengths(each, rest).values())
        return rest if unrest < _STEADY and abs(rest.yaw_deg) <= _MOST_RESTING_YAW_DEG else None


class Challenge:
    """Show `prompt` and nothing else: whoever knows the later prompts can prepare for them."""

    def __init__(self, prompts: Sequence[Prompt], at_s: float) -> None:
        """`prompts` come from `draw_prompts`. The first is shown at `at_s`, in the frames' time."""
        self.prompts, self.outcome = tuple(prompts), Outcome.PENDING
        self.answered_at_s: list[float] = []
        self._reader = MoveReader()
        self._asked_at_s = self._seen_at_s = at_s
        self._is_mirrored: bool | None = None

    @property
    def prompt(self) -> Prompt | None:
        return self.prompts[len(self.answered_at_s)] if self.outcome is Outcome.PENDING else None

    @property
    def rest(self) -> FaceMeasures | None:
        """The face as it held still."""
        return self._reader.rest

    def add(self, face: FaceMeasures | None, at_s: float) -> Outcome:
        """Takes every sampled frame, with None where the face is missing. None also lets time pass without frames."""
        if not (asked := self.prompt):
            return self.outcome
        if self.answered_at_s and at_s - self._seen_at_s > _OUT_OF_VIEW_S:
            self.outcome = Outcome.FACE_LOST
        elif at_s - self._asked_at_s > ANSWER_WITHIN_S:
            self.outcome = Outcome.TOO_SLOW
        elif face:
            move = self._reader.add(face, at_s)
            self._seen_at_s = at_s
            if move:
                self._answer(asked, move, at_s)
        return self.outcome

    def _answer(self, asked: Prompt, move: Prompt, at_s: float) -> None:
        if self._is_mirrored is None and move in _OPPOSITE:  # the first turn tells, and the others must agree
            self._is_mirrored = move is not asked
        if asked is not (_OPPOSITE.get(move, move) if self._is_mirrored else move):
            self.outcome = Outcome.WRONG_MOVE
            return
        self._asked_at_s = at_s
        self.answered_at_s.append(at_s)
        if len(self.answered_at_s) == len(self.prompts):
            self.outcome = Outcome.PASSED
