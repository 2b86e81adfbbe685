"""Lays one small grey picture of a face over another, by the smooth flow that a moved or bent photo would show."""

from functools import cache

import cv2
import numpy as np

from models.arrays import Floats

_POWERS = [(across, down) for across in range(4) for down in range(4 - across)]
_BENDS = np.array([sum(each) > 1 for each in _POWERS] * 2, np.float32)
_LEVELS = ((1.0, 4), (0.3, 3))  # the cost of bending and the number of steps, at half size and then at full size
_MOST_ERROR = 0.7  # so that a blink or a finger does not pull the flow


@cache
def _basis(side_px: int) -> tuple[Floats, Floats, Floats]:
    """Each pixel's x and y, its cubic terms, and its weight, which falls to 0 around the face."""
    pixels = np.indices((side_px, side_px), np.float32)[::-1]
    x, y = (pixels.reshape(2, -1) + 0.5) * 2 / side_px - 1
    weights = (3 * (1 - (x / 0.85) ** 4 - (y / 0.95) ** 4)).clip(0, 1)
    return pixels, np.stack([x**across * y**down for across, down in _POWERS]), weights


def face_weights(side_px: int) -> Floats:
    return _basis(side_px)[2]


def blur(picture: Floats, sigma_px: float) -> Floats:
    return cv2.GaussianBlur(picture, (2 * round(2.5 * sigma_px) + 1,) * 2, sigma_px)


def derivative(picture: Floats, across: int, down: int) -> Floats:
    return cv2.Sobel(picture, -1, across, down, ksize=1, scale=0.5 if across + down == 1 else 1)


class Pyramid:
    """A square picture, with its detail at two sizes. The detail has even contrast, so that light does not matter."""

    def __init__(self, grey: Floats) -> None:
        self.grey = grey
        details = [each - blur(each, 3) for each in (cv2.pyrDown(grey), grey)]
        self.levels = [each / np.sqrt(blur(each * each, 4) + 4) for each in details]


def register(moving: Pyramid, fixed: Pyramid) -> Floats:
    """`moving`'s picture where `fixed` has it, by Lucas and Kanade's method with a cubic flow."""
    flow = np.zeros(len(_BENDS), np.float32)
    for source, target, (bending, steps) in zip(moving.levels, fixed.levels, _LEVELS, strict=True):
        _, terms, weights = _basis(len(target))
        slopes = np.vstack([terms * derivative(target, 1, 0).ravel(), terms * derivative(target, 0, 1).ravel()])
        weighted, costs = slopes * weights, bending * _BENDS + np.float32(0.01)
        # With `@`, BLAS would start threads for a product of this size, and wait 20 ms for them on a busy machine.
        inverse = np.linalg.inv(np.einsum("ik,jk->ij", weighted, slopes) + np.diag(costs))
        flow *= 2
        for _ in range(steps):
            errors = (target - _warp(source, flow, cv2.INTER_LINEAR)).ravel().clip(-_MOST_ERROR, _MOST_ERROR)
            flow += inverse @ (1.3 * (weighted @ errors) - costs * flow)  # longer steps make up for the clipping
    return _warp(moving.grey, flow, cv2.INTER_CUBIC)


def _warp(picture: Floats, flow: Floats, interpolation: int) -> Floats:
    pixels, terms, _ = _basis(len(picture))
    x, y = pixels + (flow.reshape(2, -1) @ terms).reshape(pixels.shape)
    return cv2.remap(picture, x, y, interpolation, None, cv2.BORDER_REPLICATE)
