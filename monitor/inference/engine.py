"""All the networks together, and the one step that takes frames of any number of streams through them."""

import logging
import math
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, TypeAlias

import cv2

from models.alignment import Crop
from models.arrays import Floats, Image
from models.catalogue import CLEANER, SHIPPED_WEIGHTS, Size, model_id, weights_file
from monitor.core.errors import InputError, needs_extra
from monitor.core.frames import Frame
from monitor.core.rates import ErrorRates, OwnLimits
from monitor.core.rolling import unit
from monitor.core.settings import Settings
from monitor.decision.analyser import StreamAnalyser
from monitor.decision.calibration import ForgeryCalibration, Limits
from monitor.decision.claims import ClaimAssigner
from monitor.decision.face import Examination
from monitor.decision.features import Claim, FullReading, Reading, Reference
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.inference import identity
from monitor.inference.larger import onnx_file
from monitor.inference.mtcnn import Mtcnn
from monitor.inference.overlays import CoverDetector, LineCleaner
from monitor.inference.readers import NETWORKS, OnnxReader, Pass, Reader
from monitor.inference.tracer import TracerModel, load_tracer
from monitor.vision.observation import FaceObservation

log = logging.getLogger(__name__)
Device: TypeAlias = Literal["auto", "cpu", "cuda"]


@cache
def _has_cuda() -> bool:
    if not find_spec("timm"):
        log.warning("The NVIDIA GPU is not used: %s", needs_extra("gpu"))
        return False
    import torch

    return torch.cuda.is_available()


def _pick_device(device: Device) -> str:
    if device == "auto":  # importing torch takes seconds, which a host with no NVIDIA driver is spared
        return "cuda" if shutil.which("nvidia-smi") and _has_cuda() else "cpu"
    if device == "cuda" and not find_spec("timm"):
        raise InputError(f"device = cuda: {needs_extra('gpu')}")
    if device == "cuda" and not _has_cuda():
        raise InputError("device = cuda: torch finds no CUDA device. Set device to cpu.")
    return device


def calibration_file(weights: Path, size: Size) -> Path:
    return weights / f"calibration-{size}.json"


def forgery_models(weights: Path, size: Size) -> dict[str, str]:
    """The ids of the networks that a size's calibration is for."""
    small = {str(each): model_id(weights_file(weights, each)) for each in NETWORKS[Pass.FULL]}
    larger = {
        f"{each} ({size.of(each)})": model_id(weights_file(weights, each, size.of(each)))
        for each in NETWORKS[Pass.EXAMINATION]
    }
    return small if size is Size.SMALL else small | larger


