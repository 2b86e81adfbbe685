"""The groups that the tracer learns from."""

import numpy as np
from numpy.random import Generator

from training.loop import Group
from training.recipe import Recipe
from training.synthesis import augment
from training.synthesis.pool import FacePool
from training.synthesis.samples import NamedSamples


class TracerSamples(NamedSamples):
    """Two people: a photo of each, then each at the camera on another occasion, wearing the other's face.

    So each photo is one suspect's gallery entry and the other's reference, and no head is read for a reference alone.
    `referenced` marks the heads that wear the face of the group's other person.
    """

    def __init__(self, pool: FacePool, recipe: Recipe) -> None:
        super().__init__(pool, recipe)
        self._wearers = pool.pasted_people() if recipe.mix.get("paired_swap") else {}

    def draw(self, rng: Generator) -> Group:
        pool, kind = self.pool, self.kind(rng)
        swap = int(rng.choice(pool.paired_swaps)) if kind == "paired_swap" else None
        row = self.rows.draw(rng) if swap is None else pool.labels.original[swap]
        if swap in self._wearers:
            other = int(rng.choice(pool.by_person[self._wearers[swap]]))
        else:
            other = self.look_alike(row, rng)
        rows = [pool.another_photo(row, rng), pool.another_photo(other, rng), row, other]
        heads = [pool.head(each) for each in rows]
        images = [head.image for head in heads]
        swapped = [False, False, kind != "real", kind not in ("real", "paired_swap")]
        if swap is not None:
            images[2] = pool.pack.head(swap)
        elif kind != "real":
            images[2:] = (pool.synthesizer.swap(kind, heads[mine], heads[5 - mine], rng).image for mine in (2, 3))
        augmented = [
            augment.augment(augment.meeting_filters(image, head.points, rng), rng, self.video_share)
            for image, head in zip(images, heads, strict=True)
        ]
        return self.named(rows) | {
            "heads": np.stack(augmented),
            "swapped": np.array(swapped),
            "referenced": np.array(swapped) & (swap is None or swap in self._wearers),
        }
