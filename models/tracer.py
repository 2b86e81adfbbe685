"""The networks of "FaceTracer: Unveiling Source Identities from Swapped Face Images and Videos for Fraud Prevention".

They are trained for comparison. The service uses the driver network alone, which no disentangler has improved.
"""

from collections.abc import Callable

import timm
import torch
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional

from models.catalogue import DRIVER_WIDTH, Size
from models.resnet import EMBEDDING_SIZE, FaceResNet, Window

_PAPER_WIDTH, _PAPER_PX, _PAPER_PATCH_PX = 512, 112, 9


def _resnet18(pretrained: bool) -> nn.Module:
    network = timm.create_model("resnet18.a1_in1k", pretrained=pretrained, num_classes=_PAPER_WIDTH)
    return nn.Sequential(Window(side_px=_PAPER_PX, reach=2.2), network)


def _vit() -> nn.Module:
    trunk = VisionTransformer(
        _PAPER_PX,
        _PAPER_PATCH_PX,
        num_classes=0,
        global_pool="",
        embed_dim=_PAPER_WIDTH,
        depth=12,
        num_heads=8,
        class_token=False,
        pos_drop_rate=0.1,
    )
    features = (_PAPER_PX // _PAPER_PATCH_PX) ** 2 * _PAPER_WIDTH
    return nn.Sequential(Window(side_px=_PAPER_PX, reach=1), trunk, nn.Flatten(), nn.Linear(features, _PAPER_WIDTH))


class Projection(nn.Module):
    """The paper's module: what the suspect has that the reference has not, through one layer."""

    def __init__(self, width: int, *, linear_start: bool = False) -> None:
        """The layer of a `linear_start` begins by passing that difference on, so a short run need not learn to."""
        super().__init__()
        self.layer = nn.Linear(width, width)
        self.shift = nn.Parameter(torch.zeros(width)) if linear_start else None
        if self.shift is not None:
            nn.init.eye_(self.layer.weight)
            self.layer.bias.data.fill_(2 / width**0.5)  # two deviations, which few values fall below
            self.shift.data.copy_(self.layer.bias)

    def forward(self, suspect: Tensor, reference: Tensor) -> Tensor:
        change: Tensor = self.layer(suspect - (suspect * reference).sum(dim=1, keepdim=True) * reference).relu()
        return change if self.shift is None else change - self.shift


class CrossAttention(nn.Module):
    """The paper's implicit variant: eight parts of the suspect's embedding attend to those of the reference."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(self, suspect: Tensor, reference: Tensor) -> Tensor:
        query, key, value = (
            each.unflatten(1, (8, -1)) for each in (self.query(suspect), self.key(reference), self.value(reference))
        )
        change: Tensor = self.out(((query @ key.mT * suspect.shape[1] ** 0.5).softmax(dim=2) @ value).flatten(1))
        return change


class Disentangler(nn.Module):
    """Pairs (n, 2, width) of a suspect's embedding and the claimed person's, or zeros, to the driver's."""

    def __init__(self, change: nn.Module | None) -> None:
        super().__init__()
        self.change = change

    def forward(self, pairs: Tensor) -> Tensor:
        suspect, reference = functional.normalize(pairs, dim=2).unbind(dim=1)
        return functional.normalize(suspect + self.change(suspect, reference) if self.change else suspect)


_CHANGES: dict[str, Callable[[int], nn.Module | None]] = {
    "linear_start": lambda width: Projection(width, linear_start=True),
    "projection": Projection,
    "cross_attention": CrossAttention,
    "none": lambda _: None,
}


class Tracer(nn.Module):
    """Calling it runs the extractor alone. Over a driver network, `small` or `base`, it is given that one's output."""

    def __init__(
        self, backbone: str = "dlib", disentangler: str = "linear_start", start: FaceResNet | None = None
    ) -> None:
        """With `start`, the backbone begins from pretrained weights, where it has any."""
        super().__init__()
        backbones: dict[str, tuple[Callable[[], nn.Module], int]] = {
            Size.SMALL: (nn.Identity, DRIVER_WIDTH),
            Size.BASE: (nn.Identity, DRIVER_WIDTH),
            "dlib": (lambda: start or FaceResNet(), EMBEDDING_SIZE),
            "resnet18": (lambda: _resnet18(pretrained=start is not None), _PAPER_WIDTH),
            "vit": (_vit, _PAPER_WIDTH),
        }
        build, self.width = backbones[backbone]
        self.extractor = build()
        self.disentangler = Disentangler(_CHANGES[disentangler](self.width))

    def forward(self, heads: Tensor) -> Tensor:
        embeddings: Tensor = self.extractor(heads)
        return embeddings
