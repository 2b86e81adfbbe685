"""dlib's 29-layer face ResNet (Davis King, 2017, public domain), the trunk of the three embedding networks.

Its affine layers and mean colour are folded into the convolutions. `training.data.pretrained` reads the original.
"""

from torch import Tensor, nn
from torch.nn import functional

from models.alignment import FACE

EMBEDDING_SIZE, FEATURES = 128, 256
MID_GREY = 128
_STAGES = ((32, 3, False), (64, 4, True), (128, 3, True), (FEATURES, 3, True), (FEATURES, 1, True))


def _pad_to(features: Tensor, channels: int, side: int) -> Tensor:
    more_channels, more_side = channels - features.shape[1], side - features.shape[2]
    if not more_channels and not more_side:
        return features
    return functional.pad(features, (0, more_side, 0, more_side, 0, more_channels))


class Window(nn.Module):
    """A part of heads, uint8 (n, 224, 224, 3), as pixels (n, 3, side, side) from −reach to reach."""

    gain: Tensor

    def __init__(self, part: tuple[slice, slice] = FACE, *, side_px: int | None = None, reach: float = 0.5) -> None:
        super().__init__()
        (self._rows, self._columns), self._side_px = part, side_px
        self.register_buffer("gain", Tensor([reach / MID_GREY]), persistent=False)

    def forward(self, heads: Tensor) -> Tensor:
        pixels = (heads[:, self._rows, self._columns].permute(0, 3, 1, 2).to(self.gain.dtype) - MID_GREY) * self.gain
        return functional.interpolate(pixels, self._side_px, mode="bilinear") if self._side_px else pixels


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

    def __init__(self) -> None:
        super().__init__()
        self.window = Window()
        self.stem = nn.Conv2d(3, 32, 7, stride=2)
        self.pool = nn.Sequential(nn.ReLU(), nn.MaxPool2d(3, stride=2))
        blocks, inputs = [], 32
        for outputs, count, halves in _STAGES:
            for index in range(count):
                blocks.append(Block(inputs, outputs, halves=halves and index == 0))
                inputs = outputs
        self.blocks = nn.Sequential(*blocks)
        self.project = nn.Linear(inputs, EMBEDDING_SIZE)

    def features(self, pixels: Tensor) -> Tensor:
        maps: Tensor = self.blocks(self.pool(self.stem(pixels)))
        return maps.mean(dim=(2, 3))

    def forward(self, heads: Tensor) -> Tensor:
        embeddings: Tensor = self.project(self.features(self.window(heads)))
        return embeddings
