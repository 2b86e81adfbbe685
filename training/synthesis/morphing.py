"""Morphs as forgers make them, and the same handling without a second person for the bona fide photos beside them."""

import cv2
import numpy as np
from numpy.random import Generator

from models import blending
from models.arrays import Image
from training.data.pack import MarkedHead
from training.synthesis import augment, pasting
from training.synthesis.warps import hull_mask, spline_flow, triangle_flow

_FLOW_SHARE, _SPLINE_SHARE, _WHOLE_SHARE = 0.2, 0.2, 0.15


def landmark_morph(host: MarkedHead, partner: MarkedHead, rng: Generator, share: float, *, spliced: bool) -> Image:
    """`share` of the shape and the texture are the partner's. A spliced morph keeps the host's hair and ears."""
    flow = spline_flow if rng.random() < _SPLINE_SHARE else triangle_flow
    shape = host.landmarks + share * (partner.landmarks - host.landmarks)
    if in_place := spliced and rng.random() < 0.3:  # the jaw stays the host's, so the head need not be warped
        shape[:17] = host.landmarks[:17]
    own, other = (blending.displace(each.image, flow(shape, each.landmarks)) for each in (host, partner))
    other = np.where((own[..., 1:2] > 1) & (other[..., 1:2] > 1), other, own)  # where either photo ends
    mask = hull_mask(
        shape, inset=rng.uniform(0.02, 0.2), forehead_px=rng.uniform(3, 22), feather_px=rng.uniform(1.5, 6)
    )
    if rng.random() < 0.5:
        other = blending.match_colour(other, own, mask)
    mixed = cv2.addWeighted(own, 1 - share, other, share, 0)
    if not spliced:
        return mixed
    head = host.image if in_place else own
    if rng.random() < 0.6:
        mixed = blending.match_colour(mixed, head, mask)
    if rng.random() < 0.5:
        mixed = blending.match_lighting(mixed, head, rng.uniform(12, 40))
    return blending.blend(mixed, head, mask)


def morph(host: MarkedHead, partner: MarkedHead, rng: Generator) -> Image:
    share, spliced = float(rng.choice((0.35, 0.4, 0.5, 0.5, 0.5, 0.6))), rng.random() > _WHOLE_SHARE
    if rng.random() < _FLOW_SHARE:
        outline = pasting.random_outline(rng) if spliced else None
        return _retouch(blending.morph(host, partner, outline, share=share), rng)
    return _retouch(landmark_morph(host, partner, rng, share, spliced=spliced), rng)


def bona_fide(image: Image, rng: Generator) -> Image:
    return _retouch(blending.displace(image, pasting.wobble(rng, 1)), rng)


def _retouch(image: Image, rng: Generator) -> Image:
    if rng.random() < 0.1:
        image = augment.smooth_skin(image, rng)
    return augment.sharpen(image, rng) if rng.random() < 0.2 else image
