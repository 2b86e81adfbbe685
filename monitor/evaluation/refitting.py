"""Moves the alert limits to where a team's own genuine calls lie, and checks that on people who were held out.

The shipped curves keep their shape, since their rare end needs a thousand people. A few dozen can place them.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.core.errors import InputError
from monitor.core.rates import LEAST_SHIFT, MOST_SHIFT, OwnLimits
from monitor.decision.calibration import Limits
from monitor.decision.checks import ratios_of
from monitor.decision.features import Evidence
from monitor.evaluation.figures import Case, key_of
from monitor.evaluation.redeciding import highest_limit_reached
from monitor.evaluation.statistics import Estimate, share
from monitor.evaluation.trade_off import shown_by

LEAST_PEOPLE = 45
_HELD_OUT_EVERY = 3
_ANCHOR_RATE = 0.1  # the rarest that thirty people show
_LEAST_CHANCE = 0.05


@dataclass(frozen=True)
class Refit:
    own: OwnLimits
    fitted_people: int
    held_out_people: int
    before: Estimate
    after: Estimate
    """These two are the false alerts of the people who were held out."""


def people_of(cases: Sequence[Case]) -> list[str]:
    """In an order that looks random and is the same on every run. Refuses too few."""
    if row := next((case.row for case in cases if not key_of(case.row, "claimed")), None):
        raise InputError(f"{row.file}, line {row.line}: say whose call it is, in a column named claimed.")
    people = sorted({case.person for case in cases}, key=lambda name: hashlib.sha256(name.encode()).digest())
    if len(people) < LEAST_PEOPLE:
        cause = f"{len(people)} people have a usable genuine call with a reference, and a refit needs {LEAST_PEOPLE}"
        raise InputError(f"{cause}. Add calls of more people.")
    return people


def _shift(cases: Sequence[Case], limits: Limits, *, has_claim: bool) -> float:
    """Each person counts alike, however many calls they have."""

    def reached(examinations: Sequence[Evidence]) -> float:
        own = (each if has_claim else replace(each, comparisons=()) for each in examinations)
        return highest_limit_reached([ratios_of(each, limits).any_attack for each in own], limits.forgery.enough)

    scores = [max(map(reached, case.report.examinations)) for case in cases]
    _, which, counts = np.unique([case.person for case in cases], return_inverse=True, return_counts=True)
    anchor = np.quantile(scores, 1 - _ANCHOR_RATE, weights=1 / counts[which], method="inverted_cdf")
    return round(float(anchor) - limits.genuine(has_claim=has_claim).score(_ANCHOR_RATE), 2)


def _false_alerts(cases: Sequence[Case], limits: Limits) -> Estimate:
    alerts = [any(each.alerts for each in shown_by(case, limits)) for case in cases]
    estimate = share(alerts, [case.person for case in cases])
    assert estimate
    return estimate


def _chance_of_as_many(share_seen: float, people: int, rate: float) -> float:
    fewer = range(math.ceil(share_seen * people - 1e-9))
    return 1 - sum(math.comb(people, each) * rate**each * (1 - rate) ** (people - each) for each in fewer)


def refit(cases: Sequence[Case], limits: Limits, models: str) -> Refit:
    """`limits` are the shipped ones, and `cases` genuine calls with a reference."""
    cases = [case for case in cases if case.report.examinations]
    people = people_of(cases)
    held_out = set(people[::_HELD_OUT_EVERY])
    fitted, checked = ([case for case in cases if (case.person in held_out) is kind] for kind in (False, True))
    claimed, unclaimed = (_shift(fitted, limits, has_claim=each) for each in (True, False))
    if claimed > MOST_SHIFT:
        raise InputError(
            "Over a tenth of these calls look like attacks. Check their references with `unmask evaluate`."
        )
    own = OwnLimits(models, *(min(max(each, LEAST_SHIFT), MOST_SHIFT) for each in (claimed, unclaimed)))
    before, after = (_false_alerts(checked, each) for each in (limits, limits.shifted(own)))
    if _chance_of_as_many(after.value, len(held_out), limits.rates.false_alert) < _LEAST_CHANCE:
        cause = f"With refitted limits, {after.value:.1%} of the held-out people's calls would alert"
        raise InputError(f"{cause}, clearly more than false_alert_rate. Keep the shipped limits, or add more people.")
    return Refit(own, len(people) - len(held_out), len(held_out), before, after)
