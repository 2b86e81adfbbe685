"""Lays pictures out as a meeting's gallery view does."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from models.arrays import Image

_GAP_PX, _BACKDROP = 4, 28


def gallery_view(pictures: Sequence[Image], size_px: tuple[int, int] = (1920, 1080)) -> Image:
    """Each fills its tile, and loses its edges where the shapes differ."""
    across = math.ceil(math.sqrt(len(pictures)))
    width, height = (side // across - _GAP_PX for side in size_px)
    view = np.full((size_px[1], size_px[0], 3), _BACKDROP, np.uint8)
    for at, picture in enumerate(pictures):
        scale = max(width / picture.shape[1], height / picture.shape[0])
        tile = cv2.resize(
            picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        )
        spare_y, spare_x = (tile.shape[0] - height) // 2, (tile.shape[1] - width) // 2
        top, left = at // across * (height + _GAP_PX), at % across * (width + _GAP_PX)
        view[top : top + height, left : left + width] = tile[spare_y : spare_y + height, spare_x : spare_x + width]
    return view
