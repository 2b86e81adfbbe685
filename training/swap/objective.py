"""The swap network's loss."""

import math

import torch
from timm.layers.attention import Attention
from torch import Tensor, nn
from torch.nn import functional

from models.vit import WIDTH, ArtefactViT
from training.loop import Batch, Objective
from training.swap.samples import UNKNOWN


class _SomePatches(nn.Module):
    """Passes on the class token and a random part of the patches, the same for both heads of a pair."""

    kept: Tensor

    def __init__(self, hidden_share: float) -> None:
        super().__init__()
        self._share = 1 - hidden_share

    def forward(self, tokens: Tensor) -> Tensor:
        patches = tokens.shape[1] - 1
        across = torch.linspace(-1, 1, math.isqrt(patches), device=tokens.device)
        # The corners hold background, and in tight crops nothing, so they are the first to go.
        remoteness = (across[:, None] ** 2 + across**2).flatten() / 2
        order = (torch.rand(len(tokens) // 2, patches, device=tokens.device) + remoteness).argsort()
        order = order.repeat_interleave(2, dim=0)
        self.kept = order[:, : round(patches * self._share)]
        return torch.cat([tokens[:, :1], tokens[:, 1:].take_along_dim(self.kept[..., None], dim=1)], dim=1)


def _where_known(logits: Tensor, labels: Tensor, smoothing: float, genuine: float = 1) -> Tensor:
    targets = labels.clamp(smoothing, 1 - smoothing)
    losses = functional.binary_cross_entropy_with_logits(logits.float(), targets, reduction="none")
    return (losses * (labels != UNKNOWN) * torch.where(labels == 0, genuine, 1)).mean()


class ArtefactObjective(Objective):
    """Which heads are forged, which of a pair is (`pairs`), and in which patches (`regions`).

    A limit is set by the most suspicious genuine faces, so `genuine` can make a mistake on one cost more.
    """

    network: ArtefactViT

    def __init__(
        self,
        network: ArtefactViT,
        *,
        smoothing: float = 0.02,
        genuine: float = 1,
        regions: float = 0,
        pairs: float = 0,
        hidden_patches: float = 0,
    ) -> None:
        super().__init__()
        self.network, self.region_head = network, nn.Linear(WIDTH, 1)
        self.smoothing, self.genuine, self.regions, self.pairs = smoothing, genuine, regions, pairs
        self.patches = network.trunk.patch_drop = _SomePatches(hidden_patches)

    def forward(self, batch: Batch) -> Tensor:
        for layer in self.network.modules():
            if isinstance(layer, Attention):  # on a CPU, the fused kernel's backward pass is a third of a step
                layer.fused_attn = batch["heads"].is_cuda  # type: ignore[misc]
        tokens, labels = self.network.tokens(batch["heads"]), batch["labels"]
        logits = self.network.logits(tokens)
        regions = batch["regions"].take_along_dim(self.patches.kept, dim=1)
        return (
            _where_known(logits, labels, self.smoothing, self.genuine)
            + self.pairs * _where_known(logits[1::2] - logits[::2], labels[1::2], self.smoothing / 4)
            + self.regions * _where_known(self.region_head(tokens[:, 1:])[..., 0], regions, self.smoothing)
        )
