"""One version of the tracer, with all that is needed to search the embeddings that it made."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from models.arrays import Floats, Image
from models.catalogue import DRIVER_WIDTH, Network, Size, model_id, weights_file
from monitor.core.errors import InputError
from monitor.core.rolling import unit
from monitor.decision.calibration import SurvivalCurve
from monitor.inference.identity import read_json
from monitor.inference.onnx_runtime import Session

_RIVALS = 2
_LEAST_DISTANCE = 1e-3


@dataclass(frozen=True)
class BestEntry:
    """What a search has found."""

    query: Floats
    entry: Floats
    query_rivals: Sequence[float] = ()
    entry_rivals: Sequence[float] = ()
    """The cosines of each with the nearest other people on the list."""
    own_entries: int = 1
    all_entries: int = 1
    quality: float = 1

    def score(self, cohort: Floats) -> float:
        """The logarithm of how many times closer the two are to each other than each is to its nearest rivals.

        As in adaptive score normalisation, the rivals are the nearest of a cohort, here with the list itself added. So
        a longer list, or one from a single studio, brings closer rivals, and needs a closer match.
        """
        sides = (self.query, self.query_rivals), (self.entry, self.entry_rivals)
        nearest = [sorted([*[0] * _RIVALS, *(cohort @ own).tolist(), *rivals])[-_RIVALS:] for own, rivals in sides]
        usual, found = (max(1 - float(each), _LEAST_DISTANCE) for each in (np.mean(nearest), self.query @ self.entry))
        return math.log(usual / found)


@dataclass(frozen=True)
class TracerCalibration:
    model: str
    cohort: tuple[tuple[float, ...], ...]
    """The centres of clusters of validation people."""
    non_mated: SurvivalCurve
    """Of the best entry's score, in searches of a list that the driver is not on."""


class TracerModel:
    """A driver network. Its embeddings are compared as they are."""

    width = DRIVER_WIDTH

    def __init__(
        self, extractor: Path | bytes, calibration: TracerCalibration, extract: Callable[[Image], Floats] | None = None
    ) -> None:
        self.id, self.extractor, self.calibration = calibration.model, extractor, calibration
        self._cohort = np.array(calibration.cohort, np.float32).reshape(-1, self.width)
        self._running = extract

    @cached_property
    def _extract(self) -> Callable[[Image], Floats]:
        return self._running or Session(self.extractor).in_batches

    def embed(self, heads: Image) -> Floats:
        return unit(self._extract(heads))

    def searchable(self, embeddings: Floats) -> Floats:
        return unit(embeddings).astype(np.float32)

    def false_rate(self, best: BestEntry) -> float:
        """The share of searches that find as good an entry although the driver is not on the list."""
        return best.own_entries * self.calibration.non_mated.rate(best.score(self._cohort))

    def least_cosine(self, false_rate: float) -> float:
        """No entry that is further away reaches this rate, whatever its rivals."""
        return 1 - math.exp(-self.calibration.non_mated.score(false_rate))


def driver_id(weights: Path, size: Size) -> str:
    """Of the shipped file, since a larger network's merged graph may differ between machines."""
    return model_id(weights_file(weights, Network.DRIVER, size.of(Network.DRIVER)))


def tracer_calibration_file(weights: Path, size: Size) -> Path:
    return weights / f"tracer-{size.of(Network.DRIVER)}.json"


def load_tracer(weights: Path, size: Size, driver_file: Path, extract: Callable[[Image], Floats] | None) -> TracerModel:
    """`extract` runs `driver_file`, where the caller has loaded it already."""
    calibration = read_json(TracerCalibration, tracer_calibration_file(weights, size))
    if calibration.model != driver_id(weights, size):
        raise InputError(f"{weights}: the tracer's calibration is for other weights. Run `unmask-train make`.")
    return TracerModel(driver_file, calibration, extract)
