"""An embedding of whoever sits at the camera, whatever face they wear.

After "FaceTracer: Unveiling Source Identities from Swapped Face Images and Videos for Fraud Prevention".
"""

from collections.abc import Callable
from copy import deepcopy
from itertools import pairwise

import numpy as np
import timm
import torch
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from models.alignment import FACE_PX
from models.resnet import EMBEDDING_SIZE, FaceResNet, Window

_WHOLE_HEAD = np.s_[10:206, 14:210]
_PAPER_WIDTH, _PAPER_PX, _PAPER_PATCH_PX = 512, 112, 9


class TwoViews(nn.Module):
    """One ResNet reads the head with its inner face masked, then the face. Each gives half of the embedding."""

    outside_face: Tensor

    def __init__(self, trunk: FaceResNet) -> None:
        super().__init__()
        self.trunk, self.project_head = trunk, deepcopy(trunk.project)
        self.window = Window(_WHOLE_HEAD, side_px=FACE_PX)
        rows, columns = (np.linspace(part.start, part.stop, FACE_PX) for part in _WHOLE_HEAD)
        reach = (((rows[:, None] - 124) / 52) ** 4 + ((columns - 112) / 46) ** 4) ** 0.25
        self.register_buffer("outside_face", Tensor(np.clip((reach - 0.95) * 8, 0, 1)), persistent=False)

    def forward(self, heads: Tensor) -> Tensor:
        views = torch.cat([self.window(heads) * self.outside_face, self.trunk.window(heads)])
        head, face = self.trunk.features(views).unflatten(0, (2, -1)).unbind()
        halves = self.project_head(head), self.trunk.project(face)
        return torch.cat([functional.normalize(half) for half in halves], dim=1)


def _resnet18(pretrained: bool) -> nn.Module:
    """Its batch norms are folded in, as the ONNX file holds them, so that torch can load that file too."""
    network = timm.create_model("resnet18.a1_in1k", pretrained=pretrained, num_classes=_PAPER_WIDTH).eval()
    for parent in list(network.modules()):
        for (name, layer), (next_name, next_layer) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(next_layer, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(layer, next_layer))
                setattr(parent, next_name, nn.Identity())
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

    def __init__(self, change: nn.Module | None, *, two_views: bool = False) -> None:
        super().__init__()
        self.change, self.two_views = change, two_views

    def forward(self, pairs: Tensor) -> Tensor:
        if self.two_views and not self.training:
            # Real tools replace a face more fully than training's swaps do, and what is left of it names the claimed
            # person's look-alikes. So the face counts only as far as it differs from the reference's.
            heads, faces = pairs.chunk(2, dim=2)
            sameness = torch.mul(*functional.normalize(faces, dim=2).chunk(2, dim=1)).sum(dim=2, keepdim=True)
            pairs = torch.cat([heads, faces * (1 - sameness.clamp(0, 1))], dim=2)
        suspect, reference = functional.normalize(pairs, dim=2).unbind(dim=1)
        return functional.normalize(suspect + self.change(suspect, reference) if self.change else suspect)


_CHANGES: dict[str, Callable[[int], nn.Module | None]] = {
    "linear_start": lambda width: Projection(width, linear_start=True),
    "projection": Projection,
    "cross_attention": CrossAttention,
    "none": lambda _: None,
}


class Tracer(nn.Module):
    """Calling it runs the extractor alone: the service averages that over frames, and disentangles the average."""

    def __init__(
        self, backbone: str = "two_views", disentangler: str = "linear_start", start: FaceResNet | None = None
    ) -> None:
        """With `start`, the backbone begins from pretrained weights, where it has any."""
        super().__init__()
        backbones: dict[str, tuple[Callable[[], nn.Module], int]] = {
            "two_views": (lambda: TwoViews(start or FaceResNet()), 2 * EMBEDDING_SIZE),
            "dlib": (lambda: start or FaceResNet(), EMBEDDING_SIZE),
            "resnet18": (lambda: _resnet18(pretrained=start is not None), _PAPER_WIDTH),
            "vit": (_vit, _PAPER_WIDTH),
        }
        build, self.width = backbones[backbone]
        self.extractor = build()
        self.disentangler = Disentangler(_CHANGES[disentangler](self.width), two_views=backbone == "two_views")

    def forward(self, heads: Tensor) -> Tensor:
        embeddings: Tensor = self.extractor(heads)
        return embeddings
