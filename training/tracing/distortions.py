"""The paper's six distortions at five levels. Its own parameters are in a supplement, so these are the project's."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from models.arrays import Image
from training.synthesis import augment

LEVELS = range(1, 6)


def _salt_and_pepper(image: Image, level: int, rng: Generator) -> Image:
    hit = rng.random((*image.shape[:2], 1)) < 0.01 * level
    return np.where(hit, 255 * rng.integers(2, size=hit.shape, dtype=np.uint8), image)


def _jpeg(image: Image, level: int, _: Generator) -> Image:
    encoded = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 110 - 20 * level])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


DISTORTIONS: dict[str, Callable[[Image, int, Generator], Image]] = {
    "Gaussian noise, σ 5 to 25": lambda image, level, rng: augment.add_noise(image, rng, 5 * level),  # noqa: RUF001
    "salt and pepper, 1 to 5%": _salt_and_pepper,
    "Gaussian blur, σ 0.7 to 3.5": lambda image, level, _: cv2.GaussianBlur(image, (0, 0), 0.7 * level),  # noqa: RUF001
    "median blur, 3 to 11 px": lambda image, level, _: cv2.medianBlur(image, 2 * level + 1),
    "JPEG, quality 90 to 10": _jpeg,
    "colour jitter, ±12 to 60%": lambda image, level, rng: augment.recolour(image, rng, 0.4 * level),
}
