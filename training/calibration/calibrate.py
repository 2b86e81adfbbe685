"""Fits the ratios and the limits on the validation calls. The curves count whole calls, as the policy's errors do."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
from scipy.special import ndtri

from models.arrays import Floats
from monitor.core.rates import ErrorRates
from monitor.decision.calibration import (
    ForgeryCalibration,
    IdentityCalibration,
    Likelihood,
    Limits,
    Measurements,
    SurvivalCurve,
    WatchCalibration,
)
from monitor.decision.checks import Ratios, measure, ratios_of
from monitor.decision.features import Evidence
from monitor.evaluation.redeciding import highest_limit_reached
from training.calibration.calls import Call, Calls, Strangers, with_unknown_tools
from training.calibration.curves import fit_check, fit_survival_curve
from training.calibration.likelihoods import fit_likelihoods
from training.calibration.readings import Readings
from training.calibration.validation import Sample

_PAIRS_THAT_AGREE = 4
_QUALITY = {"poor": -1, "poor_reference": -1, "cropped": -1}
_UNLIKE = {"mismatch": 1, "driver": -1}
_DIFFERENTIAL = dict.fromkeys(("morph_identity", "morph_appearance", "morph_landmarks"), -1)
PICTURE = {"swap_logit": 1, "morph_logit": 1, "poor": -1, "cropped": -1}
IMPOSTOR = _UNLIKE | _DIFFERENTIAL | _QUALITY
SWAP = PICTURE | _UNLIKE | _QUALITY
MORPH = {"reference_morph_logit": 1, "reference_swap_logit": 1} | _UNLIKE | _DIFFERENTIAL | _QUALITY
_STRANGER = {"likeness": -1, "driver": -1}
_LEAST_ENOUGH, _SAME_HEAD_RATE, _SUDDEN_RATE = 1.0, 1e-3, 0.01
_SELDOM = 0.1  # the real video that there is has small, tight crops, which vary far more than a call's faces


def calibrate_identity(samples: Sequence[Sample], identities: Floats, model: str) -> IdentityCalibration:
    pairs = Strangers.among(samples)
    cosines, qualities, is_other = pairs.cosines(identities), pairs.qualities, pairs.is_other
    is_own, look_alikes = pairs.is_own, np.take_along_axis(cosines, pairs.look_alikes(cosines)[:, None], axis=1)
    return IdentityCalibration(
        model,
        fit_check(cosines[is_own][:, None], look_alikes, qualities[is_own]),
        fit_survival_curve(cosines[is_other], qualities[is_other], people_agree=_PAIRS_THAT_AGREE),
    )


def _real_video(samples: Sequence[Sample]) -> list[Sample]:
    """Or else photos set in motion, which vary less, so that the larger networks examine more often."""
    videos = [each for each in samples if len(each.shots) > 1 and not each.forgery]
    return [each for each in videos if each.is_recording] or videos


def calibrate_watch(samples: Sequence[Sample], small: Readings) -> WatchCalibration:
    frames = np.array([pair for each in _real_video(samples) for pair in itertools.permutations(each.heads, 2)])
    rises, falls = np.diff(small.swap[frames, 0]), 1 - np.vecdot(*small.driver[frames.T])
    pairs = Strangers.among(samples)
    others = fit_survival_curve(pairs.cosines(small.driver)[pairs.is_other], people_agree=_PAIRS_THAT_AGREE)
    rise, fall = (round(float(np.nanquantile(each, 1 - _SELDOM)), 4) for each in (rises, falls))
    return WatchCalibration(round(others.score(_SAME_HEAD_RATE), 4), rise, fall)


def _strangers(
    samples: Sequence[Sample], readings: Readings, identity: IdentityCalibration, genuine: Sequence[Measurements]
) -> tuple[Likelihood, SurvivalCurve]:
    pairs, curve = Strangers.among(samples), identity.strangers
    cosines = pairs.cosines(readings.identity) - curve.widening * (1 - pairs.qualities)
    likeness = -ndtri(np.exp(np.interp(cosines[pairs.is_other], curve.scores, np.log(curve.rates))))
    drivers = pairs.cosines(readings.driver)[pairs.is_other]
    some = np.random.default_rng(0).integers(len(drivers), size=50_000)
    measured = [Measurements(0, 0, 0, 0, likeness=likeness[at], driver=drivers[at]) for at in some]
    (fitted,) = fit_likelihoods(genuine, [(measured, _STRANGER)], ())
    ratios = fitted.bias + fitted.weights.get("likeness", 0) * likeness + fitted.weights.get("driver", 0) * drivers
    return fitted, fit_survival_curve(-ratios, people_agree=_PAIRS_THAT_AGREE)


def _variation(genuine: Sequence[Call], ratio: Callable[[Evidence], float]) -> tuple[float, float]:
    """Twice the deviation between frames of a video, and a rare rise from one of a person's calls to another."""
    videos, people = set(_real_video([each.live for each in genuine])), dict[str, list[float]]()
    spreads = [np.var([ratio(each) for each in call.evidence], ddof=1) for call in genuine if call.live in videos]
    for call in (each for each in genuine if not each.live.is_recording):
        people.setdefault(call.live.person, []).append(fmean(map(ratio, call.evidence)))
    rises = [later - earlier for own in people.values() for earlier, later in itertools.permutations(own, 2)]
    enough = max(2 * float(np.mean(spreads)) ** 0.5, _LEAST_ENOUGH)
    return round(enough, 2), round(fit_survival_curve(np.array(rises)).score(_SUDDEN_RATE), 2)


