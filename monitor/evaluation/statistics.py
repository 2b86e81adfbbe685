"""Error measures, and intervals that count people rather than clips."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats

_RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval."""

    value: float
    low: float
    high: float
    cases: int


def auc(attacks: Floats, genuine: Floats) -> float:
    """The chance that an attack outscores a genuine case; a tie counts half."""
    ordered = np.sort(genuine)
    beaten = np.searchsorted(ordered, attacks, "left") + np.searchsorted(ordered, attacks, "right")
    return float(beaten.mean() / (2 * len(genuine)))


def equal_error_rate(attacks: Floats, genuine: Floats) -> float:
    """Where the share of attacks missed crosses the share of genuine cases flagged."""
    limits = np.append(np.unique(np.concatenate([attacks, genuine])), np.inf)
    missed = np.searchsorted(np.sort(attacks), limits) / len(attacks)
    flagged = 1 - np.searchsorted(np.sort(genuine), limits) / len(genuine)
    return float(np.interp(0, missed - flagged, missed))


def by_person(measure: Callable[[Floats], float], rows: Floats, people: Sequence[str]) -> Estimate | None:
    """A bootstrap over people, since one person's clips are not independent. `measure` is NaN where undefined."""
    if not len(rows) or np.isnan(value := measure(rows)):
        return None
    which = np.unique(people, return_inverse=True)[1]
    count, rng = which.max() + 1, np.random.default_rng(0)
    draws = rng.multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    low, high = np.nanpercentile([measure(np.repeat(rows, times[which], axis=0)) for times in draws], (2.5, 97.5))
    return Estimate(value, float(low), float(high), len(rows))


def share(hits: Sequence[bool], people: Sequence[str]) -> Estimate | None:
    estimate = by_person(lambda rows: float(rows.mean()), np.array(hits), people)
    if estimate is None or 0 < estimate.value < 1:
        return estimate
    # No resample of all-or-nothing differs from it, so the exact binomial bound on the people takes over.
    reach = 1 - 0.025 ** (1 / len(set(people)))
    return Estimate(estimate.value, max(estimate.value - reach, 0), min(estimate.value + reach, 1), estimate.cases)


def _poisson_mean(events: int, chance: float) -> float:
    """The mean at which a Poisson count has this chance of being `events` or fewer, by bisection."""
    low, high = 0.0, 2.0 * events + 20
    for _ in range(60):
        mean = (low + high) / 2
        log_chances = np.cumsum([-mean, *np.log(mean / np.arange(1, events + 1))])
        low, high = (mean, high) if np.exp(log_chances).sum() > chance else (low, mean)
    return mean


def event_rate(events: int, exposure: float, cases: int) -> Estimate | None:
    """With Poisson's exact interval, which bounds the rate even where nothing happened."""
    if not exposure:
        return None
    low, high = _poisson_mean(events - 1, 0.975) if events else 0, _poisson_mean(events, 0.025)
    return Estimate(events / exposure, float(low / exposure), float(high / exposure), cases)


def separation(
    measure: Callable[[Floats, Floats], float], scores: Sequence[float], attacks: Sequence[bool], people: Sequence[str]
) -> Estimate | None:
    def of(rows: Floats) -> float:
        attack = rows[:, 1] == 1
        return measure(rows[attack, 0], rows[~attack, 0]) if 0 < attack.sum() < len(rows) else np.nan

    return by_person(of, np.column_stack([scores, attacks]), people)
