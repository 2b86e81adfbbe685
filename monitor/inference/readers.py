"""All the networks as one call, on the CPU. `torch_runtime` has the same call for CUDA."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from models.alignment import Crop
from models.arrays import Floats, Image
from models.catalogue import Network
from monitor.inference.identity import IdentityModel
from monitor.inference.onnx_runtime import Session


class Pass(Enum):
    """Which networks read a face. Each gives one output."""

    IDENTITY = auto()
    FULL = auto()
    """The small `NETWORKS`, then the chosen identity model, and then the built-in one if that is another."""
    EXAMINATION = auto()
    """The larger `NETWORKS`."""


NETWORKS = {
    Pass.FULL: (Network.SWAP, Network.DRIVER, Network.MORPH),
    Pass.EXAMINATION: (Network.SWAP, Network.DRIVER),
}


class Reader(Protocol):
    def read(self, crops: Sequence[Crop], kind: Pass) -> list[Floats]:
        """The raw outputs, with a row for each face."""


class OnnxReader:
    def __init__(self, files: Mapping[Pass, Sequence[Path]], identities: Sequence[IdentityModel]) -> None:
        self._identities = identities
        self.helper: Executor | None = None
        """Runs the driver network, the slowest, while the caller runs the others."""
        self.sessions = {kind: [Session(file) for file in own] for kind, own in files.items()}

    def read(self, crops: Sequence[Crop], kind: Pass) -> list[Floats]:
        heads = np.stack([each.head for each in crops])
        if kind is Pass.IDENTITY:
            return [self._identities[0].embed(heads)]
        swap, driver, *others = self.sessions[kind]
        driving = (
            self.helper.submit(driver.in_batches, heads).result if self.helper else partial(driver.in_batches, heads)
        )
        logits, *embeddings = (session.in_batches(heads) for session in (swap, *others))
        identities = [with_mirror(each.embed, heads) for each in self._identities if kind is Pass.FULL]
        return [logits, driving(), *embeddings, *identities]


def with_mirror(embed: Callable[[Image], Floats], heads: Image) -> Floats:
    """Adding the mirror image's embedding takes a third off the impostors that a limit misses."""
    # NumPy copies a reversed view of three-byte pixels ten times more slowly.
    mirrored = cv2.flip(heads.reshape(-1, *heads.shape[2:]), 1).reshape(heads.shape)
    both: Floats = np.add(*np.split(embed(np.concatenate([heads, mirrored])), 2))
    return both
