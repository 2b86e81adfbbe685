"""From evidence to a verdict, as a pure function."""

import math
from dataclasses import dataclass
from enum import StrEnum

from monitor.analysis.calibration import Check, Flicker, Limits, Tail
from monitor.analysis.evidence import Comparison, Evidence


class Verdict(StrEnum):
    """From the most reassuring to the gravest."""

    VERIFIED = "verified"
    CLEAR = "clear"
    UNDECIDED = "undecided"
    MORPH = "morph"
    LOOP = "loop"
    IMPOSTOR = "impostor"
    SWAP = "swap"

    @property
    def gravity(self) -> int:
        return list(Verdict).index(self)

    @property
    def alerts(self) -> bool:
        return self.gravity > Verdict.UNDECIDED.gravity


@dataclass(frozen=True)
class Scores:
    """From 0 to 1; higher is more the claimed person, more swapped, more morphed."""

    identity: float | None = None
    swap: float | None = None
    morph: float | None = None


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str
    scores: Scores = Scores()


# Each check's part of the false-alert rate.
_IDENTITY_SHARE, _SWAP_SHARE, _MORPH_SHARE = 0.5, 0.25, 0.25
_SWITCH_RARITY = 0.1  # assumed: in at most this share of genuine calls does a hand or a mask change the face alone
_MISMATCHED_SWAP_RARITY = 0.1  # a swap is made to match, so a face that does not needs clearer traces to be called one
_DOUBT = 8  # a forgery score this many times more common than its alert limit still withholds `verified`


@dataclass(frozen=True)
class _Finding:
    logit: float
    rate: float
    """The share of genuine people who look at least this suspicious."""

    @classmethod
    def of(cls, check: Check, measurements: tuple[float, ...], quality: float, tries: float = 1) -> "_Finding":
        logit = check.logit(measurements)
        return cls(logit, check.genuine.rate(logit, quality) * tries)

    @property
    def score(self) -> float:
        return 0.5 + 0.5 * math.tanh(self.logit / 4)  # a flattened logistic, which keeps extreme scores apart


def pair_quality(evidence: Evidence) -> float:
    return math.sqrt(evidence.quality * evidence.average("reference_quality"))


def picture_measurements(evidence: Evidence, flicker: Flicker) -> tuple[float, ...]:
    return (evidence.swap_logit + flicker.suspicion(evidence.steps),)


def swap_measurements(evidence: Evidence, flicker: Flicker) -> tuple[float, ...]:
    return *picture_measurements(evidence, flicker), evidence.average("driver")


def _swap_finding(check: Check, measurements: tuple[float, ...], evidence: Evidence) -> _Finding:
    return _Finding.of(check, measurements, evidence.quality, tries=_SWITCH_RARITY if evidence.switched else 1)


def _swap_reason(evidence: Evidence) -> str:
    if evidence.switched:
        return "The face changed while the head stayed the same, and it shows traces of a face swap."
    return "The picture shows traces of a face swap."


def morph_measurements(comparison: Comparison) -> tuple[float, ...]:
    return comparison.morph_logit, comparison.morph


def decide(evidence: Evidence, limits: Limits) -> Decision:
    picture = _swap_finding(limits.forgery.picture, picture_measurements(evidence, limits.forgery.flicker), evidence)
    if evidence.comparisons:
        return _decide_claim(evidence, picture, limits)
    scores = Scores(swap=picture.score)
    if picture.rate < limits.rates.false_alert * _SWAP_SHARE:
        return Decision(Verdict.SWAP, _swap_reason(evidence), scores)
    if picture.rate < limits.rates.false_alert * _SWAP_SHARE * _DOUBT:
        return Decision(Verdict.UNDECIDED, "There are weak signs of a face swap.", scores)
    return Decision(Verdict.CLEAR, "The face claims nobody and shows no sign of a swap.", scores)


def _decide_claim(evidence: Evidence, picture: _Finding, limits: Limits) -> Decision:
    quality, similarity, allowed = pair_quality(evidence), evidence.average("identity"), limits.rates.false_alert
    mismatch = _Finding.of(limits.identity.mismatch, (similarity,), quality)
    unlike_owner = mismatch.rate < allowed * _IDENTITY_SHARE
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
    scores = Scores(identity=1 - mismatch.score, swap=swap.score, morph=morph.score)

    is_impostor = unlike_owner and not unlike_strangers
    if swap.rate < allowed * _SWAP_SHARE * (_MISMATCHED_SWAP_RARITY if is_impostor else 1):
        return Decision(Verdict.SWAP, _swap_reason(evidence), scores)
    if is_impostor:
        return Decision(Verdict.IMPOSTOR, "The face does not match the claimed person's reference.", scores)
    if morph.rate < allowed * _MORPH_SHARE:
        return Decision(Verdict.MORPH, "The reference photo looks blended from two people.", scores)
    if unlike_owner or not unlike_strangers:
        return Decision(Verdict.UNDECIDED, "The face resembles the reference, but not closely enough.", scores)

    def is_ruled_out(finding: _Finding, forgeries: Tail, share: float) -> bool:
        is_rare = forgeries.rate(-finding.logit, quality) <= limits.rates.missed_forgery
        return is_rare and finding.rate >= allowed * share * _DOUBT

    if not is_ruled_out(swap, limits.forgery.swaps, _SWAP_SHARE):
        return Decision(Verdict.UNDECIDED, "The face matches, but a face swap cannot be ruled out.", scores)
    if not is_ruled_out(morph, limits.forgery.morphs, _MORPH_SHARE):
        return Decision(
            Verdict.UNDECIDED, "The face matches, but the reference may be blended from two people.", scores
        )
    return Decision(Verdict.VERIFIED, "The face matches the claim, with no sign of a swap or a morph.", scores)
