"""Builds each network in torch, and fills it from the int8 ONNX file that ONNX Runtime also runs."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from models.arrays import Floats
from models.catalogue import Network
from models.morph import MorphNet
from models.resnet import FaceResNet
from models.vit import FaceViT
from models.vit_graph import MODEL, TRANSPOSED

TWINS = "twins"
"""A file's note, as JSON: which weights it holds under another's name."""
_CLASSES: dict[Network, Callable[..., nn.Module]] = {
    Network.IDENTITY: FaceResNet,
    Network.SWAP: partial(FaceViT, Network.SWAP),
    Network.DRIVER: partial(FaceViT, Network.DRIVER),
    Network.MORPH: MorphNet,
}


def build(network: Network, **model: object) -> nn.Module:
    return _CLASSES[network](**model)


def load(network: Network, file: Path) -> nn.Module:
    graph = onnx.load(file)
    module = build(network, **_note(graph, MODEL))
    stored = _stored(graph)
    twins = _note(graph, TWINS)
    names = module.state_dict()
    module.load_state_dict({name: torch.tensor(_weight(twins.get(name, name), stored)) for name in names})
    return module.eval()


def _note(graph: onnx.ModelProto, key: str) -> dict[str, str]:
    return next((json.loads(each.value) for each in graph.metadata_props if each.key == key), {})


def _stored(graph: onnx.ModelProto) -> dict[str, Floats]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.graph.initializer}


def _weight(name: str, stored: dict[str, Floats]) -> Floats:
    """Quantised weights are symmetric, with one scale an output channel."""
    for key in (name, name + TRANSPOSED):
        if key in stored:
            return stored[key] if key == name else stored[key].T
        if f"{key}_quantized" in stored:
            steps = stored[f"{key}_quantized"]
            scale = stored[f"{key}_scale" if steps.ndim > 1 else f"{key}_quantized_scale"]
            return ((steps.T if key == name else steps) * scale).T.astype(np.float32)
    raise ValueError(f"The weights hold no {name}: they are another network's.")