class Engine:
    """Safe to share between threads."""

    def __init__(
        self,
        *,
        identity_model: str = "auto",
        models: str = "auto",
        weights: Path = SHIPPED_WEIGHTS,
        trunks: Path | None = None,
        device: Device = "auto",
        rates: ErrorRates | None = None,
        own_limits: OwnLimits | None = None,
    ) -> None:
        cv2.setNumThreads(1)
        self.device, self._weights, self._rates = _pick_device(device), weights, rates or ErrorRates()
        self._own_limits = own_limits
        self.detector = Mtcnn(SHIPPED_WEIGHTS)
        self.is_covered, self.clean = CoverDetector(weights), LineCleaner(weights)
        self.identity = identity.choose(identity_model, weights)
        self.identities = [self.identity, identity.builtin(weights)] if self.identity.manifest else [self.identity]
        """The chosen model, and the built-in one, which the checks always use too."""
        self.size, larger = self._choose_size(models, trunks)
        self.forgery_models = forgery_models(weights, self.size)
        self.files = {
            Pass.FULL: [weights_file(weights, each) for each in NETWORKS[Pass.FULL]],
            Pass.EXAMINATION: larger,
        }
        on_cpu = self.files if self.device == "cpu" else {Pass.FULL: self.files[Pass.FULL]}
        self._onnx = OnnxReader(on_cpu, self.identities)
        self.reader: Reader = self._onnx if self.device == "cpu" else self._gpu_reader()
        """What faces go through. Heat maps are few, and stay on the CPU."""

    @classmethod
    def from_settings(cls, settings: Settings) -> "Engine":
        rates = ErrorRates(
            settings.false_alert_rate,
            settings.false_match_rate,
            settings.false_trace_rate,
            settings.missed_forgery_rate,
            settings.false_recognition_rate,
        )
        return cls(
            identity_model=settings.identity_model,
            models=settings.models,
            weights=settings.weights,
            trunks=settings.trunks,
            device=settings.device,
            rates=rates,
            own_limits=settings.own_limits,
        )

    def _choose_size(self, choice: str, trunks: Path | None) -> tuple[Size, list[Path]]:
        """With the files of its larger networks."""
        size = Size(choice) if choice != "auto" else Size.BASE if self.device == "cpu" else Size.LARGE
        try:
            if not calibration_file(self._weights, size).exists():
                raise InputError(f"{self._weights}: it has no calibrated {size} networks. Run `unmask-train make`.")
            return size, [
                onnx_file(self._weights, each, size, trunks)
                for each in NETWORKS[Pass.EXAMINATION]
                if size != Size.SMALL
            ]
        except InputError as error:
            if choice != "auto":
                raise
            log.warning("%s Using the small networks, which miss more swaps. The next start tries again.", error)
            return Size.SMALL, []

    def _gpu_reader(self) -> Reader:
        from monitor.inference.torch_runtime import TorchReader

        try:
            return TorchReader(self.files, self.identities, self.device)
        except NotImplementedError as error:
            raise InputError(
                f"Identity model {self.identity.name}: it cannot run on CUDA, as {error}. Set device to cpu."
            ) from error

    @property
    def versions(self) -> dict[str, str]:
        identities = {f"identity ({each.name})": each.model_id for each in self.identities}
        return identities | self.forgery_models | {CLEANER: self.clean.model_id}

    @property
    def id(self) -> str:
        """Names every network at once. Whatever was embedded under another id must be embedded again."""
        return "-".join(self.versions.values())

    @cached_property
    def limits(self) -> Limits:
        forgery = identity.read_json(ForgeryCalibration, calibration_file(self._weights, self.size))
        if forgery.models != self.forgery_models:
            raise InputError(f"{self._weights}: the calibration is for other weights. Run `unmask-train make`.")
        shipped = Limits(self.identity.checked(), self.identities[-1].checked(), forgery, self._rates)
        own = self._own_limits
        if own and own.models != self.id:
            raise InputError(
                "own_limits: they were fitted for other models. Run `unmask calibrate` again, or remove them."
            )
        return shipped.shifted(own) if own else shipped

    @cached_property
    def tracer(self) -> TracerModel:
        """Over the driver network that examines."""
        kind = Pass.FULL if self.size is Size.SMALL else Pass.EXAMINATION
        sessions = self._onnx.sessions.get(kind)
        return load_tracer(self._weights, self.size, self.files[kind][1], sessions[1].in_batches if sessions else None)

    @contextmanager
    def on_two_cores(self) -> Iterator["Engine"]:
        """The same engine for one stream that has the processors to itself. Its results are the same."""
        with ThreadPoolExecutor(1, "driver") as helper:
            twin = copy(self)
            if isinstance(self.reader, OnnxReader):
                twin.reader = reader = copy(self.reader)
                reader.helper = helper
            yield twin

    def analyser(
        self, claims: Claim | ClaimAssigner | GalleryAssigner | None, tracks: Iterator[int] | None = None
    ) -> StreamAnalyser:
        """Of one participant with a claim or none, or of a gallery."""
        assigner = claims if isinstance(claims, ClaimAssigner | GalleryAssigner) else ClaimAssigner(claims)
        return StreamAnalyser(
            self.detector,
            self.limits,
            assigner,
            has_larger=self.size is not Size.SMALL,
            tracks=tracks,
            is_covered=self.is_covered,
        )

    def read(self, heads: Sequence[Image | Crop], full: Sequence[bool]) -> list[Reading]:
        crops = [each if isinstance(each, Crop) else Crop.of(each) for each in heads]
        fully, briefly = (
            [crop for crop, wanted in zip(crops, full, strict=True) if wanted == kind] for kind in (True, False)
        )
        readings = iter(self._read_fully(fully) if fully else [])
        identities = iter(list(unit(self.reader.read(briefly, Pass.IDENTITY)[0])) if briefly else [])
        return [next(readings) if wanted else Reading(next(identities), None) for wanted in full]

    def _read_fully(self, crops: Sequence[Crop]) -> list[Reading]:
        logits, *embeddings = self.reader.read(crops, Pass.FULL)
        return [
            Reading(identities[0], FullReading(float(row[0]), float(row[1]), driver, morph, identities[-1]))
            for row, driver, morph, *identities in zip(logits, *map(unit, embeddings), strict=True)
        ]

    def _read_again(self, crops: Sequence[Crop], watched: Sequence[FullReading]) -> list[FullReading]:
        logits, drivers = self.reader.read(crops, Pass.EXAMINATION)
        return [
            replace(each, swap_logit=float(row[0]), morph_logit=float(row[1]), driver=driver)
            for each, row, driver in zip(watched, logits, unit(drivers), strict=True)
        ]

    def examine(self, examinations: Sequence[Examination]) -> None:
        """Each is over when this ends, however it ends."""
        results: Sequence[FullReading | None] = [None] * len(examinations)
        try:
            if examinations:
                results = self._read_again(
                    [each.crop for each in examinations], [each.watched for each in examinations]
                )
        finally:
            for each, result in zip(examinations, results, strict=True):
                each.finish(result)

    def artefact_maps(self, head: Image) -> Floats:
        """(2, side, side): each patch's part in the small network's swap score and morph score."""
        parts = self._onnx.sessions[Pass.FULL][0].in_batches(head[None])[0, 2:].reshape(-1, 2).T
        return parts.reshape(2, math.isqrt(parts.shape[1]), -1)

    def reference(self, head: Image, quality: float) -> Reference:
        cleaned = self.clean(head)
        (reading,) = self._read_fully(crops := [Crop.of(head if cleaned is None else cleaned)])
        assert reading.full
        full = reading.full if self.size is Size.SMALL else self._read_again(crops, [reading.full])[0]
        return Reference(reading.identity, full, quality)

    def identify(self, head: Image) -> Floats:
        """The identity of a still or a reference, as a full pass reads it."""
        return unit(self.reader.read([crop := Crop.of(head), crop.mirrored()], Pass.IDENTITY)[0].sum(axis=0))

    def analyse(self, work: Sequence[tuple[StreamAnalyser, Frame]]) -> list[list[Examination]]:
        """One frame from each stream; their faces go through each network as one batch.

        Returns for each what must go through `examine` next, which may run on another thread.
        """
        seen = [analyser.observe(frame) for analyser, frame in work]
        read = zip(work, seen, self.read_faces(seen), strict=True)
        return [analyser.absorb(observations, readings) for (analyser, _), observations, readings in read]

    def read_faces(self, seen: Sequence[list[FaceObservation]]) -> list[list[Reading]]:
        """Of several frames, as one batch. It changes no stream, so it may be tried again."""
        everyone = [observation for observations in seen for observation in observations]
        heads = [each.crop.mirrored() if each.mirrored else each.crop for each in everyone]
        readings = iter(self.read(heads, [each.wants_full_pass for each in everyone]))
        return [[next(readings) for _ in observations] for observations in seen]
