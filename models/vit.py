"""The swap and driver networks: a DINOv2 trunk (Oquab et al., 2023, Apache-2.0) from timm, and one linear layer."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.catalogue import DRIVER_WIDTH, Network, Size, view_of
from models.vit_graph import DEVIATION, MEAN


class FaceViT(nn.Module):
    """Heads, uint8 (n, 224, 224, 3), to a driver embedding (n, 256), or to two logits: swapped and morphed.

    Each patch's part in the two logits follows them, row by row.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, network: Network, size: str = Size.SMALL, *, pretrained: bool = False) -> None:
        super().__init__()
        self.network, self.view = network, view_of(network, Size(size))
        self.register_buffer("mean", torch.tensor(MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("deviation", torch.tensor(DEVIATION).view(3, 1, 1), persistent=False)
        self.trunk = timm.create_model(
            f"vit_{size}_patch14_dinov2.lvd142m",
            pretrained,
            img_size=self.view.scaled_px,
            num_classes=0,
            global_pool="",
        )
        self.width: int = self.trunk.embed_dim  # type: ignore[assignment]
        self.readout = nn.Linear(2 * self.width, 2 if network is Network.SWAP else DRIVER_WIDTH)

    def tokens(self, heads: Tensor) -> Tensor:
        """The class token, and then the patches."""
        rows, columns = self.view.window
        pixels = (heads[:, rows, columns].permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.deviation
        if self.view.scaled_px != self.view.side_px:
            scaled = functional.interpolate(pixels.float(), self.view.scaled_px, mode="bilinear", antialias=True)
            pixels = scaled.to(pixels.dtype)
        tokens: Tensor = self.trunk(pixels)
        return tokens

    def summary(self, tokens: Tensor) -> Tensor:
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)

    def forward(self, heads: Tensor) -> Tensor:
        tokens = self.tokens(heads)
        result: Tensor = self.readout(self.summary(tokens))
        if self.network is not Network.SWAP:
            return result
        return torch.cat([result, self.readout(functional.pad(tokens[:, 1:], (self.width, 0))).flatten(1)], dim=1)
