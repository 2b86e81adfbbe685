"""Which networks there are and where their files lie. Importing this does not import torch."""

import hashlib
from enum import StrEnum
from pathlib import Path

SHIPPED_WEIGHTS = Path(__file__).parent / "weights"
TRAINING_RECORD = "training.json"
DETECTOR_STAGES = ("pnet", "rnet", "onet")
DISENTANGLER = "disentangler"


class Network(StrEnum):
    IDENTITY = "identity"
    SWAP = "swap"
    MORPH = "morph"
    TRACER = "tracer"


def weights_file(folder: Path, name: str) -> Path:
    return folder / f"{name}.onnx"


def model_id(file: Path) -> str:
    """The name that embeddings and calibrations carry, so that none is used with other weights."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]
