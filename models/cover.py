"""A tiny network that says whether a mask, a hand or an object covers a face's nose and mouth."""

from torch import Tensor, nn


class CoverNet(nn.Module):
    """From `models.alignment.lower_face` pictures (n, 32, 32, 3) in bytes to a logit each."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, stride in ((3, 16, 2), (16, 32, 2), (32, 32, 1), (32, 32, 2)):
            layers += [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * 4 * 4, 1))

    def forward(self, faces: Tensor) -> Tensor:
        pixels = faces.permute(0, 3, 1, 2).float()
        logits: Tensor = self.layers(2 * pixels / (pixels.mean(dim=(1, 2, 3), keepdim=True) + 8) - 2)
        return logits
