"""What a face detector returns, and the geometry of boxes."""

import math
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
    turns: int = 0
    """The quarter turns of the picture, anticlockwise, after which the face is upright."""

    @property
    def width_px(self) -> float:
        across = self.turns % 2
        return float(self.box[across + 2] - self.box[across])

    @property
    def size_px(self) -> float:
        """The side of a square with the box's area, which changes less than the width when a head turns."""
        left, top, right, bottom = self.box.tolist()
        return math.sqrt(abs((right - left) * (bottom - top)))


class Detector(Protocol):
    def detect(self, image: Image, *, min_face_px: float, known: Floats | None = None) -> list[Detection]:
        """Searches the whole picture, except for the faces in the boxes `known`. The largest face comes first."""

    def follow(self, image: Image, boxes: Floats) -> list[Detection | None]:
        """Finds the face near each of `boxes` (n, 4), at a small part of a search's cost."""


def overlap(boxes: Floats, others: Floats) -> Floats:
    """(n, m) share of the smaller box of each pair that the other covers."""
    sides = np.maximum(np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2]), 0)
    areas = [(each[:, 2] - each[:, 0]) * (each[:, 3] - each[:, 1]) for each in (boxes, others)]
    shares: Floats = sides[..., 0] * sides[..., 1] / np.maximum(np.minimum.outer(*areas), 1)
    return shares
