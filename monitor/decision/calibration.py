"""Turns raw scores into likelihood ratios and error rates, by what validation people scored."""

import bisect
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from monitor.core.rates import ErrorRates, OwnLimits

ORDINARY_RATE = 0.05
"""A mismatch that this share of genuine people have is no sign of an impostor."""


@dataclass(frozen=True)
class SurvivalCurve:
    """How often cases of one kind reach a score: `rates[i]` of them reach `scores[i]` in a perfect picture."""

    scores: tuple[float, ...]
    rates: tuple[float, ...]
    widening: float
    """How much higher they reach in the poorest picture. It is never negative: poor quality only adds doubt."""

    def rate(self, score: float, quality: float = 1) -> float:
        if math.isnan(score):
            raise ValueError("a network gave a score that is not a number")
        # A verdict asks this a dozen times, and NumPy's interpolation takes ten times as long for one number.
        score -= self.widening * (1 - quality)
        above = bisect.bisect_right(self.scores, score)
        if above in (0, len(self.scores)):
            return self.rates[-1 if above else 0]
        (low, high), (common, rare) = self.scores[above - 1 : above + 1], self.rates[above - 1 : above + 1]
        return common * math.pow(rare / common, (score - low) / (high - low))

    def shifted(self, by: float) -> "SurvivalCurve":
        return replace(self, scores=tuple(each + by for each in self.scores))

    def score(self, rate: float) -> float:
        """The score that this share of cases reach in a perfect picture."""
        rarer = bisect.bisect_right(self.rates, -rate, key=operator.neg)
        if rarer in (0, len(self.rates)):
            return self.scores[-1 if rarer else 0]
        (low, high), (common, rare) = self.scores[rarer - 1 : rarer + 1], self.rates[rarer - 1 : rarer + 1]
        return low + (high - low) * math.log(rate / common) / math.log(rare / common)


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
    old_photo_cosine: float | None = None
    """What 95% of genuine people reach against a photo from many years before, where that is known."""

    def own_photo_rate(self, cosine: float, quality: float = 1) -> float:
        """The share of pairs of photos of one person that are at most this alike."""
        return self.mismatch.genuine.rate(self.mismatch.logit((cosine,)), quality)

    def could_be_genuine(self, cosine: float, quality: float) -> bool:
        is_old_photo = self.old_photo_cosine is not None and cosine >= self.old_photo_cosine
        return is_old_photo or self.own_photo_rate(cosine, quality) >= ORDINARY_RATE


class Measurements(NamedTuple):
    """One examination of a live face, against one reference. Without a claim only the first four are known."""

    swap_logit: float
    morph_logit: float
    poor: float
    """One minus the quality."""
    cropped: float
    mismatch: float = 0
    """How unlike the reference the built-in model finds the face, in standard deviations of genuine scores."""
    likeness: float = 0
    """How like it the chosen model finds it, in those of strangers' scores, which mean the same for any model."""
    driver: float = 0
    reference_swap_logit: float = 0
    reference_morph_logit: float = 0
    poor_reference: float = 0
    morph_identity: float = 0
    morph_appearance: float = 0
    morph_landmarks: float = 0
    """The last three are the terms of the differential morph paper's equation 13."""


@dataclass(frozen=True)
class Likelihood:
    """A log-likelihood ratio of one attack against a genuine call. The keys are fields of `Measurements`."""

    weights: dict[str, float]
    bias: float
    doubt: dict[str, float]
    """How much each lack of quality flattens the ratio. None is negative."""

    def ratio(self, measurements: Measurements) -> float:
        def total(weights: dict[str, float]) -> float:
            return float(sum(weight * getattr(measurements, name) for name, weight in weights.items()))

        if math.isnan(ratio := (self.bias + total(self.weights)) / (1 + total(self.doubt))):
            raise ValueError("a network gave a score that is not a number")
        return ratio


@dataclass(frozen=True)
class WatchCalibration:
    """Of the small networks, which read every full pass."""

    same_head: float
    """The driver cosine above which two frames show one head, whatever face it wears."""
    swap_rise: float
    driver_fall: float
    """In real video, the swap logit seldom rises, and the driver cosine seldom falls from 1, by more than these."""


@dataclass(frozen=True)
class ForgeryCalibration:
    """For one size of the networks. Its curves count whole calls."""

    models: dict[str, str]
    picture: Likelihood
    """Of a forged face, from the picture alone."""
    impostor: Likelihood
    swap: Likelihood
    morph: Likelihood
    stranger: Likelihood
    genuine: SurvivalCurve
    unclaimed: SurvivalCurve
    """These two are of the ratio of any attack: how often a genuine call would alert at a limit."""
    swaps: SurvivalCurve
    morphs: SurvivalCurve
    strangers: SurvivalCurve
    """These three are of each one's own ratio, negated: how often it would pass at a limit."""
    blends: SurvivalCurve
    """Of a bona fide reference's own morph logit."""
    enough: float
    """The sum of evidence beyond a limit that settles a test. The noise between frames of real video sets it."""
    sudden: float
    """A rise of the ratio that is rare even between two occasions of one genuine person."""
    watch: WatchCalibration


@dataclass(frozen=True)
class Limits:
    identity: IdentityCalibration
    builtin: IdentityCalibration
    forgery: ForgeryCalibration
    rates: ErrorRates

    def genuine(self, *, has_claim: bool) -> SurvivalCurve:
        return self.forgery.genuine if has_claim else self.forgery.unclaimed

    def shifted(self, own: OwnLimits) -> "Limits":
        """The limits on what an attack must not pass stay as they are: genuine calls say nothing of those."""
        genuine, unclaimed = self.forgery.genuine.shifted(own.claimed), self.forgery.unclaimed.shifted(own.unclaimed)
        return replace(self, forgery=replace(self.forgery, genuine=genuine, unclaimed=unclaimed))

    @cached_property
    def swap_limit(self) -> float:
        """The ratio below which few enough swaps lie."""
        return -self.forgery.swaps.score(self.rates.missed_forgery)

    @cached_property
    def morph_limit(self) -> float:
        return -self.forgery.morphs.score(self.rates.missed_forgery)

    @cached_property
    def stranger_limit(self) -> float:
        return -self.forgery.strangers.score(self.rates.false_match)

    def face_passes(self, cosine: float, quality: float = 1) -> bool:
        """Whether the identity model alone finds a face more like the reference than a stranger's may be."""
        return self.identity.strangers.rate(cosine, quality) <= self.rates.false_match

    def looks_blended(self, morph_logit: float, quality: float) -> bool:
        """Whether a reference, seen alone, has artefacts that are rare in bona fide photos."""
        return self.forgery.blends.rate(morph_logit, quality) < self.rates.false_alert
