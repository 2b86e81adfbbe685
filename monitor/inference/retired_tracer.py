"""The tracer of release 0.1.0. It only searches the watchlist entries that it made and that have no photo."""

import hashlib
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Image
from models.catalogue import SHIPPED_WEIGHTS
from monitor.core.rolling import unit
from monitor.decision.calibration import SurvivalCurve
from monitor.inference.identity import read_json
from monitor.inference.onnx_runtime import Session
from monitor.inference.tracer import BestEntry

_FOLDER = SHIPPED_WEIGHTS / "retired"


@dataclass(frozen=True)
class NonMatedScores:
    """Of the cosine with one entry of someone else: in all, and by the embedding's first half, which shows the head."""

    whole: SurvivalCurve
    head: SurvivalCurve


class RetiredTracer:
    def __init__(self, extractor: bytes, disentangler: bytes, calibration: NonMatedScores) -> None:
        self.extractor, self.disentangler, self.calibration = extractor, disentangler, calibration
        self.id = hashlib.sha256(extractor + disentangler).hexdigest()[:16]
        self._extractor, self._disentangler = Session(extractor), Session(disentangler)
        self.width: int = self._disentangler.input_shape[-1]

    @classmethod
    def shipped(cls) -> "RetiredTracer":
        extractor, disentangler = ((_FOLDER / f"{name}.onnx").read_bytes() for name in ("tracer", "disentangler"))
        return cls(extractor, disentangler, read_json(NonMatedScores, _FOLDER / "non-mated.json"))

    def embed(self, heads: Image) -> Floats:
        return unit(self._extractor.in_batches(heads))

    def searchable(self, embeddings: Floats) -> Floats:
        """Disentangled, with no reference."""
        pairs = np.stack([embeddings, np.zeros_like(embeddings)], -2, dtype=np.float32)
        return self._disentangler(pairs.reshape(-1, 2, self.width))[0].reshape(embeddings.shape)

    def false_rate(self, best: BestEntry) -> float:
        """The head must pass alone too, since the other half shows the face that was pasted on."""
        query_head, entry_head = (unit(each[: self.width // 2]) for each in (best.query, best.entry))
        return best.all_entries * max(
            self.calibration.whole.rate(float(best.query @ best.entry), best.quality),
            self.calibration.head.rate(float(query_head @ entry_head), best.quality),
        )
