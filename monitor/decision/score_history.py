"""A participant's verdicts and scores over time, for plots."""

from collections import deque
from dataclasses import dataclass

from monitor.core.frames import Sampler
from monitor.core.verdicts import Decision, Verdict


@dataclass(frozen=True)
class Moment:
    at_s: float
    verdict: Verdict
    identity: float | None
    swap: float | None
    morph: float | None


class ScoreHistory:
    """Past `most` moments, it drops the oldest, or with `thins` every other one."""

    def __init__(self, most: int, *, thins: bool = False) -> None:
        self.moments: deque[Moment] = deque(maxlen=most)
        self._sampler, self._thins = Sampler(per_second=2), thins

    def add(self, decision: Decision, at_s: float) -> None:
        if not self._sampler.takes(at_s):
            return
        if self._thins and len(self.moments) == self.moments.maxlen:
            self.moments = deque(list(self.moments)[::2], self.moments.maxlen)
            self._sampler = Sampler(self._sampler.per_second / 2)
        scores = (score and round(score, 3) for score in vars(decision.scores).values())
        self.moments.append(Moment(round(at_s, 2), decision.verdict, *scores))
