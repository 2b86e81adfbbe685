"""A face as its appearance, its landmarks and both.

After "Mutual Information Maximization on Disentangled Representations for Differential Morph Detection".
"""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.resnet import EMBEDDING_SIZE, FEATURES, FaceResNet, Window


class _Unit(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        layers = [each for _ in range(2) for each in (nn.Conv2d(channels, channels, 3, padding=1), nn.PReLU(channels))]
        self.layers = nn.Sequential(*layers)

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.layers(features)
        return features + change


def _resnet64() -> list[nn.Module]:
    """The paper's trunk, which ends in 512 maps of 7×7."""
    layers: list[nn.Module] = [Window(side_px=112, reach=1)]
    for inputs, outputs, units in ((3, 64, 3), (64, 128, 8), (128, 256, 16), (256, 512, 3)):
        layers.append(nn.Sequential(nn.Conv2d(inputs, outputs, 3, 2, 1), nn.PReLU(outputs)))
        layers += [_Unit(outputs) for _ in range(units)]
    return layers


class Instance(nn.Module):
    """The trunk's last blocks, whose maps split in depth into appearance and landmarks, and the identity layer."""

    def __init__(self, blocks: list[nn.Module], features: int, half_width: int, identity_width: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*blocks)
        self.appearance, self.landmarks = (nn.Linear(features // 2, half_width) for _ in range(2))
        self.identity = nn.Linear(2 * half_width, identity_width)

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Identity, appearance and landmarks, each of unit length."""
        first, second = self.blocks(maps).flatten(1).chunk(2, dim=1)
        appearance, landmarks = self.appearance(first), self.landmarks(second)
        identity = self.identity(torch.cat([appearance, landmarks], dim=1))
        return functional.normalize(identity), functional.normalize(appearance), functional.normalize(landmarks)


class MorphNet(nn.Module):
    """Heads, uint8 (n, 224, 224, 3), to (n, 2, 3, width): the three embeddings, as a trusted and a questioned image.

    The two instances share all of the trunk but its last `own_blocks`. Shorter embeddings are padded with zeros.
    """

    def __init__(self, backbone: str = "dlib", own_blocks: int = 1, start: FaceResNet | None = None) -> None:
        super().__init__()
        resnet = start or FaceResNet()
        if backbone == "dlib":
            layers: list[nn.Module] = [resnet.window, resnet.stem, resnet.pool, *resnet.blocks]
            end, sizes = [nn.AdaptiveAvgPool2d(1)], (FEATURES, FEATURES // 2, EMBEDDING_SIZE)
        else:
            layers, end, sizes = _resnet64(), [], (512 * 7 * 7, 256, 512)
        shared = max(len(layers) - own_blocks, 1)
        self.shared, self.trusted = nn.Sequential(*layers[:shared]), Instance(layers[shared:] + end, *sizes)
        if backbone == "dlib":
            self.trusted.identity = resnet.project
            for layer in (self.trusted.appearance, self.trusted.landmarks):
                nn.init.eye_(layer.weight)
                nn.init.zeros_(layer.bias)
        self.questioned = deepcopy(self.trusted)

    def forward(self, heads: Tensor) -> Tensor:
        maps = self.shared(heads)
        parts = [*self.trusted(maps), *self.questioned(maps)]
        padded = [functional.pad(part, (0, parts[0].shape[1] - part.shape[1])) for part in parts]
        embeddings: Tensor = torch.stack(padded, dim=1).unflatten(1, (2, 3))
        return embeddings
