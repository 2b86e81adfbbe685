"""Writes the weights of a `models.vit.FaceViT` as an int8 ONNX graph, without torch."""

import json
from collections.abc import Collection, Mapping

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL.Image import Resampling

from models.adapters import scaling_matrix
from models.alignment import HEAD_PX
from models.arrays import Floats
from models.catalogue import PATCH_PX, Network, Size, view_of

MEAN, DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
TRANSPOSED = ".transposed"
"""Ends the name of a weight that an ONNX file holds as the right side of a MatMul."""
MODEL = "model"
"""A file's note, as JSON: the choices that built its network."""
_ATTENTION_WIDTH = 64
_ONNX_RUNTIME = "com.microsoft"


class _Graph:
    def __init__(self, weights: Mapping[str, Floats], float_layers: Collection[str]) -> None:
        self.weights, self._float_layers = weights, float_layers
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, TensorProto] = {}

    def constant(self, value: object, name: str = "") -> str:
        name = name or f"constant{len(self.constants)}"
        self.constants[name] = numpy_helper.from_array(np.ascontiguousarray(value), name)
        return name

    def weight(self, name: str) -> str:
        return self.constant(self.weights[name].astype(np.float32), name)

    def node(self, operator: str, *inputs: str, outputs: int = 1, **attributes: object) -> list[str]:
        names = [f"value{len(self.nodes)}.{each}" for each in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))  # type: ignore[arg-type]
        return names

    def __call__(self, operator: str, *inputs: str, **attributes: object) -> str:
        return self.node(operator, *inputs, outputs=1, **attributes)[0]

    def cut(self, value: str, axis: int, start: int, stop: int = 2**31) -> str:
        return self("Slice", value, *(self.constant([each]) for each in (start, stop, axis)))

    def norm(self, value: str, layer: str) -> str:
        scale, shift = self.weight(f"{layer}.weight"), self.weight(f"{layer}.bias")
        return self("LayerNormalization", value, scale, shift, epsilon=1e-6)

    def linear(self, value: str, layer: str) -> str:
        """The weights are symmetric, with one scale an output. The input's range is found at run time."""
        weight, name = self.weights[f"{layer}.weight"].astype(np.float32).T, f"{layer}.weight{TRANSPOSED}"
        step = np.abs(weight).max(axis=0).clip(min=1e-9) / np.float32(127)
        steps = self.constant(np.rint(weight / step).astype(np.int8), f"{name}_quantized")
        scale, bias = self.constant(step, f"{name}_scale"), self.weight(f"{layer}.bias")
        if layer in self._float_layers:
            restored = self("Mul", self("Cast", steps, to=TensorProto.FLOAT), scale)  # folded as the file loads
            return self("Add", self("MatMul", value, restored), bias)
        zero = self.constant(np.zeros(len(step), np.int8))
        return self("DynamicQuantizeMatMul", value, steps, scale, zero, bias, domain=_ONNX_RUNTIME)

    def block(self, tokens: str, name: str, width: int) -> str:
        joined = self.linear(self.norm(tokens, f"{name}.norm1"), f"{name}.attn.qkv")
        parts = self.node("Split", joined, outputs=3, axis=2, num_outputs=3)
        mixed = self("MultiHeadAttention", *parts, num_heads=width // _ATTENTION_WIDTH, domain=_ONNX_RUNTIME)
        change = self.linear(mixed, f"{name}.attn.proj")
        tokens = self("Add", tokens, self("Mul", change, self.weight(f"{name}.ls1.gamma")))
        hidden = self.linear(self.norm(tokens, f"{name}.norm2"), f"{name}.mlp.fc1")
        change = self.linear(self("Gelu", hidden, domain=_ONNX_RUNTIME), f"{name}.mlp.fc2")
        return self("Add", tokens, self("Mul", change, self.weight(f"{name}.ls2.gamma")))


def build_graph(
    network: Network, size: Size, weights: Mapping[str, Floats], float_layers: Collection[str] = ()
) -> onnx.ModelProto:
    """It takes one head at a time, since int8 ranges span the batch and no face's score may depend on another's.

    `float_layers`, such as `trunk.blocks.8.mlp.fc2`, multiply in floating point.
    """
    graph, view, width = _Graph(weights, float_layers), view_of(network, size), weights["trunk.cls_token"].shape[-1]
    pixels = "input"
    for axis, part in enumerate(view.window, 1):
        pixels = graph.cut(pixels, axis, part.start, part.stop)
    pixels = graph("Cast", graph("Transpose", pixels, perm=(0, 3, 1, 2)), to=TensorProto.FLOAT)
    if view.scaled_px != view.side_px:
        scaling = scaling_matrix(view.side_px, view.scaled_px, Resampling.BILINEAR)
        pixels = graph("MatMul", graph("MatMul", graph.constant(scaling), pixels), graph.constant(scaling.T))
    mean, deviation = (graph.constant(np.array(each, np.float32).reshape(3, 1, 1)) for each in (MEAN, DEVIATION))
    pixels = graph("Div", graph("Sub", pixels, mean), deviation)
    embedding = (graph.weight(f"trunk.patch_embed.proj.{each}") for each in ("weight", "bias"))
    maps = graph("Conv", pixels, *embedding, strides=(PATCH_PX, PATCH_PX))
    patches = graph("Transpose", graph("Reshape", maps, graph.constant([1, width, -1])), perm=(0, 2, 1))
    tokens = graph("Concat", graph.weight("trunk.cls_token"), patches, axis=1)
    tokens = graph("Add", tokens, graph.weight("trunk.pos_embed"))
    for number in range(sum(name.endswith(".ls1.gamma") for name in weights)):
        tokens = graph.block(tokens, f"trunk.blocks.{number}", width)
    tokens = graph("Squeeze", graph.norm(tokens, "trunk.norm"), graph.constant([0]))
    patches = graph.cut(tokens, 0, 1)
    summary = graph("Concat", graph.cut(tokens, 0, 0, 1), graph("ReduceMean", patches, graph.constant([0])), axis=1)
    result = graph("Gemm", summary, graph.weight("readout.weight"), graph.weight("readout.bias"), transB=1)
    if network is Network.SWAP:
        parts = graph("Gemm", patches, graph.cut("readout.weight", 1, width), "readout.bias", transB=1)
        result = graph("Concat", result, graph("Flatten", parts, axis=0), axis=1)
    heads = helper.make_tensor_value_info("input", TensorProto.UINT8, (1, HEAD_PX, HEAD_PX, 3))
    output = helper.make_tensor_value_info(result, TensorProto.FLOAT, (1, None))
    model = helper.make_model(
        helper.make_graph(graph.nodes, network, [heads], [output], list(graph.constants.values())),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(_ONNX_RUNTIME, 1)],
        ir_version=10,
    )
    helper.set_model_props(model, {MODEL: json.dumps({"size": size})})
    return model
