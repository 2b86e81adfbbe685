"""FaceTracer's loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.tracer import Tracer
from training.loop import Batch, Objective
from training.losses import margin_softmax, pick_own


class TracerObjective(Objective):
    """AAM-Softmax on the drivers' labels, or with `plain` an ordinary softmax.

    `references` is the share of swaps that are given the claimed person's photo; 0 is the paper's scenario S3.
    `pairs` makes each suspect pick its driver's photo out of the batch.
    """

    network: Tracer

    def __init__(
        self,
        network: Tracer,
        centres: Tensor,
        *,
        scale: float = 64,
        margin: float = 0.5,
        plain: float = 0,
        references: float = 1,
        pairs: float = 0,
    ) -> None:
        super().__init__()
        self.network, self.centres = network, nn.Parameter(centres)
        self.scale, self.margin, self.plain, self.references = scale, margin, plain, references
        self.pairs = pairs

    def forward(self, batch: Batch) -> Tensor:
        crude, people = self.network(batch["heads"]).float(), batch["people"]
        with torch.autocast(crude.device.type, enabled=False):
            given = batch["referenced"] & (torch.rand(len(crude), device=crude.device) < self.references)
            references = crude.unflatten(0, (-1, 4))[:, [1, 0, 1, 0]].flatten(0, 1) * given[:, None]
            drivers = self.network.disentangler(torch.stack([crude, references], dim=1))
            if self.plain:
                loss = functional.cross_entropy(self.scale * drivers @ self.centres.T, people)
            else:
                cosines = drivers @ functional.normalize(self.centres).T
                loss = margin_softmax(cosines, people, scale=self.scale, margin=self.margin).mean()
            return loss + self.pairs * _pick_driver(drivers, people)


def _pick_driver(embeddings: Tensor, people: Tensor) -> Tensor:
    photos, suspects = embeddings.unflatten(0, (-1, 2, 2)).transpose(0, 1).flatten(1, 2)
    return pick_own(suspects @ photos.T, people.unflatten(0, (-1, 2, 2))[:, 0].flatten()).mean()
