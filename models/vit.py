"""The network that reads a picture's own traces of forgery: DINOv2-S (Oquab et al., 2023, Apache-2.0) from timm."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.alignment import ARTEFACTS, ARTEFACTS_PX

TRUNK = "vit_small_patch14_dinov2.lvd142m"
PATCH_PX, WIDTH = 14, 384


class ArtefactViT(nn.Module):
    """Heads, uint8 (n, 224, 224, 3), to two logits: the face is swapped, the photo is a morph.

    Each patch's part in the two follows them, row by row, so the output is (n, 2 + 2 × 121).
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor([123.675, 116.28, 103.53]).view(3, 1, 1), persistent=False)
        self.register_buffer("deviation", torch.tensor([58.395, 57.12, 57.375]).view(3, 1, 1), persistent=False)
        self.trunk = timm.create_model(
            TRUNK, pretrained=pretrained, img_size=ARTEFACTS_PX, num_classes=0, global_pool=""
        )
        self.judge = nn.Linear(2 * WIDTH, 2)

    def tokens(self, heads: Tensor) -> Tensor:
        window = heads[:, ARTEFACTS[0], ARTEFACTS[1]].permute(0, 3, 1, 2)
        tokens: Tensor = self.trunk((window.to(self.mean.dtype) - self.mean) / self.deviation)
        return tokens

    def logits(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.judge(torch.cat([tokens[:, :1], tokens[:, 1:].mean(dim=1, keepdim=True)], dim=2))
        return logits[:, 0]

    def forward(self, heads: Tensor) -> Tensor:
        tokens = self.tokens(heads)
        parts = self.judge(functional.pad(tokens[:, 1:], (WIDTH, 0)))
        return torch.cat([self.logits(tokens), parts.flatten(1)], dim=1)
