"""From evidence to a verdict, as a pure function."""

import math
from dataclasses import dataclass
from functools import partial

from monitor.core.verdicts import Checked, Decision, Scores, Verdict
from monitor.decision.calibration import Check, Flicker, Limits, SurvivalCurve
from monitor.decision.features import Comparison, Evidence

# Each check's part of the false-alert rate.
_IDENTITY_SHARE, _SWAP_SHARE, _MORPH_SHARE = 0.5, 0.25, 0.25
_SWITCH_RARITY = 0.1  # assumed: in at most this share of genuine calls does a hand or a mask change the face alone
_MISMATCHED_SWAP_RARITY = 0.1  # a swap is made to match, so a face that does not needs clearer traces to be called one
_KINDRED_RATE = 0.01  # a morph's contributor is more like it than all but this share of strangers
_DOUBT = 8  # a forgery score this many times more common than its alert limit still withholds `verified`


@dataclass(frozen=True)
class _Finding:
    logit: float
    rate: float
    """The share of genuine people who look at least this suspicious."""

    @classmethod
    def of(cls, check: Check, measurements: tuple[float, ...], quality: float, tries: float = 1) -> "_Finding":
        logit = check.logit(measurements)
        return cls(logit, min(check.genuine.rate(logit, quality) * tries, 1))

    @property
    def score(self) -> float:
        return 0.5 + 0.5 * math.tanh(self.logit / 4)  # a flattened logistic, which keeps extreme scores apart


def pair_quality(evidence: Evidence) -> float:
    return math.sqrt(evidence.quality * evidence.average("reference_quality"))


def picture_measurements(evidence: Evidence, flicker: Flicker) -> tuple[float, ...]:
    return (evidence.swap_logit + flicker.suspicion(evidence.steps),)


def swap_measurements(evidence: Evidence, flicker: Flicker) -> tuple[float, ...]:
    return *picture_measurements(evidence, flicker), evidence.average("head")


def _swap_finding(check: Check, measurements: tuple[float, ...], evidence: Evidence) -> _Finding:
    return _Finding.of(check, measurements, evidence.quality, tries=_SWITCH_RARITY if evidence.switched else 1)


def _swap_reason(evidence: Evidence) -> str:
    if evidence.switched:
        return "The face changed while the head stayed the same, and it shows traces of a face swap."
    return "The picture shows traces of a face swap."


def morph_measurements(comparison: Comparison) -> tuple[float, ...]:
    """The last three are the terms of the differential morph paper's equation 13."""
    return comparison.morph_logit, *comparison.morph


def decide(evidence: Evidence, limits: Limits) -> Decision:
    picture = _swap_finding(limits.forgery.picture, picture_measurements(evidence, limits.forgery.flicker), evidence)
    if evidence.comparisons:
        return _decide_claim(evidence, picture, limits)
    swap = Checked("swap", picture.rate, limits.rates.false_alert * _SWAP_SHARE)
    decision = partial(Decision, scores=Scores(swap=picture.score), checks=(swap,))
    if swap.fired:
        return decision(Verdict.SWAP, _swap_reason(evidence))
    if swap.rate < swap.limit * _DOUBT:
        return decision(Verdict.UNDECIDED, "There are weak signs of a face swap.")
    return decision(Verdict.CLEAR, "The face claims nobody and shows no sign of a swap.")


def _decide_claim(evidence: Evidence, picture: _Finding, limits: Limits) -> Decision:
    quality, similarity, allowed = pair_quality(evidence), evidence.average("identity"), limits.rates.false_alert
    mismatch = _Finding.of(limits.identity.mismatch, (similarity,), quality)
    unlike_owner = Checked("identity", mismatch.rate, allowed * _IDENTITY_SHARE)
    unlike_strangers = limits.face_passes(similarity, quality)
    morph = max(
        (
            _Finding.of(limits.forgery.morph, morph_measurements(each), quality, tries=len(evidence.comparisons))
            for each in evidence.comparisons
        ),
        key=lambda finding: finding.logit,
    )
    # An impostor's head differs from the reference too, so the head counts only under a face that passes.
    swap = picture
    if unlike_strangers:
        measurements = swap_measurements(evidence, limits.forgery.flicker)
        swap = _swap_finding(limits.forgery.picture_and_head, measurements, evidence)
    is_impostor = unlike_owner.fired and not unlike_strangers
    swapped = Checked("swap", swap.rate, allowed * _SWAP_SHARE * (_MISMATCHED_SWAP_RARITY if is_impostor else 1))
    morphed = Checked("morph", morph.rate, allowed * _MORPH_SHARE)
    scores = Scores(identity=1 - mismatch.score, swap=swap.score, morph=morph.score)
    decision = partial(Decision, scores=scores, checks=(unlike_owner, swapped, morphed))

    if swapped.fired:
        return decision(Verdict.SWAP, _swap_reason(evidence))
    # Any stranger differs from a reference, so a mismatch is a morph only by the photo's own traces.
    if is_impostor and not (morphed.fired and _is_contributor(evidence, limits)):
        return decision(Verdict.IMPOSTOR, "The face does not match the claimed person's reference.")
    if morphed.fired:
        return decision(Verdict.MORPH, "The reference photo looks blended from two people.")
    if unlike_owner.fired or not unlike_strangers:
        return decision(Verdict.UNDECIDED, "The face resembles the reference, but not closely enough.")

    def is_ruled_out(finding: _Finding, check: Checked, forgeries: SurvivalCurve) -> bool:
        is_rare = forgeries.rate(-finding.logit, quality) <= limits.rates.missed_forgery
        return is_rare and check.rate >= check.limit * _DOUBT

    if not is_ruled_out(swap, swapped, limits.forgery.swaps):
        return decision(Verdict.UNDECIDED, "The face matches, but a face swap cannot be ruled out.")
    if not is_ruled_out(morph, morphed, limits.forgery.morphs):
        return decision(Verdict.UNDECIDED, "The face matches, but the reference may be blended from two people.")
    return decision(Verdict.VERIFIED, "The face matches the claim, with no sign of a swap or a morph.")


def _is_contributor(evidence: Evidence, limits: Limits) -> bool:
    return any(
        limits.looks_blended(each.morph_logit, each.reference_quality)
        and limits.identity.strangers.rate(each.identity, 1) <= _KINDRED_RATE
        for each in evidence.comparisons
    )
