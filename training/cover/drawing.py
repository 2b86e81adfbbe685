"""Draws what covers a face onto an aligned head."""

import cv2
import numpy as np
from numpy.random import Generator

from models.alignment import HEAD_PX
from models.arrays import Floats, Image
from models.blending import blend

_SIZE = (HEAD_PX, HEAD_PX)
_MASK = np.array([(56, 124), (84, 120), (112, 112), (140, 120), (168, 124), (160, 172), (112, 198), (64, 172)])
_USUAL_COLOURS = ((170, 205, 230), (235, 235, 235), (28, 28, 32), (160, 205, 195))


def _material(head: Image, other: Image, rng: Generator) -> Image:
    """Flat or pleated cloth, a patterned one, or skin, in the head's own light."""
    kind, light = rng.random(), float(head[90:130, 80:144].mean()) / 140
    if kind < 0.15:
        corner = other[: rng.integers(20, 70), : rng.integers(20, 50)]
        return cv2.resize(corner, _SIZE)
    colour = _USUAL_COLOURS[rng.integers(4)] if kind < 0.55 else rng.uniform(10, 250, 3)
    cloth = np.full((*_SIZE, 3), head[112:124, 84:96].mean(axis=(0, 1)) / light if kind > 0.85 else colour, np.float32)
    if rng.random() < 0.7:
        folds = rng.normal(1, rng.uniform(0.02, 0.12), (rng.integers(2, 40), rng.integers(2, 7))).astype(np.float32)
        cloth *= cv2.resize(folds, _SIZE, interpolation=cv2.INTER_CUBIC)[..., None]
    lit: Image = (cloth * min(light ** rng.random(), 1.1)).clip(0, 255).astype(np.uint8)
    return lit


def _shape(corners: Floats, rng: Generator) -> Floats:
    shape = np.zeros(_SIZE, np.float32)
    cv2.fillPoly(shape, [corners.round().astype(np.int32)], 1.0)
    return cv2.GaussianBlur(shape, (0, 0), rng.uniform(0.5, 2))


def covered(head: Image, other: Image, rng: Generator) -> Image:
    """By a mask, which may have slipped below the nose, or by something held up. `other` lends its background."""
    corners = _MASK + rng.normal(0, 4, _MASK.shape)
    corners[:5, 1] += rng.uniform(-4, 20)
    if rng.random() < 0.3:
        left, top, right = rng.uniform((20, 108, 148), (76, 136, 204))
        corners = np.array([(left, top), (right, top), (right, 224), (left, 224)]) + rng.normal(0, 4, (4, 2))
    return blend(_material(head, other, rng), head, _shape(corners, rng))


def brushed(head: Image, other: Image, rng: Generator) -> Image:
    """By a microphone, a finger or a mask on the chin, which leave the face to be seen."""
    corners = rng.uniform((70, 150), (154, 200)) + rng.uniform(6, 15, 2) * np.array(
        [(-1, -1), (1, -1), (1, 3), (-1, 3)]
    )
    if rng.random() < 0.3:
        corners = np.column_stack([_MASK[:, 0], np.maximum(_MASK[:, 1] + 8, rng.uniform(174, 186))])
    return blend(_material(head, other, rng), head, _shape(corners, rng))
