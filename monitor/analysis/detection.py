"""What a face detector returns, and the geometry of boxes."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from models.arrays import Floats, Image, Points


@dataclass(frozen=True)
class Detection:
    box: Floats
    """Left, top, right and bottom in pixels. It may reach past the picture."""
    points: Points
    confidence: float

    @property
    def width_px(self) -> float:
        return float(self.box[2] - self.box[0])

    @property
    def size_px(self) -> float:
        """The side of a square with the box's area, which changes less than the width when a head turns."""
        return float(np.sqrt(np.prod(self.box[2:] - self.box[:2])))


class Detector(Protocol):
    def detect(self, image: Image, *, min_face_px: float) -> list[Detection]:
        """Searches the whole picture. The largest face comes first."""

    def follow(self, image: Image, boxes: Floats) -> list[Detection | None]:
        """Finds the face near each of `boxes` (n, 4), at a small part of a search's cost."""


def overlap(boxes: Floats, others: Floats) -> Floats:
    """(n, m) share of the smaller box of each pair that the other covers."""
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2])
    areas = [np.prod(each[:, 2:] - each[:, :2], axis=1) for each in (boxes, others)]
    shares: Floats = np.prod(sides.clip(min=0), axis=2) / np.minimum.outer(*areas).clip(min=1)
    return shares
