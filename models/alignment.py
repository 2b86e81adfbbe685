"""Five-point alignment. Every network reads the same picture, a head, and takes its own window of it."""

import cv2
import numpy as np

from models.arrays import Floats, Image, Points

HEAD_PX = 224
FACE_PX = 150
FACE_LEFT, FACE_TOP = 37, 50
FACE = np.s_[FACE_TOP : FACE_TOP + FACE_PX, FACE_LEFT : FACE_LEFT + FACE_PX]
"""The window of a head that dlib's ResNet was trained on. The rest holds hair and ears."""
TRACES_PX = 154
TRACES = np.s_[FACE_TOP : FACE_TOP + TRACES_PX, FACE_LEFT - 2 : FACE_LEFT - 2 + TRACES_PX]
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


def warp(image: Image, matrix: Floats, size_px: int) -> Image:
    """A square picture of `image` under a similarity `matrix`. What lies outside the image is black."""
    factor = int(0.75 / np.hypot(matrix[0, 0], matrix[0, 1]))
    if factor >= 2:
        # warpAffine samples four pixels whatever the scale, which turns a large face's detail into noise.
        corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * size_px
        reach = move(corners, cv2.invertAffineTransform(matrix))
        extent = np.array(image.shape[1::-1])
        start = np.clip(reach.min(axis=0) - factor, 0, extent).astype(int)
        width, height = (np.clip(reach.max(axis=0) + 2 * factor, 0, extent).astype(int) - start) // factor
        if width and height:
            window = image[start[1] : start[1] + height * factor, start[0] : start[0] + width * factor]
            image = cv2.resize(window, (width, height), interpolation=cv2.INTER_AREA)
            matrix = np.column_stack([matrix[:, :2] * factor, move(start + (factor - 1) / 2, matrix)])
    return cv2.warpAffine(image, matrix, (size_px, size_px), flags=cv2.INTER_LINEAR)


def align(image: Image, points: Points) -> tuple[Image, Points]:
    """The upright head of the face at `points`, and where the points lie in it."""
    matrix = similarity(points, HEAD_POINTS)
    return warp(image, matrix, HEAD_PX), move(points, matrix)


def yaw(points: Points) -> float:
    """How far the nose of an aligned head lies beside the face's middle: 0 from the front, about ±1 in profile."""
    return float((points[2, 0] - points[[0, 1, 3, 4], 0].mean()) / 40)
