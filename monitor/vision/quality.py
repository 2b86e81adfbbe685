"""How much a picture of a face is worth as evidence, and what is wrong with it."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

import cv2
import numpy as np

from models.alignment import HEAD_PX, INNER_FACE, Crop, yaw
from models.arrays import Floats, Image
from monitor.vision.detection import Detection

_FLAWED_SCORE = 0.001
_INNER_FACE = INNER_FACE[1].start, INNER_FACE[0].start, INNER_FACE[0].stop - INNER_FACE[0].start
_SHADOWS, _HIGHLIGHTS = 58, 1877  # the 3rd and the 97th percentile among every other pixel of it


class Flaw(StrEnum):
    SMALL = "too small"
    DARK = "too dark"
    WASHED_OUT = "washed out"
    BLURRED = "blurred"
    TURNED = "turned away"
    CUT_OFF = "partly outside the picture"
    COVERED = "covered"


@dataclass(frozen=True)
class Quality:
    score: float
    """From near 0 to 1: the weight of this picture in a rolling mean, and how far the limits can be trusted."""
    flaw: Flaw | None
    """Set when the picture is too poor to decide on."""
    sharpness: float
    cropped: float
    """The share of the aligned head that lies outside the picture."""

    def flawed(self, flaw: Flaw) -> "Quality":
        return replace(self, score=_FLAWED_SCORE, flaw=flaw)


def cut_head(image: Image, detection: Detection) -> tuple[Image, Quality]:
    crop, _, quality = crop_head(image, detection)
    return crop.head, quality


def crop_head(image: Image, detection: Detection) -> tuple[Crop, Image, Quality]:
    """With a sketch of the head, an eighth of its size."""
    crop, head_points = Crop.at(image, detection.points)
    sketch, inner = crop.part(0, 0, HEAD_PX, 8), cv2.cvtColor(crop.part(*_INNER_FACE), cv2.COLOR_RGB2GRAY)
    # The brightest parts and the contrast, not the mean, so that dark skin in good light is not a dark picture.
    shadows, highlights = np.sort(inner[::2, ::2], axis=None, kind="stable")[[_SHADOWS, _HIGHLIGHTS]].tolist()
    grey = inner.astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, 2))
    sharpness = _spread(fine - coarse) / (_spread(coarse - cv2.blur(coarse, (25, 25))) + 1)
    height, width = image.shape[:2]
    inside = min(min(x, y, width - x, height - y) for x, y in detection.points.tolist()) / detection.size_px
    # Each is 0 where a decision stops being possible, and 1 where more no longer helps.
    margins = {
        Flaw.SMALL: (detection.size_px - 36) / 64,
        Flaw.DARK: (highlights - 24) / 70,
        Flaw.WASHED_OUT: (highlights - shadows - 10) / 40,
        Flaw.BLURRED: (sharpness - 0.13) / 0.17,
        Flaw.TURNED: (0.85 - abs(yaw(head_points))) / 0.55,
        Flaw.CUT_OFF: inside / 0.05,
    }
    flaw = next((flaw for flaw, margin in margins.items() if margin <= 0), None)
    # The networks judge a face against its surroundings, and err far more on a tight crop, which leaves them black.
    black = cv2.countNonZero(cv2.inRange(sketch, (0, 0, 0), (4, 4, 4))) / len(sketch) ** 2
    factors = (0.3 + 0.7 * min(max(each, 0), 1) for each in (*margins.values(), (0.85 - black) / 0.6))
    return crop, sketch, Quality(_FLAWED_SCORE if flaw else math.prod(factors), flaw, sharpness, black)


def _spread(values: Floats) -> float:
    return float(cv2.meanStdDev(values)[1].item())
