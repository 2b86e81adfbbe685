"""The cover network's samples and loss."""

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from models.alignment import HEAD_POINTS, Crop, lower_face, similarity
from training.cover.drawing import brushed, covered
from training.loop import Batch, Group, Objective
from training.recipe import Recipe
from training.synthesis import augment
from training.synthesis.pool import FacePool
from training.synthesis.samples import Samples

_VIEWS = 4


class CoverSamples(Samples):
    """One head, bare and covered, each under a few of the alignments that a detector's errors would give."""

    def __init__(self, pool: FacePool, recipe: Recipe) -> None:
        super().__init__(pool, recipe)
        self._rows = pool.by_share_of_source(pool.real)

    def draw(self, rng: Generator) -> Group:
        head, other = (self.pool.pack.head(self._rows.draw(rng)) for _ in range(2))
        pair = brushed(head, other, rng) if rng.random() < 0.15 else head, covered(head, other, rng)
        faces = [
            lower_face(Crop(image, similarity(HEAD_POINTS + rng.normal(0, 4, (5, 2)), HEAD_POINTS)))
            for image in (augment.degrade(each[:, :: rng.choice((-1, 1))].copy(), rng, 0) for each in pair)
            for _ in range(_VIEWS)
        ]
        return {"faces": np.stack(faces), "labels": np.repeat(np.array([0, 1], np.float32), _VIEWS)}


class CoverObjective(Objective):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> Tensor:
        return binary_cross_entropy_with_logits(self.network(batch["faces"]).float()[:, 0], batch["labels"])
