"""Builds each network in torch, and fills it from the int8 ONNX file that ONNX Runtime also runs."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from models.arrays import Floats
from models.catalogue import Network
from models.resnet import FaceResNet
from models.vit import TraceViT

TRANSPOSED = ".transposed"
"""Ends the name of a weight that the ONNX file holds as the right side of a MatMul."""


def build(network: Network) -> nn.Module:
    return TraceViT() if network is Network.SWAP else FaceResNet(around_face=network is Network.TRACER)


def load(network: Network, file: Path) -> nn.Module:
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(file).graph.initializer}
    module = build(network)
    module.load_state_dict({name: torch.tensor(_weight(name, stored)) for name in module.state_dict()})
    return module.eval()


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
