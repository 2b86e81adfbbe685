"""What the networks read from faces and references, and the numbers that a verdict is decided on."""

import math
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Image
from monitor.core.rolling import RollingMean, unit


@dataclass(frozen=True)
class FullReading:
    """The outputs of the costlier networks, which do not see every frame. Embeddings have unit length."""

    swap_logit: float
    morph_logit: float
    driver: Floats
    morph: Floats
    """(2, 3, width): identity, appearance and landmarks, as a trusted image and as one in question."""
    builtin: Floats
    """By the built-in identity model, which the likelihood ratios are fitted with, whichever model is chosen."""


@dataclass(frozen=True)
class Reading:
    identity: Floats
    full: FullReading | None


@dataclass(frozen=True)
class Reference:
    identity: Floats
    full: FullReading
    """By the networks that examine."""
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
class Picture:
    head: Image
    quality: float
    at_s: float


@dataclass(frozen=True)
class Comparison:
    """A live face's rolling embeddings against one reference, as cosines."""

    reference: Reference
    identity: float
    builtin: float
    driver: float
    morph: tuple[float, ...]


@dataclass(frozen=True)
class Evidence:
    """What one examination says."""

    swap_logit: float
    morph_logit: float
    quality: float
    cropped: float
    comparisons: tuple[Comparison, ...]
    """One for each reference of the claimed person; none where the face claims nobody."""


class TrackFeatures:
    """One face's rolling means. Without a half-life they cover the whole track."""

    def __init__(self, half_life_s: float = math.inf) -> None:
        self._watched_swap = RollingMean(half_life_s)
        self._identity, self._builtin, self._quality, self._watched_driver, self._morph, self._driver = (
            RollingMean(half_life_s) for _ in range(6)
        )

    def add(self, reading: Reading, *, quality: float, at_s: float) -> None:
        self._identity.add(reading.identity, quality=quality, at_s=at_s)
        self._quality.add(quality, quality=quality, at_s=at_s)
        if reading.full:
            self._builtin.add(reading.full.builtin, quality=quality, at_s=at_s)
            self._watched_driver.add(reading.full.driver, quality=quality, at_s=at_s)
            self._watched_swap.add(reading.full.swap_logit, quality=quality, at_s=at_s)
            self._morph.add(reading.full.morph[0], quality=quality, at_s=at_s)

    def add_examination(self, examined: FullReading, *, quality: float, at_s: float) -> None:
        self._driver.add(examined.driver, quality=quality, at_s=at_s)

    @property
    def identity(self) -> Floats | None:
        return _direction(self._identity)

    @property
    def watched_driver(self) -> Floats | None:
        """By the small network, which reads every full pass."""
        return _direction(self._watched_driver)

    @property
    def watched_swap_logit(self) -> float:
        """Infinite before the first full pass."""
        return math.inf if self._watched_swap.mean is None else float(self._watched_swap.mean)

    @property
    def driver(self) -> Floats | None:
        """By the network that examines, as references and the watchlist are."""
        return _direction(self._driver)

    @property
    def morph(self) -> Floats | None:
        return _direction(self._morph)

    @property
    def quality(self) -> float:
        return 0.0 if self._quality.mean is None else float(self._quality.mean)

    def evidence(self, examined: FullReading, cropped: float, claim: Claim | None) -> Evidence:
        """`examined` must have been added."""
        identity, builtin, driver, morph = self.identity, _direction(self._builtin), self.driver, self.morph
        assert identity is not None and builtin is not None and driver is not None and morph is not None
        comparisons = tuple(
            Comparison(
                each,
                float(identity @ each.identity),
                float(builtin @ each.full.builtin),
                float(driver @ each.full.driver),
                tuple(np.vecdot(morph, each.full.morph[1]).tolist()),
            )
            for each in (claim.references if claim else ())
        )
        return Evidence(examined.swap_logit, examined.morph_logit, self.quality, cropped, comparisons)


def _direction(rolling: RollingMean) -> Floats | None:
    return None if rolling.mean is None else unit(rolling.mean)
