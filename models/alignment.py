"""Five-point alignment. Every network reads the same picture, a head, and takes its own window of it."""

import math

import cv2
import numpy as np

from models.arrays import Floats, Image, Points

HEAD_PX = 224
FACE_PX = 150
FACE_LEFT, FACE_TOP = 37, 50
FACE = np.s_[FACE_TOP : FACE_TOP + FACE_PX, FACE_LEFT : FACE_LEFT + FACE_PX]
"""The window of a head that dlib's ResNet was trained on. The rest holds hair and ears."""
INNER_FACE = np.s_[82:170, 68:156]
"""From the brows to the mouth."""
ARTEFACTS_PX = 154
ARTEFACTS = np.s_[FACE_TOP : FACE_TOP + ARTEFACTS_PX, FACE_LEFT - 2 : FACE_LEFT - 2 + ARTEFACTS_PX]
"""The window that the swap network reads."""

_DLIB_POINTS = np.array([(47.8, 46.0), (102.3, 46.0), (74.9, 78.6), (51.2, 106.2), (98.4, 106.0)])
HEAD_POINTS: Points = _DLIB_POINTS + np.array([FACE_LEFT, FACE_TOP])


def similarity(source: Points, target: Points) -> Floats:
    """The 2×3 rotation, scale and shift that takes `source` closest to `target`, by least squares."""
    start, end = source @ (1, 1j), target @ (1, 1j)
    centred = start - start.mean()
    turn = np.vdot(centred, end - end.mean()) / np.vdot(centred, centred)
    shift = end.mean() - turn * start.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def move(points: Points, matrix: Floats) -> Points:
    moved: Points = points @ matrix[:, :2].T + matrix[:, 2]
    return moved


def _window(image: Image, matrix: Floats, size_px: int) -> tuple[Image, Floats]:
    """The part of `image` that a warp reads, and the matrix from there."""
    # In plain numbers, since NumPy takes longer over these few than OpenCV takes over the pixels.
    (a, b, x), (c, d, y) = cv2.invertAffineTransform(matrix).tolist()
    # warpAffine samples four pixels whatever the scale, which turns a large face's detail into noise.
    factor, spans = max(int(0.75 * math.hypot(a, b)), 1), []
    for start, across, down, extent in ((x, a, b, image.shape[1]), (y, c, d, image.shape[0])):
        reach = [start + size_px * step for step in (0, across, down, across + down)]
        first, last = (int(min(max(each, 0), extent)) for each in (min(reach) - factor, max(reach) + 2 * factor))
        spans.append((first, (last - first) // factor))
    (left, width), (top, height) = spans
    if not width or not height:
        return np.zeros((1, 1, *image.shape[2:]), image.dtype), matrix
    window, middle = image[top : top + height * factor, left : left + width * factor], (factor - 1) / 2
    if factor > 1:
        window = cv2.resize(window, (width, height), interpolation=cv2.INTER_AREA)
    return window, matrix @ ((factor, 0, left + middle), (0, factor, top + middle), (0, 0, 1))


def warp(image: Image, matrix: Floats, size_px: int) -> Image:
    """A square picture of `image` under a similarity `matrix`. What lies outside the image is black."""
    return cv2.warpAffine(*_window(image, matrix, size_px), (size_px, size_px), flags=cv2.INTER_LINEAR)


class Crop:
    """A head that is not aligned yet. A GPU aligns it itself, so the CPU does only when someone needs the picture."""

    def __init__(self, window: Image, matrix: Floats, head: Image | None = None) -> None:
        self.window, self.matrix, self._head = window, matrix, head

    @classmethod
    def at(cls, image: Image, points: Points) -> tuple["Crop", Points]:
        """Of the face at `points`, and where the points lie in its head."""
        matrix = similarity(points, HEAD_POINTS)
        window, inner = _window(image, matrix, HEAD_PX)
        return cls(np.ascontiguousarray(window), inner), move(points, matrix)

    @classmethod
    def of(cls, head: Image) -> "Crop":
        return cls(head, np.eye(2, 3), head)

    def part(self, left: int, top: int, side_px: int, step: int = 1) -> Image:
        """A square of the head, of every `step`th pixel."""
        matrix = (self.matrix - ((0, 0, left), (0, 0, top))) / step
        return cv2.warpAffine(self.window, matrix, (side_px // step, side_px // step), flags=cv2.INTER_LINEAR)

    @property
    def head(self) -> Image:
        if self._head is None:
            self._head = self.part(0, 0, HEAD_PX)
        return self._head

    def mirrored(self) -> "Crop":
        return Crop(self.window, self.matrix * ((-1,), (1,)) + ((0, 0, HEAD_PX - 1), (0, 0, 0)))


def lower_face(crop: Crop) -> Image:
    """From the eyes to the chin, at 32 px."""
    return cv2.resize(crop.part(48, 80, 128, 2), (32, 32), interpolation=cv2.INTER_AREA)


def align(image: Image, points: Points) -> tuple[Image, Points]:
    """The upright head of the face at `points`, and where the points lie in it."""
    crop, head_points = Crop.at(image, points)
    return crop.head, head_points


def yaw(points: Points) -> float:
    """How far the nose of an aligned head lies beside the face's middle: 0 from the front, about ±1 in profile."""
    across: list[float] = points[:, 0].tolist()
    return (across.pop(2) - sum(across) / 4) / 40
