"""Pairs the validation calls with references, and fits every limit on them."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import compress, cycle

import numpy as np

from models.arrays import Floats
from monitor.decision.calibration import (
    Check,
    Flicker,
    ForgeryCalibration,
    IdentityCalibration,
    NonMatedScores,
    SurvivalCurve,
)
from monitor.decision.features import Claim, Evidence, head_of
from monitor.decision.policy import morph_measurements, pair_quality, picture_measurements, swap_measurements
from monitor.inference.engine import Engine
from monitor.inference.tracer import disentangle
from training.calibration.curves import fit_check, fit_flicker, fit_survival_curve
from training.calibration.validation import Seen, Validation

_PAIRS_THAT_AGREE, _PEOPLE_OF_A_SOURCE = 4, 20


@dataclass(frozen=True)
class Calls:
    """The evidence of each kind of validation call."""

    unclaimed: list[Evidence]
    unclaimed_swaps: list[Evidence]
    genuine: list[Evidence]
    impostors: list[Evidence]
    """Against the closest look-alike among the validation people."""
    swaps: list[Evidence]
    morphs: list[Evidence]


def _evidence(live: Seen, claimed: Seen | None) -> Evidence | None:
    if not live.call or (claimed and not claimed.reference):
        return None
    return live.call.evidence(Claim("", (claimed.reference,)) if claimed and claimed.reference else None)


def meetings(validation: Validation) -> dict[str, list[tuple[Seen, Evidence]]]:
    """By the fields of `Calls`, with who was seen. No genuine call meets a reference made from its own photo."""
    of: dict[str, list[Seen]] = {}
    for each in validation.real:
        of.setdefault(each.person, []).append(each)

    by_row = {each.row: [each] for each in validation.real}

    def others(person: str, row: int) -> list[Seen]:
        return [each for each in of.get(person, []) if each.row != row][:3]

    calls, references = _usable(validation)
    cosines = _cosines(calls, references, *_identities(calls, references))
    pairs: dict[str, Iterable[tuple[Seen, Seen | None]]] = {
        "unclaimed": ((each, None) for each in validation.real),
        "unclaimed_swaps": ((each, None) for each in validation.swaps),
        "genuine": (
            (group[index], group[(index + step) % len(group)])
            for group in of.values()
            for index in range(len(group))
            for step in range(1, min(len(group), 3))
        ),
        "impostors": ((call, references[np.nanargmax(row)]) for call, row in zip(calls, cosines, strict=True)),
        # The pasted photo may be the reference itself, when the claimed person's is public.
        "swaps": (
            (swap, other)
            for swap in validation.swaps
            for other in others(swap.other, swap.other_row)[:2] + by_row.get(swap.other_row, [])
        ),
        "morphs": (
            (live, morph)
            for morph in validation.morphs
            for live in others(morph.person, morph.row)[:1] + others(morph.other, morph.other_row)[:1]
        ),
    }
    return {
        kind: [(live, evidence) for live, claimed in group if (evidence := _evidence(live, claimed))]
        for kind, group in pairs.items()
    }


def pair_up(validation: Validation) -> Calls:
    return Calls(**{kind: [evidence for _, evidence in group] for kind, group in meetings(validation).items()})


def _usable(validation: Validation) -> tuple[list[Seen], list[Seen]]:
    return [each for each in validation.real if each.call], [each for each in validation.real if each.reference]


def _identities(calls: list[Seen], references: list[Seen]) -> tuple[Floats, Floats]:
    return (
        np.array([each.call.identity for each in calls if each.call], np.float32),
        np.array([each.reference.identity for each in references if each.reference]),
    )


def _cosines(calls: list[Seen], references: list[Seen], live: Floats, stored: Floats) -> Floats:
    """(calls, references); NaN where the reference is of the person at the camera, or of the face that they wear."""
    owners = np.array([each.person for each in references])
    same = (np.array([(each.person, each.other) for each in calls])[..., None] == owners).any(axis=1)
    return np.where(same, np.nan, live @ stored.T)


def _strangers(
    calls: list[Seen], references: list[Seen], live: Floats, stored: Floats, *, traced: bool
) -> SurvivalCurve:
    cosines = _cosines(calls, references, live, stored)
    seen = np.array([each.call.quality for each in calls if each.call])[:, None]
    kept = np.array([each.reference.quality for each in references if each.reference])
    # A trace knows only the call's quality.
    qualities = np.broadcast_to(seen, cosines.shape) if traced else np.sqrt(seen * kept)
    known = ~np.isnan(cosines)
    return fit_survival_curve(cosines[known], qualities[known], people_agree=_PAIRS_THAT_AGREE)


def _drivers(validation: Validation, engine: Engine) -> tuple[SurvivalCurve, NonMatedScores]:
    """Swaps are disentangled with a photo of the face that they wear, where there is one."""
    real, references = _usable(validation)
    calls = real + validation.swaps
    live = np.array([each.call.driver for each in calls if each.call], np.float32)
    stored = np.array([each.reference.full.driver for each in references if each.reference])
    photos = {each.person: embedding for each, embedding in zip(references, stored, strict=True)}
    worn = np.array([photos.get(each.other, 0 * stored[0]) for each in calls])
    drivers, entries = disentangle(engine.disentangler, live, worn), disentangle(engine.disentangler, stored)
    sources = np.array([each.person.partition(":")[0] for each in (*calls, *references)])
    people = Counter(name.partition(":")[0] for name in photos)
    # Strangers from one camera or studio look more alike, and a watchlist may well be of such.
    groups = [sources == source for source, count in people.items() if count >= _PEOPLE_OF_A_SOURCE]

    def worst(live: Floats, stored: Floats) -> SurvivalCurve:
        tails = []
        for seen, kept in (np.split(each, [len(calls)]) for each in groups or [sources == sources]):
            pair = list(compress(calls, seen)), list(compress(references, kept))
            tails.append(_strangers(*pair, live[seen], stored[kept], traced=True))
        scores = np.max([each.scores for each in tails], axis=0)
        return SurvivalCurve(tuple(scores.tolist()), tails[0].rates, min(each.widening for each in tails))

    heads = _strangers(calls, references, head_of(live), head_of(stored), traced=True)
    return heads, NonMatedScores(worst(drivers, entries), worst(head_of(drivers), head_of(entries)))


def _check(
    genuine: list[Evidence],
    attacks: list[Evidence],
    measure: Callable[[Evidence], tuple[float, ...]],
    quality: Callable[[Evidence], float],
) -> Check:
    rows = [np.array([measure(each) for each in group]) for group in (genuine, attacks)]
    return fit_check(rows[0], rows[1], np.array([quality(each) for each in genuine]))


def calibrate_identity(validation: Validation, calls: Calls, model: str) -> IdentityCalibration:
    mismatch = _check(calls.genuine, calls.impostors, lambda each: (each.average("identity"),), pair_quality)
    usable = _usable(validation)
    return IdentityCalibration(model, mismatch, _strangers(*usable, *_identities(*usable), traced=False))


def calibrate_forgery(
    validation: Validation, calls: Calls, recordings: list[tuple[bool, Evidence]], engine: Engine
) -> ForgeryCalibration:
    """`recordings` say whether each is swapped."""
    real, swapped = ([each for forged, each in recordings if forged is kind] for kind in (False, True))
    flicker = fit_flicker(
        *(np.array([(each.swap_logit, *(each.steps or ())) for each in group]) for group in (real, swapped))
    )
    references = [each.reference for each in validation.real if each.reference]
    heads, bystanders = _drivers(validation, engine)

    def swap_check(
        genuine: list[Evidence], swaps: list[Evidence], measure: Callable[[Evidence, Flicker], tuple[float, ...]]
    ) -> Check:
        # A photo set in motion does not flicker as a real face does, so it borrows a genuine recording's steps.
        steps = cycle([each.steps for each in real] or [None])
        genuine, swaps = (
            [replace(each, steps=each.steps or next(steps)) for each in group] for group in (genuine, swaps)
        )
        return _check(genuine, swaps, lambda each: measure(each, flicker), lambda each: each.quality)

    def of_reference(evidence: Evidence) -> tuple[float, ...]:
        return morph_measurements(evidence.comparisons[0])

    swaps = calls.swaps + _fainter(calls)
    picture_and_head = swap_check(calls.genuine, swaps, swap_measurements)
    morph = _check(calls.genuine, calls.morphs, of_reference, pair_quality)
    return ForgeryCalibration(
        models=engine.forgery_models,
        flicker=flicker,
        picture=swap_check(calls.unclaimed, calls.unclaimed_swaps, picture_measurements),
        picture_and_head=picture_and_head,
        morph=morph,
        swaps=_innocence(swaps, lambda each: picture_and_head.logit(swap_measurements(each, flicker))),
        morphs=_innocence(calls.morphs, lambda each: morph.logit(of_reference(each))),
        blends=fit_survival_curve(*np.array([(each.full.morph_logit, each.quality) for each in references]).T),
        heads=heads,
        bystanders=bystanders,
    )


def _fainter(calls: Calls) -> list[Evidence]:
    """The swaps as an unknown tool would leave them. On one that was held out, the network's margin halved."""
    usual = float(np.median([each.swap_logit for each in calls.genuine]))
    return [replace(each, swap_logit=(each.swap_logit + usual) / 2) for each in calls.swaps]


def _innocence(forgeries: list[Evidence], logit: Callable[[Evidence], float]) -> SurvivalCurve:
    return fit_survival_curve(
        -np.array([logit(each) for each in forgeries]), np.array([pair_quality(each) for each in forgeries])
    )
