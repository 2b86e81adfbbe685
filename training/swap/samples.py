"""The pairs of heads that the swap networks learn from."""

import cv2
import numpy as np
from numpy.random import Generator, default_rng

from models.alignment import HEAD_PX
from models.arrays import Image
from training.loop import Group
from training.recipe import Recipe
from training.synthesis import augment, morphing, pasting
from training.synthesis.pasting import Forgery
from training.synthesis.pool import FacePool
from training.synthesis.samples import Samples

UNKNOWN = -1
"""A label that the loss leaves out."""
MASK_CELL_PX = 4
_MASK_SIZE = (HEAD_PX // MASK_CELL_PX,) * 2
_CLEAN_SHARE = 0.2  # of the pairs: they are only recoloured and saved again, so that faint artefacts survive
_SAME_PERSON_SHARE = 0.7


class SwapSamples(Samples):
    """A real head and a forgery of it, through the same augmentation. The labels are (swapped, morphed).

    `masks` say how much of each cell of a head was replaced.
    """

    def __init__(self, pool: FacePool, recipe: Recipe) -> None:
        super().__init__(pool, recipe)
        self._rows = pool.by_share_of_source(pool.real)
        self._passport_rows = pool.by_share_of_source(pool.facing_the_camera(pool.real))
        self._lone_swaps = pool.by_root_of_method(pool.lone_swaps)

    def draw(self, rng: Generator) -> Group:
        kind = self.kind(rng)
        row, real, forged = self._pair(kind, rng)
        augment_seed, place = rng.integers(2**62, size=2)
        clean, heads = rng.random() < _CLEAN_SHARE, []
        for image in (real, forged.image):
            same = default_rng(augment_seed)
            if clean:
                augmented = augment.recompress(augment.recolour(image, same, 0.5), same, int(same.integers(75, 98)))
            elif kind == "morph":
                augmented = augment.as_a_reference(image, same)
            else:
                filtered = augment.meeting_filters(image, self.pool.labels.points[row], same)
                augmented = augment.degrade(filtered, same, self.video_share)
            heads.append(augment.misalign(augmented, default_rng(place)))
        masks = np.full((2, *_MASK_SIZE), UNKNOWN, np.float32)
        if forged.mask is not None:
            masks[0], masks[1] = 0, cv2.resize(augment.misalign(forged.mask, default_rng(place)), _MASK_SIZE).clip(0, 1)
        labels = [(0, 0), (UNKNOWN, 1) if kind == "morph" else (1, UNKNOWN)]
        return {"heads": np.stack(heads), "labels": np.array(labels, np.float32), "masks": masks}

    def _pair(self, kind: str, rng: Generator) -> tuple[int, Image, Forgery]:
        pool = self.pool
        if kind == "paired_swap":
            swap = rng.choice(pool.paired_swaps)
            row = pool.labels.original[swap]
            return row, pool.pack.head(row), Forgery(pool.pack.head(swap))
        if kind == "lone_swap":
            swap = self._lone_swaps.draw(rng)
            return swap, pool.pack.head(self._real_beside(swap, rng)), Forgery(pool.pack.head(swap))
        if kind == "restored":  # face restorers draw with a StyleGAN decoder
            face = rng.choice(pool.stylegan_faces)
            head = pool.head(row := pool.partner(face, rng))
            return row, head.image, pasting.paste(pasting.fit(head, pool.head(face), rng), head, rng, recolour=True)
        if kind == "rendered":
            row, forged = pool.rendered(rng)
            real = pool.pack.head(row)
            return row, pasting.lower_quality(real, rng) if rng.random() < 0.15 else real, forged
        row = (self._passport_rows if kind == "morph" else self._rows).draw(rng)
        head = pool.head(row)
        if kind == "morph":
            morph = morphing.morph(head, pool.head(pool.partner(row, rng)), rng)
            return row, morphing.bona_fide(head.image, rng), Forgery(morph)
        real = pasting.lower_quality(head.image, rng) if rng.random() < 0.3 and kind != "seamless" else head.image
        return row, real, pool.synthesizer.swap(kind, head, pool.head(pool.partner(row, rng)), rng, own_face=True)

    def _real_beside(self, swap: int, rng: Generator) -> int:
        """Of the same person or the same set, so that neither is a clue."""
        pool = self.pool
        if rng.random() < _SAME_PERSON_SHARE and (own := pool.by_person.get(pool.labels.person[swap])):
            return int(rng.choice(own))
        same_set = pool.by_source[pool.labels.source[swap]]
        return int(rng.choice(same_set if len(same_set) else pool.real))
