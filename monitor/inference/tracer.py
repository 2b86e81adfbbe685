"""One version of the tracer, with all that is needed to search the embeddings that it made."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Image
from monitor.core.rolling import unit
from monitor.decision.calibration import NonMatedScores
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
        self, files: TracerFiles, bystanders: NonMatedScores, extract: Callable[[Image], Floats] | None = None
    ) -> None:
        self.files, self.bystanders = files, bystanders
        self.id = hashlib.sha256(files.extractor + files.disentangler).hexdigest()[:16]
        self._extract = extract or Session(files.extractor).in_batches
        self._disentangler = Session(files.disentangler)
        self.width: int = self._disentangler.input_shape[-1]

    def embed(self, heads: Image) -> Floats:
        return unit(self._extract(heads))

    def disentangle(self, embeddings: Floats, references: Floats | None = None) -> Floats:
        return disentangle(self._disentangler, embeddings, references)
