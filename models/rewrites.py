"""Rewrites of an ONNX graph that keep its meaning, for ONNX Runtime's sake."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def unfold_prelus(model: onnx.ModelProto) -> onnx.ModelProto:
    """prelu(x) = slope × x + (1 − slope) × relu(x), as two 1×1 depthwise convolutions.

    ONNX Runtime has no PReLU for the blocked layout that its convolutions use, so it would convert every map out of
    that layout and back. Only those on maps with a slope a channel are rewritten.
    """
    graph, nodes = model.graph, []
    constants = {each.name: each for each in graph.initializer}
    for node in graph.node:
        slope = constants.get(node.input[1]) if node.op_type == "PRelu" else None
        if slope is None or len(slope.dims) < 3 or slope.dims[-2:] != [1, 1] or slope.dims[-3] == 1:
            nodes.append(node)
            continue
        below, x, y = numpy_helper.to_array(slope).reshape(-1, 1, 1, 1), node.input[0], node.output[0]
        graph.initializer.extend(
            [numpy_helper.from_array(below, f"{y}.slope"), numpy_helper.from_array(1 - below, f"{y}.rest")]
        )
        nodes += [
            helper.make_node("Relu", [x], [f"{y}.above"]),
            helper.make_node("Conv", [x, f"{y}.slope"], [f"{y}.line"], group=len(below)),
            helper.make_node("Conv", [f"{y}.above", f"{y}.rest"], [f"{y}.bend"], group=len(below)),
            helper.make_node("Add", [f"{y}.line", f"{y}.bend"], [y]),
        ]
    graph.ClearField("node")
    graph.node.extend(nodes)
    return model


def unsign_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Without VNNI, x86 sums products of unsigned and signed bytes in 16 bits, which saturate. Two unsigned do not.

    ONNX Runtime's own `session.x64quantprecision` does the same, but fails on a weight that two nodes share.
    """
    constants, shifted = {each.name: each for each in model.graph.initializer}, set()
    for node in model.graph.node:
        inputs = [constants.get(name) for name in node.input]
        pair = {"DynamicQuantizeMatMul": inputs[1::2], "DequantizeLinear": inputs[::2]}.get(node.op_type, [])
        if len(pair) == 2 and all(each and each.data_type == onnx.TensorProto.INT8 for each in pair):
            shifted |= {each.name for each in pair if each}  # a weight and its zero point
    for name in shifted:
        constants[name].CopyFrom(
            numpy_helper.from_array(numpy_helper.to_array(constants[name]).view(np.uint8) ^ 128, name)
        )
    return model
