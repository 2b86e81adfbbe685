"""Decides a call again from its examinations, under other limits and without running a network."""

import itertools
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from monitor.core.verdicts import Verdict
from monitor.decision.calibration import Limits
from monitor.decision.features import Claim, Evidence, Picture
from monitor.decision.observations import Seen, SeenFace
from monitor.decision.policy import State, step

_LEAST_EXAMINATIONS, _APART_S = 8, 0.6
_PICTURE = Picture(np.zeros((1, 1, 3), np.uint8), 1, 0)


def verdicts_of(examinations: Sequence[Evidence], limits: Limits) -> set[Verdict]:
    """All that a face would show. One examination is a still; a few repeat, to make a call of five seconds."""
    references, is_still = tuple(each.reference for each in examinations[0].comparisons), len(examinations) == 1
    claim, state, shown = Claim("", references) if references else None, State(), set()
    steps = 1 if is_still else max(len(examinations), _LEAST_EXAMINATIONS)
    for count, evidence in zip(range(steps), itertools.cycle(examinations)):
        face = SeenFace(1, 1, claim=claim, evidence=evidence, picture=_PICTURE)
        state = step(state, Seen(count * _APART_S, (face,), is_still), limits)
        shown.add(state.decision.verdict)
    return shown


def highest_limit_reached(ratios: Sequence[float], enough: float) -> float:
    """The highest limit beyond which a call's evidence adds up to `enough`, or would if the call went on."""
    runs = (ratios[start:stop] for start, stop in itertools.combinations(range(len(ratios) + 1), 2))
    return max([fmean(ratios), *((sum(run) - enough) / len(run) for run in runs if len(run) > 1)])
