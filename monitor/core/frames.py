"""Picks the frames worth analysing, by their time."""

import math
from dataclasses import dataclass

from models.arrays import Image


@dataclass(frozen=True)
class Frame:
    image: Image
    at_s: float
    is_still: bool = False


@dataclass
class Sampler:
    """Takes the first frame of each slot of time, so an uneven frame rate does not change the analysed rate."""

    per_second: float
    _slot: float = -math.inf

    def takes(self, at_s: float) -> bool:
        slot = math.floor(at_s * self.per_second + 1e-3)
        if slot <= self._slot:
            return False
        self._slot = slot
        return True
