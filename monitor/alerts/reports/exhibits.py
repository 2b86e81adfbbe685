"""An incident's pictures, each with a map of where the deciding network looked."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from models.alignment import ARTEFACTS, FACE, HEAD_PX
from models.arrays import Floats, Image
from monitor.core.pictures import data_url, from_png, thumbnail_jpeg
from monitor.inference.engine import Engine

_CELLS = 5


@dataclass(frozen=True)
class Exhibit:
    at_s: float | None
    """None for the reference."""
    image: str
    sha256: str
    looked: str | None

    @property
    def png(self) -> bytes:
        return base64.b64decode(self.image.partition(",")[2])


def exhibit_of(at_s: float | None, png: bytes, looked: str | None = None) -> Exhibit:
    return Exhibit(at_s, data_url(png, "png"), hashlib.sha256(png).hexdigest(), looked)


def exhibits(
    kind: str, reference: bytes | None, frames: Sequence[tuple[float, bytes]], engine: Engine | None
) -> list[Exhibit]:
    """From PNG files. The reference comes first."""

    def looked(at_s: float | None, head: Image) -> Image | None:
        if engine and kind == ("morph" if at_s is None else "swap"):
            return _painted(head, engine.artefact_maps(head)[int(kind == "morph")], ARTEFACTS)
        if engine and kind == "impostor" and reference and at_s is not None:
            return _painted(head, _differences(head, from_png(reference), engine), FACE)
        return None

    shown = []
    for at_s, png in [*([(None, reference)] if reference else []), *sorted(frames)]:
        painted = looked(at_s, from_png(png))
        mapped = None if painted is None else data_url(thumbnail_jpeg(painted, HEAD_PX))
        shown.append(exhibit_of(at_s, png, mapped))
    return shown


def _differences(head: Image, reference: Image, engine: Engine) -> Floats:
    """How much closer to the reference the face comes when each of its cells is taken from the reference."""
    trials = np.repeat(head[None], _CELLS**2, axis=0)
    for trial, (row, column) in zip(trials, np.ndindex(_CELLS, _CELLS), strict=True):
        side = trial[FACE].shape[0] // _CELLS
        cell = np.s_[row * side : (row + 1) * side, column * side : (column + 1) * side]
        trial[FACE][cell] = reference[FACE][cell]
    readings = engine.read(list(trials), [False] * len(trials))
    cosines: Floats = np.array([each.identity for each in readings]) @ engine.identify(reference)
    return cosines.reshape(_CELLS, _CELLS)


def _painted(head: Image, cells: Floats, window: tuple[slice, slice]) -> Image:
    """A grey head, orange where `cells` lie above their median."""
    above = (cells - np.median(cells)).clip(min=0).astype(np.float32)
    heat = np.zeros((HEAD_PX, HEAD_PX), np.float32)
    heat[window] = cv2.resize(above / (above.max() + 1e-9), heat[window].shape, interpolation=cv2.INTER_CUBIC)
    share = 0.7 * cv2.GaussianBlur(heat, (0, 0), 3).clip(0, 1)[..., None]
    grey = cv2.cvtColor(head, cv2.COLOR_RGB2GRAY)[..., None]
    return np.asarray(grey * (1 - share) + share * (255, 90, 0), np.uint8)
