"""A small U-Net (Ronneberger et al., 2015) that takes a document's security lines off its portrait."""

import torch
from torch import Tensor, nn

_WIDTHS = (24, 40, 64)


def _convolutions(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    first, second = nn.Conv2d(inputs, outputs, 3, stride, 1), nn.Conv2d(outputs, outputs, 3, padding=1)
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())


def _upscale(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, 4 * outputs, 1), nn.PixelShuffle(2))


class Cleaner(nn.Module):
    """From heads (n, side, side, 3) in bytes to what the lines added to them, in grey levels."""

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = _WIDTHS
        self.fine, self.middle = _convolutions(12, fine), _convolutions(fine, middle, 2)
        self.coarse = nn.Sequential(_convolutions(middle, coarse, 2), _convolutions(coarse, coarse))
        self.to_middle, self.to_fine = _upscale(coarse, middle), _upscale(middle, fine)
        self.middle_out, self.fine_out = _convolutions(middle, middle), _convolutions(fine, fine)
        self.lines = _upscale(fine, 3)

    def forward(self, heads: Tensor) -> Tensor:
        pixels = heads.permute(0, 3, 1, 2).float()
        # Lines are faint beside a face's shading, which a short run would be slow to learn to ignore.
        shading = nn.functional.avg_pool2d(nn.functional.pad(pixels, (3,) * 4, "replicate"), 7, 1)
        detail = (pixels - shading) / 12 + (shading - 128) / 256
        fine = self.fine(torch.pixel_unshuffle(detail, 2).contiguous(memory_format=torch.channels_last))
        middle = self.middle(fine)
        middle = self.middle_out(middle + self.to_middle(self.coarse(middle)))
        lines: Tensor = 12 * self.lines(self.fine_out(fine + self.to_fine(middle)))
        return lines.permute(0, 2, 3, 1)
