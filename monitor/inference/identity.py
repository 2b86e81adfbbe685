"""The identity slot: the built-in model, SFace, or any ONNX face model in a folder with a manifest."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from pydantic import TypeAdapter, ValidationError

from models.alignment import HEAD_POINTS, similarity, warp
from models.arrays import Floats, Image
from models.catalogue import SHIPPED_WEIGHTS, Network, model_id, weights_file
from monitor.core.errors import InputError
from monitor.decision.calibration import IdentityCalibration
from monitor.inference.hub import download
from monitor.inference.onnx_runtime import Session

log = logging.getLogger(__name__)
T = TypeVar("T")
MANIFEST, IDENTITY_CALIBRATION = "manifest.json", "identity-calibration.json"
SFACE_MANIFEST = SHIPPED_WEIGHTS / "sface.json"
_SFACE_REPOSITORY = "opencv/face_recognition_sface"


@dataclass(frozen=True)
class Manifest:
    name: str
    file: str
    size_px: int
    points: tuple[tuple[float, float], ...]
    """Where the five landmarks belong in the model's input."""
    channels: Literal["rgb", "bgr"] = "rgb"
    mean: float = 0
    scale: float = 1
    """The input is (pixel − mean) × scale, float32, (1, 3, size_px, size_px)."""
    calibration: IdentityCalibration | None = None

    @property
    def matrix(self) -> Floats:
        """From a head to the model's input."""
        return similarity(HEAD_POINTS, np.array(self.points))


@dataclass(frozen=True)
class IdentityModel:
    name: str
    file: Path
    model_id: str
    embed: Callable[[Image], Floats]
    """On the CPU."""
    calibration: IdentityCalibration | None
    manifest: Manifest | None = None

    def checked(self) -> IdentityCalibration:
        if self.calibration is None or self.calibration.model != self.model_id:
            raise InputError(f"Identity model {self.name}: this file is not calibrated. Run `unmask-train calibrate`.")
        return self.calibration


def read_json(shape: type[T], file: Path) -> T:
    try:
        return TypeAdapter(shape).validate_json(file.read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{file}: {'.'.join(map(str, first['loc']))} {first['msg']}. See docs/models.md.") from error
    except (OSError, UnicodeError) as error:
        raise InputError(f"{file}: cannot be read ({getattr(error, 'strerror', 'not UTF-8')}).") from error


def from_manifest(manifest: Manifest, file: Path) -> IdentityModel:
    session, matrix = Session(file, unfolds=True), manifest.matrix
    order = 1 if manifest.channels == "rgb" else -1

    def embed(heads: Image) -> Floats:
        faces = np.stack([warp(head, matrix, manifest.size_px)[..., ::order] for head in heads])
        inputs = (faces.transpose(0, 3, 1, 2).astype(np.float32, order="C") - manifest.mean) * manifest.scale
        return session.in_batches(inputs)

    return IdentityModel(manifest.name, file, model_id(file), embed, manifest.calibration, manifest)


def manifest_of(folder: Path) -> Manifest:
    """A folder holds a manifest and its model, or SFace's own file alone, as on an air-gapped host."""
    sface = read_json(Manifest, SFACE_MANIFEST)
    if not (folder / MANIFEST).exists() and (folder / sface.file).exists():
        return sface
    return read_json(Manifest, folder / MANIFEST)


def from_folder(folder: Path) -> IdentityModel:
    manifest = manifest_of(folder)
    return from_manifest(manifest, folder / manifest.file)


def from_hub() -> IdentityModel:
    manifest = read_json(Manifest, SFACE_MANIFEST)
    return from_manifest(manifest, download(_SFACE_REPOSITORY, manifest.file, flag="--identity-model"))


def builtin(weights: Path) -> IdentityModel:
    file, calibration = weights_file(weights, Network.IDENTITY), weights / IDENTITY_CALIBRATION
    known = read_json(IdentityCalibration, calibration) if calibration.exists() else None
    return IdentityModel("builtin", file, model_id(file), Session(file).in_batches, known)


def choose(choice: str, weights: Path) -> IdentityModel:
    """`choice` is auto, builtin, sface or a folder."""
    if choice == "builtin":
        return builtin(weights)
    if choice not in ("auto", "sface"):
        if not choice or not Path(choice).expanduser().is_dir():
            raise InputError(f"Identity model {choice!r}: it is not auto, builtin, sface or a folder.")
        return from_folder(Path(choice).expanduser())
    try:
        return from_hub()
    except InputError as error:
        if choice == "sface":
            raise
        log.warning("%s Using the built-in identity model, which is undecided more often.", error)
        return builtin(weights)
