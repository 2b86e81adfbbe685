"""What cameras, filters and calls do to any face. Real and forged faces get the same, so none of it is a clue."""

import cv2
import numpy as np
from numpy.random import Generator

from models.alignment import HEAD_PX
from models.arrays import Image, Points
from models.blending import Outline, blend, face_mask, pixel_grid

_SIZE = (HEAD_PX, HEAD_PX)
_NOISE = np.random.default_rng(0).standard_normal((2 * HEAD_PX, 2 * HEAD_PX, 3), np.float32)
_RESAMPLERS = (cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA)


def recolour(image: Image, rng: Generator, strength: float) -> Image:
    saturation = 1 + strength * rng.uniform(-0.5, 0.4)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    gains = (1 + strength * rng.uniform(-0.3, 0.3)) * (1 + strength * rng.uniform(-0.1, 0.1, (3, 1)))
    return cv2.transform(image, np.hstack([mix * gains, np.full((3, 1), strength * rng.uniform(-20, 20))]))


def soften(image: Image, rng: Generator, scale: float) -> Image:
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=_RESAMPLERS[rng.integers(3)])
    return cv2.resize(small, image.shape[1::-1], interpolation=_RESAMPLERS[rng.integers(2)])


def sharpen(image: Image, rng: Generator) -> Image:
    amount = rng.uniform(0.3, 1.5)
    return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), rng.uniform(0.8, 2)), -amount, 0)


def smooth_skin(image: Image, rng: Generator) -> Image:
    return cv2.bilateralFilter(image, 5, rng.uniform(15, 50), 3)


def add_noise(image: Image, rng: Generator, deviation: float) -> Image:
    top, left = rng.integers(HEAD_PX, size=2)
    noise = _NOISE[top : top + image.shape[0], left : left + image.shape[1]]
    return cv2.add(image, noise * np.float32(deviation), dtype=cv2.CV_8U)


def recompress(image: Image, rng: Generator, quality: int) -> Image:
    """Through JPEG, or through lossy WebP, which is a VP8 key frame."""
    suffix, setting = (".webp", cv2.IMWRITE_WEBP_QUALITY) if rng.random() < 0.35 else (".jpg", cv2.IMWRITE_JPEG_QUALITY)
    decoded = cv2.imdecode(cv2.imencode(suffix, image[..., ::-1], [setting, quality])[1], cv2.IMREAD_COLOR_RGB)
    assert decoded is not None
    return decoded


def grey(image: Image) -> Image:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def print_and_scan(image: Image, rng: Generator) -> Image:
    """Ink that spreads, a narrower range of tones, a halftone screen, paper grain and the scanner's sharpening."""
    image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.1))
    black, white = rng.uniform(5, 35), rng.uniform(220, 252)
    image = cv2.LUT(
        image, (black + (white - black) * np.linspace(0, 1, 256) ** rng.uniform(0.8, 1.25)).astype(np.uint8)
    )
    waves = pixel_grid(HEAD_PX) @ rng.uniform(0.9, 2.4, (2, 3)).astype(np.float32)
    image = cv2.add(recolour(image, rng, 0.6), np.sin(waves) * np.float32(rng.uniform(0, 5)), dtype=cv2.CV_8U)
    return sharpen(add_noise(image, rng, rng.uniform(1, 4)), rng)


def meeting_filters(image: Image, points: Points, rng: Generator) -> Image:
    """Beauty filters and blurred or replaced backgrounds: seams around a face that is nobody else's."""
    if rng.random() < 0.12:
        mask = face_mask(points, Outline(45, 30, 35, 28, 8)) if rng.random() < 0.4 else np.ones(_SIZE, np.float32)
        image = blend(smooth_skin(image, rng), image, mask)
    if rng.random() < 0.12:
        person = np.zeros(_SIZE, np.float32)
        cv2.ellipse(person, (112, 105), (int(rng.integers(72, 90)), int(rng.integers(95, 115))), 0, 0, 360, 1.0, -1)
        person[170:, 55:170] = 1
        backdrop = rng.integers(256, size=(*rng.integers(1, 6, size=2), 3), dtype=np.uint8)
        behind = cv2.blur(image, (15, 15)) if rng.random() < 0.5 else cv2.resize(backdrop, _SIZE)
        image = blend(image, behind, cv2.blur(person, (5, 5)))
    return image


def misalign(image: Image, rng: Generator) -> Image:
    """The detector's error, a mirror, and sometimes a picture's edge close to the face."""
    matrix = cv2.getRotationMatrix2D((112, 125), rng.normal(0, 2.5), rng.normal(1, 0.035))
    matrix[:, 2] = matrix[:, 2] + rng.normal(0, 1.5, 2)
    image = cv2.warpAffine(cv2.flip(image, 1) if rng.random() < 0.5 else image, matrix, _SIZE)
    if rng.random() < 0.15:
        top, bottom, left, right = rng.integers(1, (60, 45, 50, 50))
        image[:top] = image[-bottom:] = image[:, :left] = image[:, -right:] = 0
    return image


def augment(image: Image, rng: Generator, video_share: float = 0) -> Image:
    return misalign(degrade(image, rng, video_share), rng)


def as_a_reference(image: Image, rng: Generator) -> Image:
    """A photo as it reaches enrolment: saved again, perhaps printed and scanned, perhaps grey."""
    if rng.random() < 0.2:
        image = print_and_scan(image, rng)
    return degrade(grey(image) if rng.random() < 0.12 else image, rng, video_share=0)


def degrade(image: Image, rng: Generator, video_share: float) -> Image:
    """One draw of lighting, camera and codec, from untouched to a dim 45 px face at a low bit rate."""
    if rng.random() < 0.7:
        image = recolour(image, rng, 1)
    if rng.random() < 0.12:
        image = sharpen(image, rng)
    if rng.random() < 0.07:
        image = grey(image)
    if rng.random() < 0.15:
        curve = 255 * rng.uniform(0.3, 0.8) * np.linspace(0, 1, 256) ** rng.uniform(0.9, 1.4)
        image = cv2.LUT(image, curve.astype(np.uint8))
    if rng.random() < 0.85:
        scale = rng.uniform(0.35, 1)
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=_RESAMPLERS[rng.integers(3)])
        if rng.random() < 0.15:
            image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.1))
        if rng.random() < 0.3:
            image = add_noise(image, rng, rng.uniform(1, 7))
        if rng.random() < video_share:
            from training.synthesis.codecs import through_a_call  # PyAV, which a machine that only trains may lack

            image = through_a_call(image, rng)
        else:
            image = recompress(image, rng, int(rng.integers(30, 96)))
    return cv2.resize(image, _SIZE)
