"""The losses of the swap network and of the three embedding networks."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.loop import Batch, Objective
from training.samples import UNKNOWN


class TraceObjective(Objective):
    def __init__(self, network: nn.Module, *, smoothing: float = 0.02) -> None:
        super().__init__()
        self.network, self.smoothing = network, smoothing

    def is_fresh(self, parameter_name: str) -> bool:
        return "judge" in parameter_name

    def forward(self, batch: Batch) -> Tensor:
        labels = batch["labels"]
        targets = labels.clamp(self.smoothing, 1 - self.smoothing)
        losses = functional.binary_cross_entropy_with_logits(
            self.network(batch["heads"]).float(), targets, reduction="none"
        )
        return (losses * (labels != UNKNOWN)).mean()


def margin_softmax(cosines: Tensor, people: Tensor, *, scale: float, margin: float) -> Tensor:
    """AAM-Softmax (Deng et al., 2019), one loss a row: the angle to the true class must win by `margin` radians."""
    true = cosines.gather(1, people[:, None]).clamp(-1 + 1e-6, 1 - 1e-6)
    harder = torch.cos((true.acos() + margin).clamp(max=math.pi))
    return functional.cross_entropy(scale * cosines.scatter(1, people[:, None], harder), people, reduction="none")


class PersonObjective(Objective):
    """Tells people apart under damage and forgery, and stays near what the starting model said of the clean photo.

    That model learnt from millions of faces, and a few thousand people alone would train its knowledge away.
    """

    def __init__(
        self,
        network: nn.Module,
        centres: Tensor,
        *,
        scale: float = 32,
        margin: float = 0.2,
        teacher: float = 10,
        pairs: float = 0,
        morphs: float = 0,
    ) -> None:
        super().__init__()
        self.network, self.centres = network, nn.Parameter(centres)
        self.scale, self.margin, self.teacher, self.pairs, self.morphs = scale, margin, teacher, pairs, morphs

    def forward(self, batch: Batch) -> Tensor:
        embeddings = functional.normalize(self.network(batch["heads"]).float())
        people, morphed = batch["people"], batch["morphed"]
        with torch.autocast(embeddings.device.type, enabled=False):
            cosines = embeddings @ functional.normalize(self.centres).T
            losses = margin_softmax(cosines, people, scale=self.scale, margin=self.margin)
            losses = losses + self.teacher * (
                1 - (embeddings[:, : batch["teacher"].shape[1]] * batch["teacher"]).sum(dim=1)
            )
            # Each group's second head must pick its first out of the batch, and a morph must not resemble it.
            across = embeddings[1::2] @ embeddings[::2].T
            own = torch.arange(len(across), device=across.device)
            twins = (people[1::2, None] == people[::2]) & (own[:, None] != own)
            paired = functional.cross_entropy(16 * across.masked_fill(twins, -1), own, reduction="none")
            second = torch.where(morphed[1::2], self.morphs * (across.diagonal() - 0.1).relu(), self.pairs * paired)
        return (losses * ~morphed).mean() + second.mean()
