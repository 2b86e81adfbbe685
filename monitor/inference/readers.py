"""All the networks as one call, on the CPU. `torch_runtime` has the same call for CUDA."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from models.alignment import Crop
from models.arrays import Floats, Image
from models.catalogue import Network, weights_file
from monitor.inference.onnx_runtime import Session

FORGERY_NETWORKS = (Network.SWAP, Network.MORPH, Network.TRACER)


class FullPassOutputs(NamedTuple):
    """The raw outputs, a row for each face."""

    identity: Floats
    """With the mirror image's added, which takes a third off the impostors that a limit misses."""
    swap: Floats
    morph: Floats
    tracer: Floats


class Reader(Protocol):
    def identity_pass(self, crops: Sequence[Crop]) -> Floats:
        """The identity embeddings alone."""

    def full_pass(self, crops: Sequence[Crop]) -> FullPassOutputs: ...


class OnnxReader:
    def __init__(self, weights: Path, embed: Callable[[Image], Floats]) -> None:
        self._embed = embed
        self.sessions = {network: Session(weights_file(weights, network)) for network in FORGERY_NETWORKS}

    def identity_pass(self, crops: Sequence[Crop]) -> Floats:
        return self._embed(np.stack([each.head for each in crops]))

    def full_pass(self, crops: Sequence[Crop]) -> FullPassOutputs:
        heads = np.stack([each.head for each in crops])
        plain, mirrored = np.split(self._embed(np.concatenate([heads, mirror(heads)])), 2)
        return FullPassOutputs(plain + mirrored, *(session.in_batches(heads) for session in self.sessions.values()))


def mirror(heads: Image) -> Image:
    # NumPy copies a reversed view of three-byte pixels ten times more slowly.
    return cv2.flip(heads.reshape(-1, *heads.shape[2:]), 1).reshape(heads.shape)
