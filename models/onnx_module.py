"""Runs a plain convolutional ONNX file, such as SFace or an ArcFace ResNet, as a torch module."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional


def _convolve(given: dict[str, Any], x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    padding = given.get("pads", (0, 0))[:2]
    return functional.conv2d(
        x, weight, bias, given.get("strides", 1), padding, given.get("dilations", 1), given.get("group", 1)
    )


def _normalise(
    given: dict[str, Any], x: Tensor, scale: Tensor, shift: Tensor, mean: Tensor, variance: Tensor
) -> Tensor:
    return functional.batch_norm(x, mean, variance, scale, shift, eps=given.get("epsilon", 1e-5))


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": lambda _, x, y: x + y,
    "Sub": lambda _, x, y: x - y,
    "Mul": lambda _, x, y: x * y,
    "Conv": _convolve,
    "BatchNormalization": _normalise,
    "Relu": lambda _, x: x.relu(),
    "PRelu": lambda _, x, slope: functional.prelu(x, slope.flatten()),
    "Dropout": lambda _, x, *__: x,
    "Identity": lambda _, x: x,
    "Flatten": lambda _, x: x.flatten(1),
    "Gemm": lambda given, x, weight, bias=None: functional.linear(x, weight if given.get("transB") else weight.T, bias),
}
_ASSUMED = {"alpha": 1, "beta": 1, "transA": 0, "axis": 1, "auto_pad": b"NOTSET"}


class OnnxModule(nn.Module):
    """Raises `NotImplementedError` for a file that has any other operator."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        graph = onnx.load(file).graph
        constants = {each.name: each for each in graph.initializer}
        self._steps: list[tuple[str, dict[str, Any], list[str], str]] = []
        for node in graph.node:
            given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            is_usual = all(given.get(name, value) == value for name, value in _ASSUMED.items())
            if node.op_type == "Constant" and "value" in given:
                constants[node.output[0]] = given["value"]
            elif node.op_type in _OPERATORS and is_usual and (pads := given.get("pads", []))[:2] == pads[2:]:
                self._steps.append((node.op_type, given, list(filter(None, node.input)), node.output[0]))
            else:
                raise NotImplementedError(f"its {node.op_type} has no counterpart here")
        self._names = list(constants)
        self._input, self._output = (
            next(each.name for each in graph.input if each.name not in constants),
            graph.output[0].name,
        )
        self.constants = nn.ParameterList(
            nn.Parameter(torch.tensor(numpy_helper.to_array(each)), requires_grad=False) for each in constants.values()
        )
        self._last_use = {name: at for at, step in enumerate(self._steps) for name in step[2]}

    def forward(self, pixels: Tensor) -> Tensor:
        values = dict(zip(self._names, self.constants, strict=True)) | {self._input: pixels}
        for at, (operator, given, inputs, output) in enumerate(self._steps):
            values[output] = _OPERATORS[operator](given, *(values[name] for name in inputs))
            for name in {name for name in inputs if self._last_use[name] == at} - {self._output}:
                del values[name]
        result: Tensor = values[self._output]
        return result
