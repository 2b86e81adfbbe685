"""The generator's samples and loss."""

import cv2
from numpy.random import Generator
from torch import Tensor, nn

from training.loop import Batch, Group, Objective
from training.recipe import Recipe
from training.synthesis import augment, generator
from training.synthesis.pool import FacePool
from training.synthesis.samples import Samples


class FaceSamples(Samples):
    """One real inner face, for the generator to redraw."""

    def __init__(self, pool: FacePool, recipe: Recipe) -> None:
        super().__init__(pool, recipe)
        self._rows = pool.by_share_of_source(pool.real)

    def draw(self, rng: Generator) -> Group:
        head = augment.recolour(self.pool.pack.head(self._rows.draw(rng)), rng, 0.5)
        side = generator.SIDES_PX[0]
        return {"faces": cv2.resize(head[generator.WINDOW], (side, side), interpolation=cv2.INTER_AREA)[None]}


class RedrawObjective(Objective):
    """The mean error in grey levels, of the pixels and of the steps between them."""

    def __init__(self, network: nn.Module, *, edges: float = 1) -> None:
        super().__init__()
        self.network, self.edges = network, edges

    def forward(self, batch: Batch) -> Tensor:
        error: Tensor = self.network(batch["faces"]).float() - batch["faces"]
        return error.abs().mean() + self.edges * (error.diff(dim=1).abs().mean() + error.diff(dim=2).abs().mean())
