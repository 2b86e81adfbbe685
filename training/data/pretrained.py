"""dlib's published face ResNet, which the identity and morph networks start from."""

import re
from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from models.resnet import EMBEDDING_SIZE, MID_GREY, FaceResNet

_DLIB_MEAN_COLOUR = (122.782, 117.001, 104.298)


def _dlib_file(name: str) -> Path:
    """The package is not imported, because that needs pkg_resources."""
    return Path(str(distribution("face-recognition-models").locate_file(f"face_recognition_models/models/{name}")))


def dlib_resnet() -> FaceResNet:
    module = FaceResNet()
    data = _dlib_file("dlib_face_recognition_resnet_model_v1.dat").read_bytes()
    convolutions = [layer for layer in module.modules() if isinstance(layer, nn.Conv2d)]
    with torch.no_grad():
        for layer, filters, affine in zip(
            convolutions, _records(data, b"con_\\d"), _records(data, b"affine_"), strict=True
        ):
            assert layer.bias is not None
            scale, shift = affine.chunk(2)
            layer.weight.copy_(filters[: -len(scale)].view_as(layer.weight) * scale.view(-1, 1, 1, 1))
            layer.bias.copy_(filters[-len(scale) :] * scale + shift)
        tint = (MID_GREY - torch.tensor(_DLIB_MEAN_COLOUR)) / 256
        module.get_parameter("stem.bias").add_(convolutions[0].weight.sum(dim=(2, 3)) @ tint)
        (projection,) = _records(data, b"fc_2", integers_before=2)
        module.get_parameter("project.weight").copy_(projection.view(-1, EMBEDDING_SIZE).T)
        module.get_parameter("project.bias").zero_()
    return module


def _records(data: bytes, name: bytes, integers_before: int = 0) -> list[Tensor]:
    """The tensor of each record called `name`: a version, four dimensions, then little-endian floats."""
    tensors = []
    stream = BytesIO(data)
    for match in re.finditer(b"\x01[\x04-\x07]" + name, data):
        stream.seek(match.end())
        header = [int.from_bytes(stream.read(stream.read(1)[0] & 0x0F), "little") for _ in range(integers_before + 5)]
        tensors.append(torch.tensor(np.frombuffer(data, "<f4", int(np.prod(header[-4:])), stream.tell())))
    return tensors
