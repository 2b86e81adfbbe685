"""All the networks together, and the one step that takes frames of any number of streams through them."""

import logging
import math
import shutil
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, TypeAlias

import cv2

from models.alignment import Crop
from models.arrays import Floats, Image
from models.catalogue import DISENTANGLER, SHIPPED_WEIGHTS, Network, model_id, weights_file
from monitor.core.errors import InputError, needs_extra
from monitor.core.frames import Frame
from monitor.core.rates import ErrorRates
from monitor.core.rolling import unit
from monitor.core.settings import Settings
from monitor.decision.analyser import StreamAnalyser
from monitor.decision.calibration import ForgeryCalibration, IdentityCalibration, Limits
from monitor.decision.claims import ClaimAssigner
from monitor.decision.features import Claim, FullReading, Reading, Reference
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.inference import identity
from monitor.inference.mtcnn import Mtcnn
from monitor.inference.onnx_runtime import Session
from monitor.inference.readers import FORGERY_NETWORKS, OnnxReader, Reader
from monitor.inference.tracer import TracerFiles, TracerModel

Device: TypeAlias = Literal["auto", "cpu", "cuda"]
IDENTITY_CALIBRATION, FORGERY_CALIBRATION = "identity-calibration.json", "forgery-calibration.json"
_FORGERY_FILES = (*FORGERY_NETWORKS, DISENTANGLER)


@cache
def _has_cuda() -> bool:
    if not find_spec("timm"):
        logging.getLogger(__name__).warning("The NVIDIA GPU is not used: %s", needs_extra("gpu"))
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


class Engine:
    """Safe to share between threads."""

    def __init__(
        self,
        *,
        identity_model: str = "auto",
        weights: Path = SHIPPED_WEIGHTS,
        device: Device = "auto",
        rates: ErrorRates | None = None,
    ) -> None:
        cv2.setNumThreads(1)
        self.device, self._weights, self._rates = _pick_device(device), weights, rates or ErrorRates()
        self.detector = Mtcnn(SHIPPED_WEIGHTS)
        self.forgery_models = {str(each): model_id(weights_file(weights, each)) for each in _FORGERY_FILES}
        self.identity = identity.choose(identity_model, self._builtin)
        self._onnx = OnnxReader(weights, self.identity.embed)
        self.reader: Reader = self._onnx if self.device == "cpu" else self._gpu_reader()
        """What faces go through. Heat maps and watchlist photos are few, and stay on the CPU."""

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
            identity_model=settings.identity_model, weights=settings.weights, device=settings.device, rates=rates
        )

    def _gpu_reader(self) -> Reader:
        from monitor.inference.torch_runtime import TorchReader

        try:
            return TorchReader(self._weights, self.identity, self.device)
        except NotImplementedError as error:
            raise InputError(
                f"Identity model {self.identity.name}: it cannot run on CUDA, as {error}. Set device to cpu."
            ) from error

    def _builtin(self) -> identity.IdentityModel:
        file, calibration = weights_file(self._weights, Network.IDENTITY), self._weights / IDENTITY_CALIBRATION
        known = identity.read_json(IdentityCalibration, calibration) if calibration.exists() else None
        return identity.IdentityModel("builtin", file, model_id(file), Session(file).in_batches, known)

    @property
    def versions(self) -> dict[str, str]:
        return {f"identity ({self.identity.name})": self.identity.model_id, **self.forgery_models}

    @property
    def id(self) -> str:
        """Names every network at once. Whatever was embedded under another id must be embedded again."""
        return "-".join(self.versions.values())

    @cached_property
    def limits(self) -> Limits:
        forgery, slot = identity.read_json(ForgeryCalibration, self._weights / FORGERY_CALIBRATION), self.identity
        if forgery.models != self.forgery_models:
            raise InputError(f"{self._weights}: the calibration is for other weights. Run `unmask-train make`.")
        if slot.calibration is None or slot.calibration.model != slot.model_id:
            raise InputError(f"Identity model {slot.name}: this file is not calibrated. Run `unmask-train calibrate`.")
        return Limits(slot.calibration, forgery, self._rates)

    @cached_property
    def tracer(self) -> TracerModel:
        files = (weights_file(self._weights, each).read_bytes() for each in (Network.TRACER, DISENTANGLER))
        return TracerModel(
            TracerFiles(*files), self.limits.forgery.bystanders, self._onnx.sessions[Network.TRACER].in_batches
        )

    @cached_property
    def disentangler(self) -> Session:
        """For calibration, which `tracer` must wait for."""
        return Session(weights_file(self._weights, DISENTANGLER))

    def analyser(self, claims: Claim | ClaimAssigner | GalleryAssigner | None) -> StreamAnalyser:
        """Of one participant with a claim or none, or of a gallery."""
        return StreamAnalyser(
            self.detector,
            self.limits,
            claims if isinstance(claims, ClaimAssigner | GalleryAssigner) else ClaimAssigner(claims),
        )

    def read(self, heads: Sequence[Image | Crop], full: Sequence[bool]) -> list[Reading]:
        crops = [each if isinstance(each, Crop) else Crop.of(each) for each in heads]
        near, far = (
            [crop for crop, wanted in zip(crops, full, strict=True) if wanted == kind] for kind in (True, False)
        )
        looks = iter(self._read_fully(near) if near else [])
        identity_passes = iter(list(unit(self.reader.identity_pass(far))) if far else [])
        return [next(looks) if wanted else Reading(next(identity_passes), None) for wanted in full]

    def _read_fully(self, crops: Sequence[Crop]) -> list[Reading]:
        identities, logits, morphs, drivers = self.reader.full_pass(crops)
        return [
            Reading(own, FullReading(float(row[0]), float(row[1]), driver, morph))
            for own, row, driver, morph in zip(unit(identities), logits, unit(drivers), unit(morphs), strict=True)
        ]

    def artefact_maps(self, head: Image) -> Floats:
        """(2, side, side): each patch's part in the swap score and in the morph score."""
        parts = self._onnx.sessions[Network.SWAP].in_batches(head[None])[0, 2:].reshape(-1, 2).T
        return parts.reshape(2, math.isqrt(parts.shape[1]), -1)

    def reference(self, head: Image, quality: float) -> Reference:
        (reading,) = self.read([head], [True])
        assert reading.full
        return Reference(reading.identity, reading.full, quality)

    def identify(self, head: Image) -> Floats:
        """The identity of a still or a reference, as a full pass reads it."""
        return unit(self.reader.identity_pass([crop := Crop.of(head), crop.mirrored()]).sum(axis=0))

    def analyse(self, work: Sequence[tuple[StreamAnalyser, Frame]]) -> None:
        """One frame from each stream; their faces go through each network as one batch."""
        seen = [analyser.observe(frame) for analyser, frame in work]
        everyone = [observation for observations in seen for observation in observations]
        heads = [each.crop.mirrored() if each.mirrored else each.crop for each in everyone]
        readings = iter(self.read(heads, [each.wants_full_pass for each in everyone]))
        for (analyser, _), observations in zip(work, seen, strict=True):
            analyser.absorb(observations, [next(readings) for _ in observations])
