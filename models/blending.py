"""Five-point warps and blends of aligned heads: the forgeries of training and of the demo."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.alignment import HEAD_POINTS, HEAD_PX, similarity
from models.arrays import Floats, Image, Points


def pixel_grid(cells: int) -> Floats:
    """(cells, cells, 2) x and y of the middle of each cell, in a head's pixels."""
    middles = (np.arange(cells, dtype=np.float32) + 0.5) * (HEAD_PX / cells) - 0.5
    return np.stack(np.meshgrid(middles, middles), axis=-1)


_GRID, _COARSE = pixel_grid(HEAD_PX), pixel_grid(28)
_REACH_PX = 40
_FLOW_PX = HEAD_PX // 2


@dataclass(frozen=True)
class Head:
    image: Image
    points: Points


@dataclass(frozen=True)
class Outline:
    """The part of a face that a blend replaces, in pixels of an aligned head."""

    above_eyes: float = 22
    beside_eyes: float = 22
    below_mouth: float = 26
    beside_mouth: float = 18
    feather: float = 5


def displace(image: Image, flow: Floats) -> Image:
    """Each pixel is fetched from its own place plus `flow` (224, 224, 2)."""
    return cv2.remap(image, _GRID + flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def point_flow(wanted: Points, found: Points) -> Floats:
    """The smooth flow that brings what lies at `found` to `wanted`."""

    def nearness(places: Floats) -> Floats:
        return np.exp(-((places[..., None, :] - wanted) ** 2).sum(axis=-1) / (2 * _REACH_PX**2))  # type: ignore[no-any-return]

    weights = np.linalg.solve(nearness(wanted) + 0.01 * np.eye(len(wanted)), found - wanted)
    return cv2.resize((nearness(_COARSE) @ weights).astype(np.float32), (HEAD_PX, HEAD_PX))


def fitting_flow(target: Head, donor: Head) -> Floats:
    """The flow that lays `donor` over `target`: the five points, then optical flow for brows, lips and jaw."""
    flow = point_flow(target.points, donor.points)
    pair = [_relief(image) for image in (target.image, displace(donor.image, flow))]
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(1)
    finder.setPatchStride(4)
    finder.setVariationalRefinementIterations(0)
    rest = cv2.GaussianBlur(finder.calc(pair[0], pair[1], None).clip(-4, 4), (0, 0), 4)  # type: ignore[call-overload]
    return flow + cv2.resize(rest * 2, (HEAD_PX, HEAD_PX))


def _relief(image: Image) -> Image:
    """Edges with the lighting taken out, which two different people's faces have in common."""
    grey = cv2.cvtColor(cv2.resize(image, (_FLOW_PX, _FLOW_PX)), cv2.COLOR_RGB2GRAY)
    return cv2.divide(grey, cv2.blur(grey, (15, 15)), scale=128)


def face_mask(points: Points, outline: Outline) -> Floats:
    """(224, 224), 1 inside the outline and 0 outside. It follows the nose, as the face's far side shrinks in a turn."""
    left_eye, right_eye, nose, left_mouth, right_mouth = points
    turn = float(np.clip((nose[0] - HEAD_POINTS[2, 0]) / 30, -0.7, 0.7))
    corners = [nose]
    for side, eye, mouth in ((-1, left_eye, left_mouth), (1, right_eye, right_mouth)):
        out = side * (1 - side * turn)
        corners += [
            eye + np.array([out * outline.beside_eyes * 0.6, -outline.above_eyes]),
            eye + np.array([out * outline.beside_eyes, 0]),
            mouth + np.array([out * outline.beside_mouth, 0]),
            mouth + np.array([-side * 8, outline.below_mouth]),
        ]
    small = np.zeros((HEAD_PX // 2, HEAD_PX // 2), np.float32)
    cv2.fillConvexPoly(small, cv2.convexHull((np.array(corners) / 2).astype(np.int32)), 1.0)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), outline.feather / 2), (HEAD_PX, HEAD_PX))


def blend(face: Image, head: Image, mask: Floats) -> Image:
    return cv2.blendLinear(face, head, mask, 1 - mask)


def match_colour(face: Image, head: Image, mask: Floats) -> Image:
    """Gives `face` the mean and spread that each channel of `head` has inside the mask."""
    inside = (mask > 0.5).astype(np.uint8)
    (mean, spread), (wanted_mean, wanted_spread) = (cv2.meanStdDev(image, mask=inside) for image in (face, head))
    gain = ((wanted_spread + 1) / (spread + 1)).clip(0.5, 1.5)
    return cv2.transform(face, np.hstack([np.diag(gain[:, 0]), wanted_mean - gain * mean]))


def match_lighting(face: Image, head: Image, reach_px: float = 12) -> Image:
    """Gives `face` the colour that `head` has around each place, which hides a seam as Poisson blending does."""
    have, want = (
        cv2.GaussianBlur(
            cv2.resize(image, (56, 56), interpolation=cv2.INTER_AREA).astype(np.float32), (0, 0), reach_px / 4
        )
        for image in (face, head)
    )
    gain = cv2.resize(((want + 8) / (have + 8)).clip(0.3, 3), (HEAD_PX, HEAD_PX))
    return cv2.multiply(face, gain, dtype=cv2.CV_8U)


def swap(driver: Head, donor: Head, outline: Outline) -> Image:
    """`driver`'s head wearing `donor`'s face."""
    mask = face_mask(driver.points, outline)
    face = displace(donor.image, point_flow(driver.points, donor.points))
    return blend(match_colour(face, driver.image, mask), driver.image, mask)


def morph(host: Head, partner: Head, outline: Outline | None, *, share: float = 0.5) -> Image:
    """A face that is `share` the partner's in shape and texture, set into `host`'s head unless `outline` is None."""
    flow = fitting_flow(host, partner)
    own, other = displace(host.image, -share * flow), displace(partner.image, (1 - share) * flow)
    mixed = cv2.addWeighted(own, 1 - share, other, share, 0)
    if outline is None:
        return mixed
    mask = face_mask(host.points + share * (partner.points - host.points), outline)
    return blend(match_colour(mixed, own, mask), own, mask)


def put_back(head: Image, image: Image, points: Points) -> Image:
    """`image` with an altered copy of its aligned head in place of the face at `points`."""
    matrix = cv2.invertAffineTransform(similarity(points, HEAD_POINTS))
    inside = np.zeros((HEAD_PX, HEAD_PX), np.float32)
    inside[24:-10, 24:-24] = 1
    size = image.shape[1::-1]
    mask = cv2.warpAffine(cv2.blur(inside, (15, 15)), matrix, size)
    return blend(cv2.warpAffine(head, matrix, size, flags=cv2.INTER_CUBIC), image, mask)
