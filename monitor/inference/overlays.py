"""Two tiny networks for what lies over a face: a mask or a hand in a call, and security lines on a document."""

from pathlib import Path

import numpy as np

from models.alignment import FACE, Crop, lower_face
from models.arrays import Image
from models.catalogue import CLEANER, COVER, model_id, weights_file
from monitor.inference.onnx_runtime import Session

_COVERED_LOGIT = 0.0
_LINED_LEVELS, _TILES = 0.3, 5


class CoverDetector:
    def __init__(self, weights: Path) -> None:
        self._session = Session(weights_file(weights, COVER))

    def logit(self, crop: Crop) -> float:
        return float(self._session(lower_face(crop)[None])[0].item())

    def __call__(self, crop: Crop) -> bool:
        return self.logit(crop) > _COVERED_LOGIT


class LineCleaner:
    def __init__(self, weights: Path) -> None:
        self._session = Session(file := weights_file(weights, CLEANER))
        self.model_id = model_id(file)

    def __call__(self, head: Image) -> Image | None:
        """The head without its lines, or None if it has none. Hairs look alike, but do not cross most of a face."""
        lines = self._session(head[None])[0][0]
        side = len(lines[FACE]) // _TILES
        tiles = np.square(lines[FACE]).reshape(_TILES, side, _TILES, side, 3).mean(axis=(1, 3, 4))
        if np.median(tiles) < _LINED_LEVELS**2:
            return None
        cleaned: Image = (head - lines).round().clip(0, 255).astype(np.uint8)
        return cleaned
