"""How much a picture of a face is worth as evidence, and what is wrong with it."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from models.alignment import align, yaw
from models.arrays import Image
from monitor.analysis.detection import Detection

_INNER_FACE = np.s_[82:170, 68:156]


class Flaw(StrEnum):
    SMALL = "too small"
    DARK = "too dark"
    WASHED_OUT = "washed out"
    BLURRED = "blurred"
    TURNED = "turned away"
    CUT_OFF = "partly outside the picture"


@dataclass(frozen=True)
class Quality:
    score: float
    """From near 0 to 1: the weight of this picture in a rolling mean, and how far the limits can be trusted."""
    flaw: Flaw | None
    """Set when the picture is too poor to decide on."""
    sharpness: float


def cut_head(image: Image, detection: Detection) -> tuple[Image, Quality]:
    head, head_points = align(image, detection.points)
    grey = cv2.cvtColor(head[_INNER_FACE], cv2.COLOR_RGB2GRAY).astype(np.float32)
    # The brightest parts and the contrast, not the mean, so that dark skin in good light is not a dark picture.
    shadows, highlights = np.percentile(grey[::2, ::2], (3, 97))
    fine, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, 2))
    sharpness = float((fine - coarse).std() / ((coarse - cv2.blur(coarse, (25, 25))).std() + 1))
    inside = np.minimum(detection.points, np.array(image.shape[1::-1]) - detection.points).min() / detection.size_px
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
    surroundings = ((head[::8, ::8].max(axis=2) > 4).mean() - 0.15) / 0.6
    score = 0.001 if flaw else float(np.prod(0.3 + 0.7 * np.clip([*margins.values(), surroundings], 0, 1)))
    return head, Quality(score, flaw, sharpness)
