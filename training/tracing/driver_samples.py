"""The pairs of heads that the driver networks learn from."""

import cv2
import numpy as np
from numpy.random import Generator

from models.alignment import HEAD_PX
from models.arrays import Image
from models.blending import blend
from training.loop import Group
from training.recipe import Recipe
from training.synthesis import augment
from training.synthesis.pool import FacePool
from training.synthesis.samples import NamedSamples

_NEW_BACKGROUND_SHARE = 0.2


class DriverSamples(NamedSamples):
    """A photo of a person, and the same person on another occasion under someone else's face."""

    least_photos, most_photos = 2, 12

    def __init__(self, pool: FacePool, recipe: Recipe) -> None:
        super().__init__(pool, recipe)
        self._swaps = pool.paired_swaps[np.isin(pool.labels.person[pool.paired_swaps], self.people)]

    def draw(self, rng: Generator) -> Group:
        pool, kind = self.pool, self.kind(rng)
        if kind == "paired_swap":
            swap = rng.choice(self._swaps)
            row, suspect = pool.labels.original[swap], pool.pack.head(swap)
        else:
            head = pool.head(row := self.rows.draw(rng))
            suspect = head.image
            if kind != "real":
                suspect = pool.synthesizer.swap(kind, head, pool.head(pool.partner(row, rng)), rng).image
        heads = [
            augment.augment(self._elsewhere(each, rng), rng, self.video_share)
            for each in (pool.pack.head(pool.another_photo(row, rng)), suspect)
        ]
        return {"heads": np.stack(heads), "people": np.full(2, self.numbers[pool.labels.person[row]])}

    def _elsewhere(self, head: Image, rng: Generator) -> Image:
        """Sometimes before another photo's background, so that a room names nobody."""
        if rng.random() >= _NEW_BACKGROUND_SHARE:
            return head
        person = np.zeros((HEAD_PX, HEAD_PX), np.float32)
        cv2.ellipse(person, (112, 110), (int(rng.integers(80, 100)), int(rng.integers(100, 120))), 0, 0, 360, 1.0, -1)
        background = np.roll(self.pool.pack.head(self.rows.draw(rng)), HEAD_PX // 2, axis=1)
        return blend(head, background, cv2.blur(person, (9, 9)))
