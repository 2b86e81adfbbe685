"""The groups that the tracer learns from."""

import numpy as np
from numpy.random import Generator

from training import damage
from training.forge import Forge
from training.loop import Group
from training.recipe import Recipe
from training.samples import NamedSamples


class TracerSamples(NamedSamples):
    """Two people: a photo of each, then each at the camera on another occasion, wearing the other's face.

    So each photo is one suspect's gallery entry and the other's reference, and no head is read for a reference alone.
    `referenced` marks the heads that wear the face of the group's other person.
    """

    def __init__(self, forge: Forge, recipe: Recipe) -> None:
        super().__init__(forge, recipe)
        self._wearers = forge.pasted_people() if recipe.mix.get("paired_swap") else {}

    def draw(self, rng: Generator) -> Group:
        forge, kind = self.forge, self.kind(rng)
        swap = int(rng.choice(forge.paired_swaps)) if kind == "paired_swap" else None
        row = self.rows.draw(rng) if swap is None else forge.labels.original[swap]
        if swap in self._wearers:
            other = int(rng.choice(forge.by_person[self._wearers[swap]]))
        else:
            other = self.look_alike(row, rng)
        rows = [forge.another_photo(row, rng), forge.another_photo(other, rng), row, other]
        heads = [forge.head(each) for each in rows]
        images = [head.image for head in heads]
        swapped = [False, False, kind != "real", kind not in ("real", "paired_swap")]
        if swap is not None:
            images[2] = forge.pack.head(swap)
        elif kind != "real":
            images[2:] = (forge.swapper.swap(kind, heads[mine], heads[5 - mine], rng).image for mine in (2, 3))
        worn = [
            damage.damage(damage.meeting_filters(image, head.points, rng), rng, self.video_share)
            for image, head in zip(images, heads, strict=True)
        ]
        return self.named(rows) | {
            "heads": np.stack(worn),
            "swapped": np.array(swapped),
            "referenced": np.array(swapped) & (swap is None or swap in self._wearers),
        }
