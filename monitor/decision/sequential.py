"""Accumulates one face's evidence: a CUSUM (Page, 1954) for an alert, and a test with hysteresis for a pass."""

import math
from dataclasses import dataclass, replace

from monitor.decision.calibration import Limits
from monitor.decision.checks import Ratios
from monitor.decision.features import Picture

_MOST_OF_ONE = 0.6  # of what settles a test, so that no single frame of a video does
_MEMORY = 8  # examinations, for the means
_CAUSES = 3
_DOUBT = 4  # a ratio this many times more common than the alert limit still withholds a pass
_FIRST_S = 20.0
_LATER_RATE = 0.01 * 15 / 3600  # one false alert in 100 hours, if each 15 s were a new chance


def allowed_rate(limits: Limits, known_for_s: float, usual: Ratios | None = None) -> float:
    """The share of genuine calls that may alert on the next examination.

    A long call gives chance many tries. So a face that has long been known needs rarer evidence than a new one,
    unless that evidence is far above its `usual`.
    """
    first = limits.rates.false_alert
    later = max(first * (_FIRST_S / max(known_for_s, _FIRST_S)) ** 2, _LATER_RATE)
    if usual:
        later = max(later, limits.genuine(has_claim=usual.has_claim).rate(usual.any_attack + limits.forgery.sudden))
    return min(first, later)


def pass_margin(ratios: Ratios, limits: Limits) -> float:
    """Positive where this evidence, if it lasts, lets the face pass."""
    margin = limits.genuine(has_claim=ratios.has_claim).score(_DOUBT * limits.rates.false_alert) - ratios.any_attack
    if not ratios.has_claim:
        return margin
    swap, morph = limits.swap_limit - ratios.swap, limits.morph_limit - ratios.morph
    return min(margin, swap, morph, limits.stranger_limit - ratios.stranger)


@dataclass(frozen=True)
class Suspicion:
    """The evidence since the CUSUM left zero."""

    total: float
    """1 is enough for an alert."""
    mean: Ratios
    count: int
    pictures: tuple[Picture, ...]
    allowed_rate: float


@dataclass(frozen=True)
class Tests:
    mean: Ratios | None = None
    count: int = 0
    suspicion: Suspicion | None = None
    trust: float = 0
    """From −1 to 1. The face passes once it reaches 1, and until it falls to 0."""
    passes: bool = False
    is_wavering: bool = False
    """The last examination spoke against a pass."""
    has_passed: bool = False

    @property
    def alarm(self) -> Suspicion | None:
        return self.suspicion if self.suspicion and self.suspicion.total >= 1 else None

    def after_change(self) -> "Tests":
        """Trust must be earned again. Suspicion stays, or a flickering swap would never alert."""
        return replace(self, count=0, trust=min(self.trust, 0), passes=False)

    def at_end(self) -> "Tests":
        """No more evidence will come. A face that was earning its pass back after a change keeps it."""
        return replace(self, passes=self.has_passed and self.trust > 0)

    def add(self, ratios: Ratios, picture: Picture, allowed: float, limits: Limits, *, is_still: bool) -> "Tests":
        """`allowed` is the false-alert rate. A still is all the evidence that there will be, so it settles both."""

        def increment(margin: float) -> float:
            if is_still:
                return math.copysign(1, margin)
            return min(max(margin / limits.forgery.enough, -1), _MOST_OF_ONE)

        genuine = limits.genuine(has_claim=ratios.has_claim)
        margin, excess = pass_margin(ratios, limits), ratios.any_attack - genuine.score(allowed)
        suspicion = _accumulate(self.suspicion, increment(excess), ratios, picture, allowed)
        trust = min(max(self.trust + increment(margin), -1), 0 if suspicion else 1)
        mean = (self.mean or ratios).towards(ratios, 1 / min(self.count + 1, _MEMORY))
        passes = trust >= 1 or (self.passes and trust > 0)
        return Tests(mean, self.count + 1, suspicion, trust, passes, margin < 0, passes or self.has_passed)


def _accumulate(
    before: Suspicion | None, increment: float, ratios: Ratios, picture: Picture, allowed: float
) -> Suspicion | None:
    before = before or Suspicion(0, ratios, 0, (), allowed)
    if (total := min(before.total + increment, 1)) <= 0:
        return None
    if increment <= 0:
        return replace(before, total=total)
    mean = before.mean.towards(ratios, 1 / min(before.count + 1, _MEMORY))
    return Suspicion(total, mean, before.count + 1, (*before.pictures, picture)[-_CAUSES:], allowed)
