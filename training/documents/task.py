"""The cleaner's samples and loss."""

import cv2
import numpy as np
from numpy.random import Generator, default_rng
from torch import Tensor, nn

from models.alignment import HEAD_PX
from models.arrays import Floats, Image
from training.documents.mock import overprint, printed
from training.loop import Batch, Group, Objective
from training.recipe import Recipe
from training.synthesis import augment
from training.synthesis.pool import FacePool
from training.synthesis.samples import Samples

_SIDE_PX = 96


class LinedSamples(Samples):
    """A part of a printed head, with and without lines. A quarter have none, so that a plain photo is left alone."""

    def __init__(self, pool: FacePool, recipe: Recipe) -> None:
        super().__init__(pool, recipe)
        self._rows = pool.by_share_of_source(pool.real)

    def draw(self, rng: Generator) -> Group:
        top, left = rng.integers(HEAD_PX - _SIDE_PX + 1, size=2)
        part = self.pool.pack.head(self._rows.draw(rng))[top : top + _SIDE_PX, left : left + _SIDE_PX]
        scale, seed = rng.uniform(0.55, 1.8), rng.integers(2**63)  # the document's pixels, for one of a head
        plain = printed(cv2.resize(part, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC), rng)
        lined = plain.copy()
        for _ in range(rng.choice((0, 1, 1, 2))):
            overprint(lined, scale * HEAD_PX, rng)

        def captured(image: Floats) -> Image:
            same = default_rng(seed)
            soft = cv2.GaussianBlur(image.clip(0, 255).astype(np.uint8), (0, 0), same.uniform(0.2, 0.9))
            saved = augment.recompress(
                augment.add_noise(soft, same, same.uniform(0, 3)), same, int(same.integers(60, 98))
            )
            return cv2.resize(saved, (_SIDE_PX, _SIDE_PX))

        return {"lined": captured(lined)[None], "plain": captured(plain)[None]}


class CleanObjective(Objective):
    """The root of each part's mean squared error, in grey levels. A mean absolute error would let thin lines stay."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> Tensor:
        error: Tensor = self.network(batch["lined"]).float() - (batch["lined"].float() - batch["plain"])
        return (error.square().mean(dim=(1, 2, 3)) + 0.1).sqrt().mean()
