"""Which networks there are, in which sizes, and where their files lie. Importing this does not import torch."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from models.alignment import HEAD_PX

SHIPPED_WEIGHTS = Path(__file__).parent / "weights"
TRAINING_RECORD = "training.json"
DETECTOR_STAGES = ("pnet", "rnet", "onet")
CLEANER, COVER = "cleaner", "cover"
"""Two tiny networks that stay in floating point, and on the CPU."""
DRIVER_WIDTH = 256
PATCH_PX = 14


class Network(StrEnum):
    IDENTITY = "identity"
    SWAP = "swap"
    MORPH = "morph"
    DRIVER = "driver"


class Size(StrEnum):
    """`small` networks ship whole. The others are adapters over a trunk from Hugging Face."""

    SMALL = "small"
    BASE = "base"
    LARGE = "large"

    def of(self, network: Network) -> "Size":
        """The size in which a network runs: there is no large driver network."""
        return Size.BASE if (network, self) == (Network.DRIVER, Size.LARGE) else self


@dataclass(frozen=True)
class Trunk:
    repository: str
    sha256: str
    """Of its `model.safetensors`."""


TRUNKS = {
    Size.BASE: Trunk("facebook/dinov2-base", "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841"),
    Size.LARGE: Trunk("facebook/dinov2-large", "399fba97a95f22c36834418bc69373364a99af3a1153da1c0fb31db567c92e23"),
}


@dataclass(frozen=True)
class View:
    """The square of a head that a transformer reads, and the side that it is scaled to."""

    top: int
    left: int
    side_px: int
    scaled_px: int

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.side_px), slice(self.left, self.left + self.side_px)


def view_of(network: Network, size: Size) -> View:
    if network is Network.DRIVER:
        return View(0, 0, HEAD_PX, 182)
    return View(50, 35, 154, 154) if size is Size.SMALL else View(34, 21, 182, 182)


def weights_file(folder: Path, name: str, size: Size = Size.SMALL) -> Path:
    return folder / (f"{name}.onnx" if size is Size.SMALL else f"{name}-{size}.safetensors")


def model_id(file: Path) -> str:
    """The name that embeddings and calibrations carry, so that none is used with other weights."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]
