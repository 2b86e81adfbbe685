"""Turns raw scores into error rates, by what validation people scored. `unmask-train calibrate` measures it."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

from monitor.core.rates import ErrorRates


@dataclass(frozen=True)
class SurvivalCurve:
    """How often cases of one kind reach a score: `rates[i]` of them reach `scores[i]` in a perfect picture."""

    scores: tuple[float, ...]
    rates: tuple[float, ...]
    widening: float
    """How much higher they reach in the poorest picture. It is never negative: poor quality only adds doubt."""

    def rate(self, score: float, quality: float) -> float:
        if math.isnan(score):
            raise ValueError("a network gave a score that is not a number")
        # A verdict asks this a dozen times, and NumPy's interpolation takes ten times as long for one number.
        score -= self.widening * (1 - quality)
        above = bisect.bisect_right(self.scores, score)
        if above in (0, len(self.scores)):
            return self.rates[-1 if above else 0]
        (low, high), (common, rare) = self.scores[above - 1 : above + 1], self.rates[above - 1 : above + 1]
        return common * math.pow(rare / common, (score - low) / (high - low))


@dataclass(frozen=True)
class Check:
    """A weighted sum of measurements, as log odds of an attack, and how high it gets for genuine people."""

    weights: tuple[float, ...]
    bias: float
    genuine: SurvivalCurve

    def logit(self, measurements: Sequence[float]) -> float:
        return self.bias + sum(weight * value for weight, value in zip(self.weights, measurements, strict=True))


@dataclass(frozen=True)
class IdentityCalibration:
    model: str
    mismatch: Check
    strangers: SurvivalCurve
    """Of the cosine between two different people."""

    def own_photo_rate(self, cosine: float) -> float:
        """The share of pairs of good photos of one person that are at most this alike."""
        return self.mismatch.genuine.rate(self.mismatch.logit((cosine,)), 1)


@dataclass(frozen=True)
class Flicker:
    """What an inner face that changes more than its head adds to the swap network's logit."""

    face_weight: float = 0
    head_weight: float = 0
    usual: float = 0

    def suspicion(self, steps: tuple[float, float] | None) -> float:
        """Never negative: a steady face proves nothing, since today's swappers are steady."""
        return max(self.face_weight * steps[0] + self.head_weight * steps[1] - self.usual, 0) if steps else 0


@dataclass(frozen=True)
class NonMatedScores:
    """The cosine between a disentangled driver and one watchlist entry of someone else."""

    whole: SurvivalCurve
    head: SurvivalCurve


@dataclass(frozen=True)
class ForgeryCalibration:
    models: dict[str, str]
    flicker: Flicker
    picture: Check
    picture_and_head: Check
    morph: Check
    swaps: SurvivalCurve
    morphs: SurvivalCurve
    """These two are of the negated logit: how often a forgery looks at least this innocent."""
    blends: SurvivalCurve
    """Of a bona fide reference's own traces of blending."""
    heads: SurvivalCurve
    """Of the cosine between two different people's heads."""
    bystanders: NonMatedScores


@dataclass(frozen=True)
class Limits:
    identity: IdentityCalibration
    forgery: ForgeryCalibration
    rates: ErrorRates

    def face_passes(self, cosine: float, quality: float) -> bool:
        """Whether a face is more like the reference than a stranger's may be."""
        return self.identity.strangers.rate(cosine, quality) <= self.rates.false_match

    def looks_blended(self, morph_logit: float, quality: float) -> bool:
        """Whether a reference, seen alone, has traces that are rare in bona fide photos."""
        return self.forgery.blends.rate(morph_logit, quality) < self.rates.false_alert / 2
