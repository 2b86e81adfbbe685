"""What each check makes of one examination: a log-likelihood ratio of its attack against a genuine call."""

import math
from statistics import NormalDist, fmean
from typing import NamedTuple

from monitor.core.verdicts import Checked, Scores, Verdict
from monitor.decision.calibration import ORDINARY_RATE, IdentityCalibration, Limits, Measurements, SurvivalCurve
from monitor.decision.features import Comparison, Evidence

_OWN_HEAD_PRIOR = 0.25  # assumed, beside 1 for each other attack: a forgery on the claimed person's own head
_deviations = NormalDist().inv_cdf


def _either(*ratios: float) -> float:
    most = max(ratios)
    return most + math.log(sum(math.exp(each - most) for each in ratios))


def _score(ratio: float) -> float:
    return 0.5 + 0.5 * math.tanh(ratio / 4)  # a flattened logistic, which keeps extreme ratios apart


class Ratios(NamedTuple):
    """Without a claim there is only the first."""

    swap: float
    impostor: float = -math.inf
    morph: float = -math.inf
    stranger: float = -math.inf
    """Of anyone at random. An impostor is a chosen look-alike."""

    @property
    def attacks(self) -> dict[Verdict, float]:
        return {Verdict.IMPOSTOR: self.impostor, Verdict.SWAP: self.swap, Verdict.MORPH: self.morph}

    @property
    def any_attack(self) -> float:
        return _either(self.swap, self.impostor, self.morph)

    @property
    def likeliest(self) -> Verdict:
        return max(self.attacks, key=self.attacks.__getitem__)

    @property
    def has_claim(self) -> bool:
        return math.isfinite(self.impostor)

    def towards(self, other: "Ratios", share: float) -> "Ratios":
        return Ratios(*(b if a == b else a + share * (b - a) for a, b in zip(self, other, strict=True)))

    def _beside_others(self, attack: Verdict) -> float:
        """A face that does not match makes every attack likelier than a genuine call. This is what is left of one."""
        return self.attacks[attack] - _either(0, *(ratio for each, ratio in self.attacks.items() if each is not attack))

    @property
    def scores(self) -> Scores:
        if not self.has_claim:
            return Scores(swap=_score(self.swap))
        swap, morph = (each - _either(0, self.impostor) for each in (self.swap, self.morph))
        return Scores(1 - _score(self.impostor), _score(swap), _score(morph))

    def checked(self, genuine: SurvivalCurve, allowed: float) -> tuple[Checked, ...]:
        """The likeliest attack answers for all the suspicion."""
        names = {Verdict.IMPOSTOR: "identity", Verdict.SWAP: "swap", Verdict.MORPH: "morph"}
        ratios = {each: self._beside_others(each) for each in names} | {self.likeliest: self.any_attack}
        return tuple(
            Checked(names[each], genuine.rate(ratio), allowed) for each, ratio in ratios.items() if ratio > -math.inf
        )


def _pair_quality(evidence: Evidence, comparison: Comparison) -> float:
    return math.sqrt(evidence.quality * comparison.reference.quality)


def measure(evidence: Evidence, identity: IdentityCalibration, builtin: IdentityCalibration) -> list[Measurements]:
    """One for each reference, or one alone where there is no claim."""
    picture = evidence.swap_logit, evidence.morph_logit, 1 - evidence.quality, evidence.cropped
    measured = []
    for each in evidence.comparisons:
        reference, quality = each.reference.full, _pair_quality(evidence, each)
        mismatch = -_deviations(builtin.own_photo_rate(each.builtin, quality))
        likeness = -_deviations(identity.strangers.rate(each.identity, quality))
        photo = reference.swap_logit, reference.morph_logit, 1 - each.reference.quality
        measured.append(Measurements(*picture, mismatch, likeness, each.driver, *photo, *each.morph))
    return measured or [Measurements(*picture)]


def morph_ratios(evidence: Evidence, limits: Limits) -> list[float]:
    return [limits.forgery.morph.ratio(each) for each in measure(evidence, limits.identity, limits.builtin)]


def ratios_of(evidence: Evidence, limits: Limits) -> Ratios:
    """Better references count for more, and any one of them may be the morph."""
    forgery, measured = limits.forgery, measure(evidence, limits.identity, limits.builtin)
    picture = forgery.picture.ratio(measured[0])
    if not evidence.comparisons:
        return Ratios(picture)
    weights = [each.reference.quality for each in evidence.comparisons]
    swap, stranger = (fmean(map(each.ratio, measured), weights) for each in (forgery.swap, forgery.stranger))
    # The chosen identity model may spare a face that the built-in one doubts, as against an old photo.
    spared = (
        own._replace(mismatch=min(own.mismatch, -_deviations(ORDINARY_RATE)))
        if limits.identity.could_be_genuine(each.identity, _pair_quality(evidence, each))
        else own
        for own, each in zip(measured, evidence.comparisons, strict=True)
    )
    impostor = fmean(map(forgery.impostor.ratio, spared), weights)
    morph = _either(*map(forgery.morph.ratio, measured)) - math.log(len(measured))
    return Ratios(_either(swap, picture + math.log(_OWN_HEAD_PRIOR)), impostor, morph, stranger)
