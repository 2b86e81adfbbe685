"""Swaps in enough variety that no single artefact gives them away."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from models import blending
from models.alignment import HEAD_PX
from models.arrays import Floats, Image
from models.blending import Head, Outline
from training.data.pack import MarkedHead
from training.synthesis import augment
from training.synthesis.warps import hull_mask, triangle_flow


class Forgery(NamedTuple):
    image: Image
    mask: Floats | None = None
    """Where the face was replaced, if that is known."""


def random_outline(rng: Generator) -> Outline:
    """From brows to lower lip, as the first swappers cut, to hairline and jaw."""
    reach = rng.uniform(0, 1)
    above, beside, below, cheek = np.array([14, 15, 10, 9]) + np.array([28, 16, 26, 21]) * (
        reach + rng.normal(0, 0.15, 4)
    )
    return Outline(above, beside, below, cheek, feather=rng.uniform(1.5, 8))


def wobble(rng: Generator, deviation_px: float) -> Floats:
    cells = int(rng.integers(4, 10))
    coarse = rng.normal(0, deviation_px, (cells, cells, 2)).astype(np.float32)
    return cv2.resize(coarse, (HEAD_PX, HEAD_PX), interpolation=cv2.INTER_CUBIC)


def fit(driver: MarkedHead, donor: MarkedHead, rng: Generator) -> Image:
    way = rng.random()
    if way < 0.4:
        flow = triangle_flow(driver.landmarks, donor.landmarks)
    else:
        flow = blending.fitting_flow(driver, donor) if way < 0.75 else blending.point_flow(driver.points, donor.points)
    return blending.displace(donor.image, flow)


def disturb(image: Image, rng: Generator) -> Image:
    """A face that differs from itself as a swapper's output would (Shiohara and Yamasaki, 2022)."""
    image = augment.recolour(image, rng, rng.uniform(0.15, 0.6))
    return blending.displace(image, wobble(rng, rng.uniform(0.5, 2.5)) + rng.normal(0, 1.5, 2).astype(np.float32))


def paste(face: Image, driver: Head, rng: Generator, *, recolour: bool) -> Forgery:
    """Sets `face`, already fitted, into the driver's head: blurrier than its surroundings, as sharp, or sharper."""
    outline = random_outline(rng)
    mask = blending.displace(blending.face_mask(driver.points, outline), wobble(rng, 2.5))
    head = driver.image
    if recolour:
        face = blending.match_colour(face, head, mask)
        if rng.random() < 0.6:
            face = blending.match_lighting(face, head, rng.uniform(8, 25))
    finish = rng.random()
    if finish < 0.3:
        face = augment.soften(face, rng, rng.uniform(0.3, 0.7))
    elif finish < 0.55:
        face = augment.sharpen(augment.smooth_skin(face, rng), rng)
    if 0.4 < finish < 0.7:
        head = lower_quality(head, rng)
    # A donor photo's edge would leave a black wedge that no real swapper makes.
    shown = cv2.blur((cv2.cvtColor(face, cv2.COLOR_RGB2GRAY) > 1).astype(np.float32), (9, 9))
    mask = mask * (2 * shown - 1).clip(0, 1)
    return Forgery(blending.blend(face, head, mask), mask)


def average_in(driver: Head, donor: Head, rng: Generator) -> Image:
    """The driver's expression and light with part of the donor's features, as a generator keeps some of its input."""
    fitted = blending.displace(donor.image, blending.fitting_flow(driver, donor))
    lit = blending.match_lighting(fitted, driver.image, rng.uniform(4, 9))
    whole = np.where(fitted[..., 1:2] > 1, lit, driver.image)  # where the donor's photo ends, the driver stays
    share = rng.uniform(0.4, 0.9)
    face = cv2.addWeighted(driver.image, 1 - share, whole, share, 0)
    return blending.displace(face, wobble(rng, rng.uniform(0, 1)))


def paste_seamlessly(face: Image, driver: Head, rng: Generator) -> Forgery:
    """The whole face under a soft edge, with its contrast and sharpness restored, so that neither gives it away."""
    above, beside, below, cheek = np.array([34, 25, 28, 23]) + rng.normal(0, 4, 4)
    outline = Outline(above, beside, below, cheek, feather=rng.uniform(5, 10))
    mask = blending.face_mask(driver.points, outline)
    face = blending.match_colour(face, driver.image, mask)
    coarse = [cv2.GaussianBlur(each, (0, 0), 1.5) for each in (face, driver.image)]
    have, want = (
        cv2.mean(cv2.absdiff(each, blurred), (mask > 0.5).astype(np.uint8))[1] + 0.05
        for each, blurred in zip((face, driver.image), coarse, strict=True)
    )
    gain = min(want / have * rng.uniform(0.7, 1.3), 3)
    return Forgery(blending.blend(cv2.addWeighted(face, gain, coarse[0], 1 - gain, 0), driver.image, mask), mask)


def paste_rendered(face: Image, driver: MarkedHead, rng: Generator) -> Forgery:
    """A generator's face as it drew it, which is often cleaner than the camera's picture around it."""
    mask = hull_mask(
        driver.landmarks, inset=rng.uniform(0, 0.2), forehead_px=rng.uniform(8, 25), feather_px=rng.uniform(2, 7)
    )
    if rng.random() < 0.6:
        face = blending.match_colour(face, driver.image, mask)
    if rng.random() < 0.25:
        face = augment.sharpen(face, rng)
    return Forgery(
        blending.blend(face, lower_quality(driver.image, rng) if rng.random() < 0.2 else driver.image, mask), mask
    )


def lower_quality(image: Image, rng: Generator) -> Image:
    """A poor camera's picture, which a restored face stands out from."""
    image = augment.soften(image, rng, rng.uniform(0.35, 0.8))
    return augment.add_noise(image, rng, rng.uniform(1, 5)) if rng.random() < 0.4 else image
