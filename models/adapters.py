"""Merges low-rank adapters (Hu et al., 2021) into a DINOv2 trunk from Hugging Face, without torch.

An adapter is a safetensors file under the names of `models.vit.FaceViT`. It holds `LAYER.down.weight` and
`LAYER.up.weight` for each adapted layer, and whole any other weight that was trained.
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL.Image import Resampling, fromarray
from safetensors import safe_open
from safetensors.numpy import load_file

from models.arrays import Floats

FLOAT_LAYERS = "float_layers"
"""An adapter's note, as JSON: the layers whose inputs have outliers that int8 cannot hold."""

_TIMM_NAMES = (
    ("embeddings.cls_token", "cls_token"),
    ("embeddings.position_embeddings", "pos_embed"),
    ("embeddings.patch_embeddings.projection", "patch_embed.proj"),
    ("encoder.layer", "blocks"),
    ("attention.attention", "attn"),
    ("attention.output.dense", "attn.proj"),
    ("layer_scale", "ls"),
    ("lambda1", "gamma"),
    ("layernorm", "norm"),
)


def scaling_matrix(before: int, after: int, resampling: Resampling) -> Floats:
    """(after, before): scales one axis as torch's `interpolate` does with `antialias`."""
    return np.asarray(fromarray(np.eye(before, dtype=np.float32)).resize((before, after), resampling))


def read_trunk(file: Path, patches_a_side: int) -> dict[str, Floats]:
    """The hub's weights under `FaceViT`'s names, with the position embeddings scaled to the view."""
    weights = {}
    for name, weight in load_file(file).items():
        for hubs, timms in _TIMM_NAMES:
            name = name.replace(hubs, timms)
        weights[f"trunk.{name}"] = weight
    del weights["trunk.embeddings.mask_token"]
    for name in [each for each in weights if ".query." in each]:
        parts = [weights.pop(name.replace("query", each)) for each in ("query", "key", "value")]
        weights[name.replace("query", "qkv")] = np.concatenate(parts)
    first, grid = np.split(weights["trunk.pos_embed"][0], [1])
    side = math.isqrt(len(grid))
    scaling = scaling_matrix(side, patches_a_side, Resampling.BICUBIC)
    weights["trunk.pos_embed"] = np.vstack([first, np.kron(scaling, scaling) @ grid])[None]
    return weights


def merge(trunk: Mapping[str, Floats], adapter: Mapping[str, Floats]) -> dict[str, Floats]:
    merged, own = dict(trunk), {name: each.astype(np.float32) for name, each in adapter.items()}
    for name, weight in own.items():
        if name.endswith(".up.weight"):
            whole = name.replace(".up.", ".")
            merged[whole] = merged[whole] + weight @ own[name.replace(".up.", ".down.")]
        elif not name.endswith(".down.weight"):
            merged[name] = weight
    return merged


def float_layers(adapter: Path) -> list[str]:
    with safe_open(adapter, "numpy") as file:
        layers: list[str] = json.loads(file.metadata()[FLOAT_LAYERS])
    return layers
