"""Turns torch modules into the ONNX files that ship, through torch's exporter."""

import json
import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import numpy_helper
from onnxruntime import quantization
from torch import Tensor, nn

from models.arrays import Image
from models.catalogue import DETECTOR_STAGES, weights_file
from models.networks import TWINS
from models.rewrites import unfold_prelus
from models.vit_graph import MODEL, TRANSPOSED

# The quantiser always advises a pre-processing step, which torch's exporter has done already.
logging.getLogger().addFilter(lambda record: "pre-processing before quantization" not in record.getMessage())


def export_detector(folder: Path) -> None:
    """MTCNN stays in floating point: it is 2 MB, and every alignment rests on its landmarks."""
    from facenet_pytorch import ONet, PNet, RNet

    free = torch.export.Dim.DYNAMIC
    stages = (
        (PNet(), (1, 3, 64, 96), {2: free, 3: free}),
        (RNet(), (2, 3, 24, 24), {0: free}),
        (ONet(), (2, 3, 48, 48), {0: free}),
    )
    for name, (module, shape, axes) in zip(DETECTOR_STAGES, stages, strict=True):
        onnx.save(unfold_prelus(_to_onnx(module, torch.zeros(shape), axes)), weights_file(folder, name))


def export_float(module: nn.Module, example: Image, file: Path) -> None:
    """For a tiny network that reads one picture at a time."""
    onnx.save(_to_onnx(module, torch.from_numpy(example[None]), {}), file)


def export(module: nn.Module, model: dict[str, Any], heads: Image, file: Path) -> None:
    """Writes `module`, which `model` built, in int8. `heads` are typical inputs, which set the activations' ranges."""
    graph = _to_onnx(module, torch.from_numpy(heads[:2]), {0: torch.export.Dim.DYNAMIC})
    notes = {MODEL: model, TWINS: _name_weights(graph, module)}
    onnx.helper.set_model_props(graph, {key: json.dumps(note) for key, note in notes.items()})
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "float.onnx")
        onnx.save(graph, source)
        quantization.quantize_static(
            source,
            file,
            _Examples(heads),
            op_types_to_quantize=["Conv", "Relu", "Add", "MaxPool", "AveragePool", "Pad"],
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"CalibMovingAverage": True},
            per_channel=True,
            weight_type=quantization.QuantType.QInt8,
        )


class _Examples:
    def __init__(self, heads: Image) -> None:
        self._batches: Iterator[Image] = (heads[start : start + 8] for start in range(0, len(heads), 8))

    def get_next(self) -> dict[str, Image] | None:
        return next(({"input": batch} for batch in self._batches), None)


def _to_onnx(module: nn.Module, example: Tensor, axes: dict[int, object]) -> onnx.ModelProto:
    program = torch.onnx.export(
        module.eval(), (example,), input_names=["input"], dynamic_shapes=(axes,), opset_version=20, verbose=False
    )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter notes stack traces, with the paths of the machine that ran it.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    return model


def _name_weights(model: onnx.ModelProto, module: nn.Module) -> dict[str, str]:
    """Gives back their names to the weights that the exporter folded, so that torch can load the file too.

    It keeps one copy of equal weights. Returns the name that each of the others is kept under.
    """
    weights = module.state_dict()
    names = {weight.numpy().tobytes(): name for name, weight in weights.items()}
    twins = {name: kept for name, weight in weights.items() if (kept := names[weight.numpy().tobytes()]) != name}
    names = {
        weight.T.numpy().tobytes(): name + TRANSPOSED for name, weight in weights.items() if weight.ndim == 2
    } | names
    renamed = {}
    for tensor in model.graph.initializer:
        if name := names.get(numpy_helper.to_array(tensor).tobytes()):
            renamed[tensor.name], tensor.name = name, name
    kept_once = list({tensor.name: tensor for tensor in model.graph.initializer}.values())
    model.graph.ClearField("initializer")
    model.graph.initializer.extend(kept_once)
    for node in model.graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    return twins
