"""Pairs the validation calls with references, and gives each pair's evidence as the service would have it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Floats, Integers
from monitor.core.rolling import unit
from monitor.decision.features import Claim, Evidence, Reference, TrackFeatures
from training.calibration.readings import Readings
from training.calibration.validation import Sample

_REFERENCES_A_CALL = 2
_MISLABELLED = "celeba"  # a few of every hundred of its photos are filed under someone else
_CHOICE_OF_IMPOSTORS = 60
_FADINGS = (1.0, 0.5, 0.25)


@dataclass(frozen=True)
class Call:
    live: Sample
    evidence: tuple[Evidence, ...]
    """Of each examination."""


@dataclass(frozen=True)
class Calls:
    unclaimed: list[Call]
    unclaimed_swaps: list[Call]
    genuine: list[Call]
    impostors: list[Call]
    """Against the closest look-alike among a few dozen people."""
    swaps: list[Call]
    morphs: list[Call]


@dataclass(frozen=True)
class Strangers:
    """Every call of a person who has a reference, against every reference of someone else."""

    calls: list[Sample]
    references: list[Sample]
    is_other: Floats
    """(calls, references)."""

    @classmethod
    def among(cls, samples: Sequence[Sample]) -> "Strangers":
        references = [
            each for each in samples if each.is_reference and not each.forgery and each.source != _MISLABELLED
        ]
        people = {each.person for each in references}
        calls = [each for each in samples if each.person in people and not each.is_reference and not each.forgery]
        callers, owners = (np.array([each.person for each in group]) for group in (calls, references))
        return cls(calls, references, callers[:, None] != owners)

    def cosines(self, embeddings: Floats) -> Floats:
        live, stored = (
            unit(np.array([embeddings[each.heads].mean(axis=0) for each in group]))
            for group in (self.calls, self.references)
        )
        cosines: Floats = live @ stored.T
        return cosines

    def look_alikes(self, likeness: Floats) -> Integers:
        """For each call, the most alike of some references, as a gang picks one of its members."""
        draws = np.random.default_rng(0).random(self.is_other.shape) * len(self.references)
        offered = np.where(self.is_other, likeness - 4 * (draws > _CHOICE_OF_IMPOSTORS), -np.inf)
        return np.asarray(offered.argmax(axis=1))

    @property
    def is_own(self) -> Floats:
        """(calls, references): for each call, a few other photos of the same person."""
        live, stored = (np.array([each.photo for each in group]) for group in (self.calls, self.references))
        is_own = ~self.is_other & (live[:, None] != stored)
        few: Floats = is_own & (is_own.cumsum(axis=1) <= _REFERENCES_A_CALL)
        return few

    @property
    def qualities(self) -> Floats:
        live, stored = (np.array([each.shots[0][1] for each in group]) for group in (self.calls, self.references))
        qualities: Floats = np.sqrt(np.outer(live, stored))
        return qualities


def evidence_of(live: Sample, claimed: Sample | None, readings: Readings) -> tuple[Evidence, ...]:
    claim, features, evidence = None, TrackFeatures(), []
    if claimed:
        photo = readings.of(claimed.first_head)
        assert photo.full
        claim = Claim(claimed.person, (Reference(photo.identity, photo.full, claimed.shots[0][1]),))
    for head, (at_s, quality, cropped) in zip(live.heads, live.shots, strict=True):
        features.add(reading := readings.of(head), quality=quality, at_s=at_s)
        assert reading.full
        features.add_examination(reading.full, quality=quality, at_s=at_s)
        evidence.append(features.evidence(reading.full, cropped, claim))
    return tuple(evidence)


def pair_up(samples: Sequence[Sample], readings: Readings) -> Calls:
    """No genuine call meets a reference that was made from its own photo."""
    strangers, real = Strangers.among(samples), dict[tuple[str, bool], list[Sample]]()
    for each in (*strangers.calls, *strangers.references):
        real.setdefault((each.person, each.is_reference), []).append(each)

    closest = strangers.look_alikes(strangers.cosines(readings.identity) + strangers.cosines(readings.driver) / 2)
    calls = [each for each in samples if not each.is_reference]
    pairs: dict[str, Iterable[tuple[Sample, Sample | None]]] = {
        "unclaimed": ((each, None) for each in calls if not each.forgery),
        "unclaimed_swaps": ((each, None) for each in calls if each.forgery),
        "genuine": ((strangers.calls[live], strangers.references[own]) for live, own in np.argwhere(strangers.is_own)),
        "impostors": ((live, strangers.references[at]) for live, at in zip(strangers.calls, closest, strict=True)),
        # The pasted photo may be the reference itself, when the claimed person's is public.
        "swaps": ((swap, other) for swap in calls for other in real.get((swap.other, True), [])[:3]),
        "morphs": (
            (live, morph)
            for morph in samples
            if morph.forgery == "morph"
            for person, photo in ((morph.person, morph.photo), (morph.other, morph.other_photo))
            for live in [each for each in real.get((person, False), []) if each.photo != photo][:1]
        ),
    }
    return Calls(
        **{kind: [Call(pair[0], evidence_of(*pair, readings)) for pair in group] for kind, group in pairs.items()}
    )


def with_unknown_tools(calls: Calls) -> Calls:
    """The networks were trained on the tools that forge validation faces, and others leave fainter artefacts.

    So each forgery also counts with a half and a quarter of its logits' lead over genuine faces.
    """
    usual = np.median([(each.evidence[0].swap_logit, each.evidence[0].morph_logit) for each in calls.unclaimed], axis=0)

    def faded(swap_logit: float, morph_logit: float, share: float) -> dict[str, float]:
        logits = usual + share * (np.array([swap_logit, morph_logit]) - usual)
        return dict(zip(("swap_logit", "morph_logit"), logits.tolist(), strict=True))

    def swap(evidence: Evidence, share: float) -> Evidence:
        return replace(evidence, **faded(evidence.swap_logit, evidence.morph_logit, share))  # type: ignore[arg-type]

    def morph(evidence: Evidence, share: float) -> Evidence:
        (comparison,) = evidence.comparisons
        full = comparison.reference.full
        full = replace(full, **faded(full.swap_logit, full.morph_logit, share))  # type: ignore[arg-type]
        return replace(evidence, comparisons=(replace(comparison, reference=replace(comparison.reference, full=full)),))

    changes = {
        kind: [
            Call(call.live, tuple(fade(each, share) for each in call.evidence))
            for share in _FADINGS
            for call in getattr(calls, kind)
        ]
        for kind, fade in (("unclaimed_swaps", swap), ("swaps", swap), ("morphs", morph))
    }
    return replace(calls, **changes)
