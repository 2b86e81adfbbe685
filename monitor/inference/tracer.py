"""One version of the tracer, with all that is needed to search the embeddings that it made."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.arrays import Floats, Image
from models.catalogue import Network, Size, model_id, weights_file
from monitor.core.rolling import unit
from monitor.decision.calibration import NonMatedScores, SurvivalCurve
from monitor.inference.onnx_runtime import Session


def disentangle(disentangler: Session, embeddings: Floats, references: Floats | None = None) -> Floats:
    """The drivers behind `embeddings`, of any shape. `references` are of the faces that they may be wearing."""
    pairs = np.stack(np.broadcast_arrays(embeddings, 0 if references is None else references), -2, dtype=np.float32)
    return disentangler(pairs.reshape(-1, *pairs.shape[-2:]))[0].reshape(embeddings.shape)


@dataclass(frozen=True)
class TracerFiles:
    extractor: bytes
    disentangler: bytes


class TracerModel:
    def __init__(
        self,
        files: TracerFiles,
        bystanders: NonMatedScores,
        extract: Callable[[Image], Floats] | None = None,
        name: str | None = None,
    ) -> None:
        self.files, self.bystanders = files, bystanders
        self.id = name or hashlib.sha256(files.extractor + files.disentangler).hexdigest()[:16]
        self._extract = extract or Session(files.extractor).in_batches
        self._disentangler = Session(files.disentangler) if files.disentangler else None
        self.width = 256

    def embed(self, heads: Image) -> Floats:
        return unit(self._extract(heads))

    def disentangle(self, embeddings: Floats, references: Floats | None = None) -> Floats:
        if self._disentangler is None:
            return unit(embeddings).astype(np.float32)
        return disentangle(self._disentangler, embeddings, references)


def load_tracer(weights: Path, size: Size, driver_file: Path, extract: Callable[[Image], Floats] | None) -> TracerModel:
    provisional = SurvivalCurve((0.0, 0.35, 0.55, 0.75, 1.0), (0.5, 1e-2, 1e-4, 1e-6, 1e-9), 0)
    name = model_id(weights_file(weights, Network.DRIVER, size.of(Network.DRIVER)))
    files = TracerFiles(driver_file.read_bytes(), b"")
    return TracerModel(files, NonMatedScores(provisional, provisional), extract, name)
