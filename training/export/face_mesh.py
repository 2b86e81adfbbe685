"""Converts MediaPipe's face mesh from TFLite to ONNX. It knows only the seven operators that this network has.

pip download --no-deps mediapipe==0.10.21
python -m training.export.face_mesh mediapipe-0.10.21-*.whl models/weights/mesh.onnx
"""

import hashlib
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tflite
import typer
from onnx import TensorProto, helper, numpy_helper

from models.arrays import Floats
from models.mesh import INPUT_PX, MESH_POINTS
from models.rewrites import unfold_prelus
from monitor.core.errors import InputError

_MEMBER = "mediapipe/modules/face_landmark/face_landmark.tflite"
_SHA256 = "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"
_TYPES = {tflite.TensorType.FLOAT32: "<f4", tflite.TensorType.FLOAT16: "<f2", tflite.TensorType.INT32: "<i4"}
_CHANNELS_FIRST = [0, 3, 1, 2]


class _Converter:
    """TFLite keeps channels last and ONNX first, so every constant is transposed."""

    def __init__(self, content: bytes) -> None:
        self._model = tflite.Model.GetRootAs(content)
        self._graph = self._model.Subgraphs(0)
        self._nodes: list[onnx.NodeProto] = []
        self._initializers: list[onnx.TensorProto] = []
        self._stored_as: dict[int, int] = {}

    def _read(self, index: int) -> Floats:
        tensor = self._graph.Tensors(self._stored_as.get(index, index))
        values = np.frombuffer(self._model.Buffers(tensor.Buffer()).DataAsNumpy(), _TYPES[tensor.Type()])
        return values.reshape(tensor.ShapeAsNumpy()).astype(np.int64 if values.dtype.kind == "i" else np.float32)

    def _constant(self, values: Floats) -> str:
        self._initializers.append(numpy_helper.from_array(values, f"c{len(self._initializers)}"))
        return self._initializers[-1].name

    def _convolution(self, operator: Any, *, is_depthwise: bool) -> tuple[list[str], dict[str, Any]]:
        options = tflite.DepthwiseConv2DOptions() if is_depthwise else tflite.Conv2DOptions()
        options.Init(operator.BuiltinOptions().Bytes, operator.BuiltinOptions().Pos)
        filters = self._read(operator.Inputs(1)).transpose((3, 0, 1, 2) if is_depthwise else _CHANNELS_FIRST)
        before, after = (self._graph.Tensors(each).Shape(1) for each in (operator.Inputs(0), operator.Outputs(0)))
        padding = max((after - 1) * options.StrideH() + filters.shape[2] - before, 0)
        return [self._constant(filters), self._constant(self._read(operator.Inputs(2)))], {
            "strides": [options.StrideH()] * 2,
            "pads": [padding // 2] * 2 + [padding - padding // 2] * 2,
            "group": len(filters) if is_depthwise else 1,
        }

    def _add(self, operator: Any) -> None:
        source, target = f"t{operator.Inputs(0)}", f"t{operator.Outputs(0)}"
        attributes: dict[str, Any] = {}
        match name := tflite.opcode2name(self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()):
            case "DEQUANTIZE":
                self._stored_as[operator.Outputs(0)] = operator.Inputs(0)
                return
            case "CONV_2D" | "DEPTHWISE_CONV_2D":
                kind, (others, attributes) = "Conv", self._convolution(operator, is_depthwise=name != "CONV_2D")
            case "PRELU":
                kind, others = "PRelu", [self._constant(self._read(operator.Inputs(1)).reshape(-1, 1, 1))]
            case "ADD":
                kind, others = "Add", [f"t{operator.Inputs(1)}"]
            case "MAX_POOL_2D":
                kind, others, attributes = "MaxPool", [], {"kernel_shape": [2, 2], "strides": [2, 2]}
            case "PAD":
                kind, others = "Pad", [self._constant(self._read(operator.Inputs(1))[_CHANNELS_FIRST].T.ravel())]
        self._nodes.append(helper.make_node(kind, [source, *others], [target], **attributes))

    def convert(self) -> onnx.ModelProto:
        for index in range(self._graph.OperatorsLength()):
            self._add(self._graph.Operators(index))
        image, points, presence = (
            helper.make_tensor_value_info(f"t{index}", TensorProto.FLOAT, ["n", channels, side, side])
            for index, channels, side in (
                (self._graph.Inputs(0), 3, INPUT_PX),
                (self._graph.Outputs(0), 3 * MESH_POINTS, 1),
                (self._graph.Outputs(1), 1, 1),
            )
        )
        graph = helper.make_graph(self._nodes, "face_mesh", [image], [points, presence], self._initializers)
        return unfold_prelus(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9))


def export(wheel: Path, target: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        content = archive.read(_MEMBER)
    if hashlib.sha256(content).hexdigest() != _SHA256:
        raise InputError(f"{wheel}: it holds another face mesh. Use the wheel of mediapipe 0.10.21.")
    onnx.save(_Converter(content).convert(), target)


if __name__ == "__main__":
    typer.run(export)
