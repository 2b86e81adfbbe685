"""The swap networks' loss."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.vit import FaceViT
from training.distillation import Answer, Distillation
from training.loop import Batch
from training.recipe import Recipe
from training.swap.samples import MASK_CELL_PX, UNKNOWN


def _where_known(logits: Tensor, labels: Tensor, smoothing: float, genuine: float = 1) -> Tensor:
    targets = labels.clamp(smoothing, 1 - smoothing)
    losses = functional.binary_cross_entropy_with_logits(logits.float(), targets, reduction="none")
    return (losses * (labels != UNKNOWN) * torch.where(labels == 0, genuine, 1)).mean()


class SwapObjective(Distillation):
    """Which heads are forged, which of a pair is (`pairs`), and in which patches (`regions`).

    A limit is set by the most suspicious genuine faces, so `genuine` can make a mistake on one cost more.
    A student weighs all that by `labels`, and also follows its teachers' `logits` and `features`.
    """

    def __init__(
        self,
        networks: dict[str, FaceViT],
        recipe: Recipe,
        *,
        smoothing: float = 0.003,
        genuine: float = 1,
        pairs: float = 0,
        regions: float = 0,
        labels: float = 1,
        logits: float = 1,
        features: float = 0,
    ) -> None:
        super().__init__(networks, recipe)
        self.smoothing, self.genuine, self.pairs, self.regions = smoothing, genuine, pairs, regions
        self.labels, self.logits, self.features = labels, logits, features
        self.region_readouts = nn.ModuleDict({name: nn.Linear(each.width, 1) for name, each in networks.items()})
        self.feature_readouts = nn.ModuleDict(
            {
                name: nn.Linear(2 * each.width, 2 * networks[self.first_teacher].width)
                for name, each in networks.items()
                if self.first_teacher and name not in self.teachers
            }
        )

    def supervised(self, name: str, batch: Batch) -> tuple[Tensor, Answer]:
        network, labels = self.by_name[name], batch["labels"]
        tokens = network.tokens(batch["heads"])
        summary = network.summary(tokens)
        logits, regions = network.readout(summary).float(), self.region_readouts[name](tokens[:, 1:])[..., 0]
        rows, columns = (slice(each.start // MASK_CELL_PX, each.stop // MASK_CELL_PX) for each in network.view.window)
        masks = functional.adaptive_avg_pool2d(batch["masks"][:, rows, columns], math.isqrt(regions.shape[1]))
        loss = (
            _where_known(logits, labels, self.smoothing, self.genuine)
            + self.pairs * _where_known(logits[1::2] - logits[::2], labels[1::2], self.smoothing / 3)
            + self.regions * _where_known(regions, torch.where(masks < 0, UNKNOWN, masks).flatten(1), 0.005)
        )
        return loss, Answer(logits, summary.float())

    def distilled(self, name: str, supervised: Tensor, own: Answer, target: Answer, batch: Batch) -> Tensor:
        gaps = functional.smooth_l1_loss(own.scores, target.scores, reduction="none") * (batch["labels"] != UNKNOWN)
        predicted = self.feature_readouts[name](own.summary).float()
        cosines = functional.cosine_similarity(predicted, target.summary - target.summary.mean(dim=0))
        # The teachers' logits mean little at first.
        return (
            self.labels * supervised
            + self.logits * self.ramp(0.15) * gaps.mean()
            + self.features * (1 - cosines.mean())
        )