def calibrate_forgery(
    samples: Sequence[Sample],
    readings: Readings,
    calls: Calls,
    identity: IdentityCalibration,
    watch: WatchCalibration,
    models: dict[str, str],
) -> ForgeryCalibration:
    known_morphs, calls = calls.morphs, with_unknown_tools(calls)

    def measured(group: Sequence[Call]) -> list[Measurements]:
        return [measure(each.evidence[-1], identity, identity)[0] for each in group]

    genuine, swaps = measured(calls.genuine), measured(calls.unclaimed_swaps)
    (picture,) = fit_likelihoods(measured(calls.unclaimed), [(swaps, PICTURE)], ("poor", "cropped"))
    attacks = [(measured(calls.impostors), IMPOSTOR), (measured(calls.swaps), SWAP), (measured(calls.morphs), MORPH)]
    impostor, swap, morph = fit_likelihoods(genuine, attacks, list(_QUALITY))
    stranger, strangers = _strangers(samples, readings, identity, genuine)
    photos = Strangers.among(samples).references
    blends = fit_survival_curve(*np.array([(readings.swap[each.first_head, 1], each.shots[0][1]) for each in photos]).T)
    enough, sudden = _variation(calls.unclaimed, lambda each: picture.ratio(measure(each, identity, identity)[0]))
    likelihoods, unfitted = (picture, impostor, swap, morph, stranger), (blends, blends, blends, blends)
    draft = ForgeryCalibration(models, *likelihoods, *unfitted, strangers, blends, enough, sudden, watch)
    limits = Limits(identity, identity, draft, ErrorRates())

    def curve(group: Sequence[Call], score: Callable[[Ratios], float]) -> SurvivalCurve:
        ratios = ([score(ratios_of(each, limits)) for each in call.evidence] for call in group)
        return fit_survival_curve(np.array([highest_limit_reached(each, enough) for each in ratios]))

    return replace(
        draft,
        genuine=curve(calls.genuine, lambda each: each.any_attack),
        unclaimed=curve(calls.unclaimed, lambda each: each.any_attack),
        swaps=curve(calls.swaps, lambda each: -each.swap),
        # Without its artefacts a morph is a poor photo of the caller. No limit tells those two apart.
        morphs=curve(known_morphs, lambda each: -each.morph),
    )
