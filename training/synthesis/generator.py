"""A small autoencoder that redraws the inner face, as real-time swappers do. It makes training data and never ships."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.arrays import Image

WINDOW = np.s_[44:204, 32:192]
SIDES_PX = (96, 112, 128, 160)
"""The sizes that it draws a face at."""
_CODE_CHANNELS = 10


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.second(functional.leaky_relu(self.first(features), 0.1))
        return features + change


def _upscale(inputs: int, outputs: int) -> nn.Sequential:
    """The four pixels of a block start alike, or a short run would leave a chequerboard (Aitken et al., 2017)."""
    layer = nn.Conv2d(inputs, 4 * outputs, 3, padding=1, bias=False)
    layer.weight.data = 2 * layer.weight.data[:outputs].repeat_interleave(4, dim=0)
    return nn.Sequential(layer, nn.PixelShuffle(2))


class FaceAutoencoder(nn.Module):
    """Faces (n, side, side, 3) from 0 to 255, through a code of 13 numbers for each 8×8 block, and back."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Conv2d(3, 96, 12, 8, 2), _Residual(96), nn.Conv2d(96, _CODE_CHANNELS, 1))
        self.decoder = nn.Sequential(
            nn.Conv2d(_CODE_CHANNELS + 3, 96, 3, padding=1),
            _Residual(96),
            _upscale(96, 32),
            _Residual(32),
            _upscale(32, 16),
            nn.LeakyReLU(0.1),
            _upscale(16, 3),
        )

    def forward(self, faces: Tensor) -> Tensor:
        pixels = faces.permute(0, 3, 1, 2) / 128 - 1
        colours = functional.avg_pool2d(pixels, 8)
        rough = functional.interpolate(colours, scale_factor=8, mode="bilinear")
        detail: Tensor = self.decoder(torch.cat([self.encoder(8 * (pixels - rough)), colours], dim=1)) / 8
        return ((rough + detail + 1) * 128).permute(0, 2, 3, 1)

    @torch.inference_mode()
    def redraw(self, head: Image, side_px: int) -> Image:
        face = cv2.resize(head[WINDOW], (side_px, side_px), interpolation=cv2.INTER_AREA)
        drawn = self(torch.from_numpy(face)[None])[0].round().clamp(0, 255).byte().numpy()
        result = head.copy()
        result[WINDOW] = cv2.resize(drawn, head[WINDOW].shape[:2], interpolation=cv2.INTER_CUBIC)
        return result
