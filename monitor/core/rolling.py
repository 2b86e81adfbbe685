"""The rolling mean that all evidence is kept in."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats


@dataclass
class RollingMean:
    """A quality-weighted mean in which a sample's weight halves every `half_life_s`."""

    half_life_s: float
    mean: Floats | None = None
    _weight: float = 0.0
    _at_s: float = 0.0

    def add(self, sample: Floats | float, *, quality: float, at_s: float) -> None:
        self._weight = self._weight * 0.5 ** (max(at_s - self._at_s, 0) / self.half_life_s) + quality
        self._at_s = at_s
        value = np.asarray(sample, np.float64)
        self.mean = value if self.mean is None else self.mean + (value - self.mean) * (quality / self._weight)


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-24)[..., None]
    return scaled
