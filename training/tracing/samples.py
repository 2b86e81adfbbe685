"""The groups that the tracer learns from."""

import hashlib

import numpy as np
from numpy.random import Generator, default_rng
from rich.progress import track

from models.arrays import Floats
from models.catalogue import DRIVER_WIDTH, SHIPPED_WEIGHTS, Network, Size
from monitor.core.rolling import unit
from training.data.workspace import Workspace
from training.loop import Group
from training.recipe import Recipe
from training.synthesis import augment
from training.synthesis.pool import FacePool
from training.synthesis.samples import NamedSamples

_EMBEDDED_GROUPS = 640


def frozen_size(recipe: Recipe) -> Size | None:
    """Of the driver network, where a recipe trains only a disentangler over it."""
    return next((each for each in Size if each == recipe.model.get("backbone")), None)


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
            "referenced": np.array(swapped) & (swap is None or swap in self._wearers),
        }


class EmbeddedSamples(TracerSamples):
    """A fixed number of groups, with a shipped driver network's embeddings for heads. The workspace keeps them."""

    def __init__(self, pool: FacePool, recipe: Recipe, size: Size, workspace: Workspace) -> None:
        # The other recipes train where ONNX Runtime is not installed.
        from monitor.inference.larger import onnx_file
        from monitor.inference.onnx_runtime import Session
        from monitor.inference.tracer import driver_id

        super().__init__(pool, recipe)
        key = repr((driver_id(SHIPPED_WEIGHTS, size), recipe.seed, recipe.mix, recipe.video_share))
        if not (file := workspace.folder / f"groups-{hashlib.sha256(key.encode()).hexdigest()[:16]}.npz").exists():
            network, groups = Session(onnx_file(SHIPPED_WEIGHTS, Network.DRIVER, size)), []
            for index in track(range(_EMBEDDED_GROUPS), "Embedding"):
                group = super().draw(default_rng([recipe.seed, index]))
                groups.append(group | {"heads": unit(network.in_batches(group["heads"]))})
            arrays = {name: np.stack([each[name] for each in groups]) for name in groups[0]}
            np.savez(draft := file.with_suffix(".partial.npz"), allow_pickle=False, **arrays)
            draft.replace(file)
        with np.load(file) as stored:
            self._groups: Group = dict(stored)

    def draw(self, rng: Generator) -> Group:
        index = rng.integers(len(self._groups["heads"]))
        return {name: each[index] for name, each in self._groups.items()}

    @property
    def centres(self) -> Floats:
        """Each person's mean embedding, or a random direction for those who are in no group."""
        sums = default_rng(0).normal(0, 1e-3, (len(self.people), DRIVER_WIDTH)).astype(np.float32)
        np.add.at(sums, self._groups["people"], self._groups["heads"])
        return unit(sums)
