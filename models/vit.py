"""The network that reads a picture's own traces of forgery: DINOv2-S (Oquab et al., 2023, Apache-2.0) from timm."""

import numpy as np
import timm
import torch
from torch import Tensor, nn

from models.alignment import FACE_LEFT, FACE_TOP

TRUNK = "vit_small_patch14_dinov2.lvd142m"
WINDOW_PX, PATCH_PX, WIDTH = 154, 14, 384
WINDOW = np.s_[FACE_TOP : FACE_TOP + WINDOW_PX, FACE_LEFT - 2 : FACE_LEFT - 2 + WINDOW_PX]


class TraceViT(nn.Module):
    """Heads, uint8 (n, 224, 224, 3), to two logits (n, 2): the face is swapped, the photo is a morph."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor([123.675, 116.28, 103.53]).view(3, 1, 1), persistent=False)
        self.register_buffer("deviation", torch.tensor([58.395, 57.12, 57.375]).view(3, 1, 1), persistent=False)
        self.trunk = timm.create_model(TRUNK, pretrained=pretrained, img_size=WINDOW_PX, num_classes=0, global_pool="")
        self.judge = nn.Linear(2 * WIDTH, 2)

    def tokens(self, heads: Tensor) -> Tensor:
        window = heads[:, WINDOW[0], WINDOW[1]].permute(0, 3, 1, 2)
        tokens: Tensor = self.trunk((window.to(self.mean.dtype) - self.mean) / self.deviation)
        return tokens

    def logits(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.judge(torch.cat([tokens[:, :1], tokens[:, 1:].mean(dim=1, keepdim=True)], dim=2))
        return logits[:, 0]

    def forward(self, heads: Tensor) -> Tensor:
        return self.logits(self.tokens(heads))
