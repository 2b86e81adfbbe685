"""The pairs of heads that the swap network learns from."""

import cv2
import numpy as np
from numpy.random import Generator, default_rng

from models.alignment import ARTEFACTS, ARTEFACTS_PX
from models.arrays import Floats, Image
from models.vit import PATCH_PX
from training.loop import Group
from training.recipe import Recipe
from training.synthesis import augment, morphing, pasting
from training.synthesis.pasting import Forgery
from training.synthesis.pool import FacePool
from training.synthesis.samples import Samples

UNKNOWN = -1
"""A label that the loss leaves out."""


class SwapSamples(Samples):
    """A real head and a forgery of it, through the same augmentation. The labels are (swapped, morphed).

    `regions` says how much of each of the network's patches was replaced.
    """

    def __init__(self, pool: FacePool, recipe: Recipe) -> None:
        super().__init__(pool, recipe)
        self._rows = pool.by_share_of_source(pool.real)
        self._passport_rows = pool.by_share_of_source(pool.facing_the_camera(pool.real))

    def draw(self, rng: Generator) -> Group:
        kind = self.kind(rng)
        row, real, forged = self._pair(kind, rng)
        augment_seed, place = rng.integers(2**62, size=2)
        heads = []
        for image in (real, forged.image):
            same = default_rng(augment_seed)
            if kind == "morph":
                augmented = augment.as_a_reference(image, same)
            else:
                filtered = augment.meeting_filters(image, self.pool.labels.points[row], same)
                augmented = augment.degrade(filtered, same, self.video_share)
            heads.append(augment.misalign(augmented, default_rng(place)))
        labels = [(0, 0), (UNKNOWN, 1) if kind == "morph" else (1, UNKNOWN)]
        region = _by_patch(None if forged.mask is None else augment.misalign(forged.mask, default_rng(place)))
        return {
            "heads": np.stack(heads),
            "labels": np.array(labels, np.float32),
            "regions": np.stack([np.where(region == UNKNOWN, region, 0), region]),
        }

    def _pair(self, kind: str, rng: Generator) -> tuple[int, Image, Forgery]:
        pool = self.pool
        if kind == "paired_swap":
            swap = rng.choice(pool.paired_swaps)
            row = pool.labels.original[swap]
            return row, pool.pack.head(row), Forgery(pool.pack.head(swap))
        if kind == "lone_swap":
            swap = rng.choice(pool.lone_swaps)
            fellows = pool.by_source[pool.labels.source[swap]]
            fellow = rng.choice(fellows if len(fellows) else pool.real)
            return swap, pool.pack.head(fellow), Forgery(pool.pack.head(swap))
        if kind == "rendered":
            row, forged = pool.rendered(rng)
            return (
                row,
                pasting.lower_quality(pool.pack.head(row), rng) if rng.random() < 0.15 else pool.pack.head(row),
                forged,
            )
        row = (self._passport_rows if kind == "morph" else self._rows).draw(rng)
        head = pool.head(row)
        if kind == "morph":
            morph = morphing.morph(head, pool.head(pool.partner(row, rng)), rng)
            return row, morphing.bona_fide(head.image, rng), Forgery(morph)
        real = pasting.lower_quality(head.image, rng) if rng.random() < 0.3 and kind != "seamless" else head.image
        return row, real, pool.synthesizer.swap(kind, head, pool.head(pool.partner(row, rng)), rng, own_face=True)


def _by_patch(mask: Floats | None) -> Floats:
    side = ARTEFACTS_PX // PATCH_PX
    if mask is None:
        return np.full(side**2, UNKNOWN, np.float32)
    return cv2.resize(mask[ARTEFACTS], (side, side), interpolation=cv2.INTER_AREA).ravel().clip(0, 1)
