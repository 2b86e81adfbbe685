"""What the networks read from faces and references, and the numbers that a verdict is decided on."""

import math
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from monitor.core.rolling import RollingMean, unit

_STEP_S = (0.3, 1.3)  # full passes this far apart make a step; it covers 2 frames a second


@dataclass(frozen=True)
class FullReading:
    """The outputs of the costlier networks, which do not see every frame. Embeddings have unit length."""

    swap_logit: float
    morph_logit: float
    driver: Floats
    """The tracer's embedding, before it is disentangled."""
    morph: Floats
    """(2, 3, width): identity, appearance and landmarks, as a trusted image and as one in question."""


def head_of(driver: Floats) -> Floats:
    """The half of a driver embedding that is read from around the face, which a swap leaves alone."""
    return unit(driver[..., : driver.shape[-1] // 2])


@dataclass(frozen=True)
class Reading:
    identity: Floats
    full: FullReading | None


@dataclass(frozen=True)
class Reference:
    identity: Floats
    full: FullReading
    quality: float
    id: int | None = None
    """In the store, if it comes from there."""


@dataclass(frozen=True, eq=False)
class Claim:
    name: str
    references: tuple[Reference, ...]

    @property
    def driver(self) -> Floats:
        return unit(np.mean([each.full.driver for each in self.references], axis=0))


@dataclass(frozen=True)
class Comparison:
    """A live face against one reference. The similarities are cosines."""

    identity: float
    head: float
    morph: tuple[float, ...]
    """Of the morph network's identity, appearance and landmarks."""
    morph_logit: float
    """The reference's own traces of blending."""
    reference_quality: float


@dataclass(frozen=True)
class Evidence:
    quality: float
    swap_logit: float
    comparisons: tuple[Comparison, ...]
    """One for each reference of the claimed person; none where the face claims nobody."""
    steps: tuple[float, float] | None = None
    """The mean log distance that the inner face and the head move between full passes; None for a still."""
    switched: bool = False
    """The face has just taken another's place on the same head."""

    def average(self, name: str) -> float:
        """The mean of one field of the comparisons, in which better references count for more."""
        total: float = sum(getattr(each, name) * each.reference_quality for each in self.comparisons)
        return total / sum(each.reference_quality for each in self.comparisons)


class TrackFeatures:
    """One face's rolling means. Without a half-life it covers the whole track."""

    def __init__(self, half_life_s: float = math.inf) -> None:
        self._identity, self._quality = RollingMean(half_life_s), RollingMean(half_life_s)
        # A swap can be switched on with no other change, so its evidence is the first to fade.
        self._swap = RollingMean(half_life_s / 2)
        self._driver, self._morph = RollingMean(half_life_s), RollingMean(half_life_s)
        self._steps = RollingMean(2 * half_life_s)
        self._last: tuple[FullReading, float] | None = None

    def add(self, reading: Reading, *, quality: float, at_s: float) -> None:
        samples: list[tuple[RollingMean, Floats | float]] = [
            (self._identity, reading.identity),
            (self._quality, quality),
        ]
        if look := reading.full:
            samples += [(self._swap, look.swap_logit), (self._driver, look.driver), (self._morph, look.morph[0])]
            if self._last and _STEP_S[0] <= at_s - self._last[1] <= _STEP_S[1]:
                before = self._last[0]
                cosines = look.morph[0, 0] @ before.morph[0, 0], head_of(look.driver) @ head_of(before.driver)
                samples.append((self._steps, np.log(1.01 - np.array(cosines))))
            self._last = look, at_s
        for mean, sample in samples:
            mean.add(sample, quality=quality, at_s=at_s)

    @property
    def identity(self) -> Floats | None:
        return None if self._identity.mean is None else unit(self._identity.mean)

    @property
    def driver(self) -> Floats | None:
        return None if self._driver.mean is None else unit(self._driver.mean)

    @property
    def morph(self) -> Floats | None:
        return None if self._morph.mean is None else unit(self._morph.mean)

    @property
    def quality(self) -> float:
        return 0.0 if self._quality.mean is None else float(self._quality.mean)

    def evidence(self, claim: Claim | None) -> Evidence | None:
        """None until the first full pass."""
        identity, driver, morph = self.identity, self.driver, self.morph
        if identity is None or driver is None or morph is None or self._swap.mean is None:
            return None
        comparisons = tuple(
            Comparison(
                identity=float(identity @ reference.identity),
                head=float(head_of(driver) @ head_of(reference.full.driver)),
                morph=tuple(np.vecdot(morph, reference.full.morph[1]).tolist()),
                morph_logit=reference.full.morph_logit,
                reference_quality=reference.quality,
            )
            for reference in (claim.references if claim else ())
        )
        steps = None if self._steps.mean is None else (float(self._steps.mean[0]), float(self._steps.mean[1]))
        return Evidence(self.quality, float(self._swap.mean), comparisons, steps)
