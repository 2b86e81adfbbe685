"""Moves a rendered head as a person does who follows a challenge's prompts."""

from random import Random

from models.rendered_head import Pose
from monitor.decision.challenge import Prompt

_POSES = {
    Prompt.HOLD_STILL: Pose(),
    Prompt.TURN_LEFT: Pose(yaw_deg=30),
    Prompt.TURN_RIGHT: Pose(yaw_deg=-30),
    Prompt.LOOK_UP: Pose(pitch_deg=25),
    Prompt.OPEN_MOUTH: Pose(mouth_opening=0.58),
    Prompt.COME_CLOSER: Pose(approach=0.38),
}


class Performer:
    """It takes about 0.7 s to react and as long to move, holds the move for about a second, and returns."""

    def __init__(self, random: Random, *, tempo: float = 1) -> None:
        """A `tempo` of 2 is twice as fast."""
        self._random, self._tempo = random, tempo
        self._moves: list[tuple[Pose, float, float, float]] = []
        """Each one's pose, when it starts, how long it takes, and when the way back starts."""

    def see(self, prompt: Prompt, at_s: float) -> None:
        random = self._random
        starts_s = at_s + 0.7 * random.lognormvariate(0, 0.35) / self._tempo
        takes_s, holds_s = random.uniform(0.5, 0.9) / self._tempo, random.uniform(0.5, 1.5) / self._tempo
        self._moves = [(pose, start, span, min(end, starts_s)) for pose, start, span, end in self._moves]
        self._moves.append(
            (_POSES[prompt] * random.uniform(0.85, 1.15), starts_s, takes_s, starts_s + takes_s + holds_s)
        )

    def pose(self, at_s: float) -> Pose:
        shares = (
            (pose, _ease((at_s - start) / span) - _ease((at_s - end) / span)) for pose, start, span, end in self._moves
        )
        return sum((pose * share for pose, share in shares if share > 0), Pose())


def _ease(share: float) -> float:
    share = min(max(share, 0), 1)
    return share * share * (3 - 2 * share)
