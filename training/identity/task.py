"""The identity network's samples and loss."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from training.loop import Batch, Group, Objective
from training.losses import margin_softmax
from training.synthesis import augment
from training.synthesis.samples import NamedSamples


class PersonSamples(NamedSamples):
    """Two photos of one person, augmented."""

    def draw(self, rng: Generator) -> Group:
        row = self.rows.draw(rng)
        rows = [self.pool.another_photo(row, rng), row]
        heads = [
            augment.augment(augment.meeting_filters(head.image, head.points, rng), rng, self.video_share)
            for head in map(self.pool.head, rows)
        ]
        return self.named(rows) | {"heads": np.stack(heads)}


class PersonObjective(Objective):
    """Tells people apart under augmentation, and stays near what the starting model said of the clean photo.

    That model learnt from millions of faces, and a few thousand people alone would train its knowledge away.
    """

    def __init__(
        self, network: nn.Module, centres: Tensor, *, scale: float = 32, margin: float = 0.2, teacher: float = 10
    ) -> None:
        super().__init__()
        self.network, self.centres = network, nn.Parameter(centres)
        self.scale, self.margin, self.teacher = scale, margin, teacher

    def forward(self, batch: Batch) -> Tensor:
        embeddings = functional.normalize(self.network(batch["heads"]).float())
        with torch.autocast(embeddings.device.type, enabled=False):
            cosines = embeddings @ functional.normalize(self.centres).T
            losses = margin_softmax(cosines, batch["people"], scale=self.scale, margin=self.margin)
            return (losses + self.teacher * (1 - (embeddings * batch["teacher"]).sum(dim=1))).mean()
