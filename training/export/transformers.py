"""Writes trained swap and driver networks: `small` as an int8 graph, and the larger ones as adapters."""

import json
from pathlib import Path

import onnx
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor, nn

from models.adapters import FLOAT_LAYERS, merge
from models.arrays import Image
from models.catalogue import Network, Size
from models.vit import FaceViT
from models.vit_graph import build_graph
from training.data import trunks
from training.data.workspace import Workspace

_HEADS = 12
# A layer's range of inputs, in mean magnitudes, that 256 steps can still hold. `small` has less width to average
# the rounding away.
_WIDEST_SPREAD = {Size.SMALL: 100, Size.BASE: 150, Size.LARGE: 150}


@torch.inference_mode()
def outlying_layers(module: FaceViT, heads: Image, widest_spread: float) -> list[str]:
    """The trunk's linear layers whose inputs have outliers, so that int8 would round the usual values away."""
    names = {layer: name for name, layer in module.trunk.named_modules(prefix="trunk") if isinstance(layer, nn.Linear)}
    outlying = []

    def measure(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        if inputs[0].max() - inputs[0].min() > widest_spread * inputs[0].abs().mean():
            outlying.append(names[layer])  # type: ignore[index]

    hooks = [layer.register_forward_pre_hook(measure) for layer in names]
    module(torch.from_numpy(heads))
    for hook in hooks:
        hook.remove()
    return outlying


def export_transformer(network: Network, size: Size, workspace: Workspace, heads: Image, file: Path) -> None:
    """`heads` are typical inputs."""
    trained = load_file(workspace.trained(network))
    own = {name.removeprefix(f"{size}."): each for name, each in trained.items() if name.startswith(f"{size}.")}
    weights = merge({} if size is Size.SMALL else trunks.trunk_weights(network, size, workspace), own)
    module = FaceViT(network, size).eval()
    module.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})
    in_float = outlying_layers(module, heads[:_HEADS], _WIDEST_SPREAD[size])
    if size is Size.SMALL:
        onnx.save(build_graph(network, size, weights, in_float), file)
    else:
        save_file(own, file, {FLOAT_LAYERS: json.dumps(in_float)})
