"""How much the eyes and the mouth have changed between two frames, beyond what can happen to a photo.

Once a smooth flow, the light and the focus are taken out, a live face still differs in both eyes alike, or in both
halves of the mouth alike, while the skin around them stays the same. A codec's noise has no such symmetry, and a hand
or a glare changes the surroundings too.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from models.alignment import Crop, move
from models.arrays import Floats
from monitor.vision.registration import Pyramid, blur, derivative, face_weights, register

_FACE, _SIDE_PX = (40, 56, 144), 48  # left, top and side in a head; and what that is scaled to
_FEATURE_CORNERS = np.array([(67, 76), (157, 76), (85, 175), (139, 175)])
_Box = tuple[int, int, int, int]


def _cells(*boxes: _Box) -> Floats:
    mask = np.zeros((_SIDE_PX, _SIDE_PX), bool)
    for left, top, right, bottom in boxes:
        mask[top:bottom, left:right] = True
    return np.flatnonzero(mask)


class _Window:
    def __init__(self, left: int, top: int, right: int, bottom: int) -> None:
        self._part = np.s_[..., top:bottom, left:right]
        weights = np.outer(np.hanning(bottom - top + 2)[1:-1], np.hanning(right - left + 2)[1:-1])
        self._taper = np.sqrt(weights / weights.sum()).astype(np.float32)

    def cut(self, pictures: Floats) -> Floats:
        """Scaled so that its norm is a root mean square."""
        part: Floats = pictures[self._part] * self._taper
        return part


_LEFT_EYE, _RIGHT_EYE, _MOUTH = _Window(9, 8, 21, 19), _Window(27, 8, 39, 19), _Window(13, 28, 35, 41)
_CHEEKS = (11, 20, 17, 25), (31, 20, 37, 25)
_AROUND_EYES = _cells((22, 6, 26, 24), *_CHEEKS)
_AROUND_MOUTH = _cells(
    *_CHEEKS, (9, 25, 12, 36), (36, 25, 39, 36), (13, 37, 16, 42), (32, 37, 35, 42), (17, 43, 31, 46)
)
_INNER = _cells((10, 4, 38, 44))


@dataclass(frozen=True)
class Change:
    """Of the eyes or of the mouth. All are root mean squares, in grey levels."""

    symmetric: float
    """The part of the change that left and right share."""
    contrast: float
    detail_around: float
    """The largest change of detail in the skin around."""
    shade_around: float
    """The largest change of brightness there."""
    noise: float
    """The median change of detail over the face."""


def is_in_view(crop: Crop) -> bool:
    """Whether the eyes and the mouth lie inside the picture, whose edge would cross both eyes as lids do."""
    corners = move(_FEATURE_CORNERS, cv2.invertAffineTransform(crop.matrix))
    return bool(((corners >= 0) & (corners < crop.window.shape[1::-1])).all())


def grey_face(crop: Crop) -> Pyramid:
    grey = cv2.cvtColor(crop.part(*_FACE), cv2.COLOR_RGB2GRAY)
    return Pyramid(blur(cv2.resize(grey, (_SIDE_PX,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32), 0.6))


def compare(earlier: Pyramid, later: Pyramid) -> tuple[Change, Change]:
    """The change of the eyes, and that of the mouth."""
    before, after = register(earlier, later), later.grey
    shade = np.abs(blur(after - before * ((_median(after) + 1) / (_median(before) + 1)), 1.5))
    detail, change = _detail_and_change(before, after)
    # What more contrast, more focus, a small shift or more light would add to the picture.
    slopes = [derivative(detail, *orders) for orders in ((2, 0), (0, 2), (1, 0), (0, 1))]
    effects = np.stack([detail, *slopes, np.ones_like(detail)])
    weights = np.sqrt(face_weights(_SIDE_PX)).reshape(detail.shape)
    change -= np.tensordot(_fit(effects[:3] * weights, change * weights), effects[:3], 1)
    spread = np.sqrt(blur(change * change, 1.6))
    noise = _median(spread)

    def unexplained(window: _Window) -> Floats:
        causes, part = window.cut(effects), window.cut(change)
        rest: Floats = part - (_fit(causes, part) @ causes.reshape(len(causes), -1)).reshape(part.shape)
        return rest

    def summary(symmetric: float, windows: list[_Window], around: Floats) -> Change:
        contrast = max(cv2.norm(each.cut(detail)) for each in windows)
        return Change(symmetric, contrast, float(spread.take(around).max()), float(shade.take(around).max()), noise)

    left, right, mouth = map(unexplained, (_LEFT_EYE, _RIGHT_EYE, _MOUTH))
    # Lids close as each other's mirror image, but both eyes glance the same way.
    eyes = max(_shared(left, right[:, ::-1]), _shared(left, right))
    return (
        summary(eyes, [_LEFT_EYE, _RIGHT_EYE], _AROUND_EYES),
        summary(_shared(mouth, mouth[:, ::-1]), [_MOUTH], _AROUND_MOUTH),
    )


def _detail_and_change(before: Floats, after: Floats) -> tuple[Floats, Floats]:
    """The mean of two pictures' detail and its difference, with both brought to one contrast."""
    one, other = (each - blur(each, 2.5) for each in (before, after))
    energies = [float(face_weights(_SIDE_PX) @ (each * each).ravel()) + 1 for each in (one, other)]
    gain = (energies[1] / energies[0]) ** 0.25
    return (other / gain + one * gain) / 2, other / gain - one * gain


def _fit(causes: Floats, change: Floats) -> Floats:
    rows = causes.reshape(len(causes), -1)
    return np.linalg.solve(rows @ rows.T + 0.002 * np.eye(len(rows), dtype=np.float32), rows @ change.ravel())


def _median(picture: Floats) -> float:
    return float(np.partition(picture.take(_INNER), len(_INNER) // 2)[len(_INNER) // 2])


def _shared(one: Floats, other: Floats) -> float:
    """Their size if they are alike, and near 0 if unrelated. A turned face's middle lies a little aside."""
    products = one.T @ other
    most = max(float(products.trace(shift)) for shift in range(-2, 3))
    return max(most, 0) / math.sqrt(float(np.vdot(one, one) + np.vdot(other, other)) / 2 + 1e-9)
