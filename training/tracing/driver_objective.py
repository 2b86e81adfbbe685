"""The driver networks' loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.catalogue import DRIVER_WIDTH
from models.vit import FaceViT
from training.distillation import Answer, Distillation
from training.loop import Batch
from training.losses import margin_softmax, pick_own
from training.recipe import Recipe

_SHARPNESS = 16


class DriverObjective(Distillation):
    """Each head names its driver (`labels`), and the two heads of a group pick each other out of the batch (`pairs`).

    The driver's cosine must win by `margin` (CosFace; Wang et al., 2018). A student also follows how its teacher
    spreads each head's `similarities` over the batch.
    """

    def __init__(
        self,
        networks: dict[str, FaceViT],
        recipe: Recipe,
        people: int,
        *,
        scale: float = 32,
        margin: float = 0.25,
        labels: float = 1,
        pairs: float = 1,
        similarities: float = 1,
    ) -> None:
        super().__init__(networks, recipe)
        self.scale, self.margin = scale, margin
        self.labels, self.pairs, self.similarities = labels, pairs, similarities
        self.centres = nn.ParameterDict({name: 0.01 * torch.randn(people, DRIVER_WIDTH) for name in networks})

    def supervised(self, name: str, batch: Batch) -> tuple[Tensor, Answer]:
        embeddings, people = functional.normalize(self.by_name[name](batch["heads"]).float()), batch["people"]
        with torch.autocast(embeddings.device.type, enabled=False):
            cosines, among = embeddings @ functional.normalize(self.centres[name]).T, embeddings @ embeddings.T
            named = margin_softmax(cosines, people, scale=self.scale, margin=0, handicap=self.margin * self.ramp(0.3))
            paired = (pick_own(among[1::2, ::2], people[::2]) + pick_own(among[::2, 1::2], people[::2])) / 2
            itself = torch.eye(len(among), dtype=torch.bool, device=among.device)
            similarities = (_SHARPNESS * among.masked_fill(itself, -1)).log_softmax(dim=1)
        return self.labels * named.mean() + self.pairs * paired.mean(), Answer(similarities, embeddings)

    def distilled(self, name: str, supervised: Tensor, own: Answer, target: Answer, batch: Batch) -> Tensor:
        gap = functional.kl_div(own.scores, target.scores, log_target=True, reduction="batchmean")
        return supervised + self.similarities * gap
