"""dlib's 29-layer face ResNet (Davis King, 2017, public domain), the trunk of the three embedding networks.

Its affine layers and mean colour are folded into the convolutions. `training.pretrained` reads the original weights.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.alignment import FACE

EMBEDDING_SIZE = 128
MID_GREY = 128
_WHOLE_HEAD = np.s_[14:204, 17:207]
_STAGES = ((32, 3, False), (64, 4, True), (128, 3, True), (256, 3, True), (256, 1, True))


def _pad_to(features: Tensor, channels: int, side: int) -> Tensor:
    more_channels, more_side = channels - features.shape[1], side - features.shape[2]
    if not more_channels and not more_side:
        return features
    return functional.pad(features, (0, more_side, 0, more_side, 0, more_channels))


def _outside_face() -> Tensor:
    rows, columns = np.ogrid[_WHOLE_HEAD]
    reach = (((rows - 124) / 52) ** 4 + ((columns - 112) / 46) ** 4) ** 0.25
    return torch.tensor(np.clip((reach - 0.95) * 8, 0, 1), dtype=torch.float32)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, *, halves: bool) -> None:
        super().__init__()
        self.first = nn.Conv2d(inputs, outputs, 3, stride=2 if halves else 1, padding=0 if halves else 1)
        self.second = nn.Conv2d(outputs, outputs, 3, padding=1)
        self.skip = nn.AvgPool2d(2) if halves else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        skip = self.skip(features)
        features = self.second(self.first(features).relu())
        shape = features.shape[1], skip.shape[2]
        return (_pad_to(features, *shape) + _pad_to(skip, *shape)).relu()


class FaceResNet(nn.Module):
    """Heads, uint8 (n, 224, 224, 3), to embeddings (n, 128) whose length carries no meaning."""

    gain: Tensor

    def __init__(self, *, around_face: bool = False) -> None:
        """With `around_face` it sees hair, ears and outline, and not the inner face, which a swap replaces."""
        super().__init__()
        self._rows, self._columns = _WHOLE_HEAD if around_face else FACE
        self.register_buffer("gain", _outside_face() / 256 if around_face else torch.tensor(1 / 256), persistent=False)
        self.stem = nn.Conv2d(3, 32, 7, stride=2)
        blocks, inputs = [], 32
        for outputs, count, halves in _STAGES:
            for index in range(count):
                blocks.append(Block(inputs, outputs, halves=halves and index == 0))
                inputs = outputs
        self.blocks = nn.Sequential(*blocks)
        self.project = nn.Linear(inputs, EMBEDDING_SIZE)

    def forward(self, heads: Tensor) -> Tensor:
        window = heads[:, self._rows, self._columns]
        pixels = (window.permute(0, 3, 1, 2).to(self.stem.weight.dtype) - MID_GREY) * self.gain
        features = self.blocks(functional.max_pool2d(self.stem(pixels).relu(), 3, stride=2))
        embeddings: Tensor = self.project(features.mean(dim=(2, 3)))
        return embeddings
