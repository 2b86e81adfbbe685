"""Lays a batch's crops end to end in buffers that a GPU uploads whole. This is the host's share of a batch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from models.alignment import Crop
from models.arrays import Floats, Image, Integers

MOST_FACES = 256
_MOST_PIXELS = 2**24  # 256 crops of a usual size, or a few dozen of the largest


class Buffers(NamedTuple):
    pixels: Image
    layout: Integers
    """Each crop's start, width and height."""
    backward: Floats
    """What takes a place in a head to its crop."""

    @classmethod
    def empty(cls) -> "Buffers":
        pixels, layout = np.zeros((_MOST_PIXELS, 3), np.uint8), np.zeros((MOST_FACES, 3), np.int64)
        return cls(pixels, layout, np.zeros((MOST_FACES, 2, 3), np.float32))


def stage(crops: Sequence[Crop], buffers: Buffers) -> Iterator[tuple[int, int]]:
    """Yields the numbers of faces and of pixels that are staged, whenever there is room for no more."""
    (pixels, layout, backward), count, end = buffers, 0, 0
    for crop in crops:
        height, width = crop.window.shape[:2]
        if count == len(layout) or end + width * height > len(pixels):
            yield count, end
            count = end = 0
        pixels[end : end + width * height].reshape(height, width, 3)[:] = crop.window
        layout[count], backward[count] = (end, width, height), cv2.invertAffineTransform(crop.matrix)
        count, end = count + 1, end + width * height
    yield count, end
