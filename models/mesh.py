"""MediaPipe's face mesh (Kartynnik et al., 2019): which of its 468 points lie where.

Left and right are the picture's, and every line of points runs from left to right.
"""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats

MESH, MESH_POINTS, INPUT_PX = "mesh", 468, 192

UPPER_LIDS = np.array([(33, 246, 161, 160, 159, 158, 157, 173, 133), (362, 398, 384, 385, 386, 387, 388, 466, 263)])
LOWER_LIDS = np.array([(33, 7, 163, 144, 145, 153, 154, 155, 133), (362, 382, 381, 380, 374, 373, 390, 249, 263)])
UPPER_LIP = np.array([78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308])
LOWER_LIP = np.array([78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308])
"""The lips' inner edges."""
OUTLINE = np.array([
    (10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377),
    (152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109),
]).ravel()  # fmt: skip
"""Clockwise from the top of the forehead."""
CHIN = 152

# Points that neither the jaw nor the eyelids move.
_LEFT, _RIGHT = [33, 133, 234, 127, 116], [263, 362, 454, 356, 345]
_TOP, _BOTTOM = [10, 151, 109, 338], [2, 164, 98, 327]


@dataclass(frozen=True)
class Mesh:
    points: Floats
    """(468, 3) in the pixels of an aligned head: x to the right, y down, z away from the camera."""
    presence: float
    """The network's logit that it was shown a face."""

    @property
    def spans(self) -> tuple[Floats, Floats]:
        """The vectors across the skull and down it."""
        left, right, top, bottom = (self.points[each].mean(axis=0) for each in (_LEFT, _RIGHT, _TOP, _BOTTOM))
        return right - left, bottom - top
