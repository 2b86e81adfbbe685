"""Aligned heads and their labels in two files, which is all that training needs of the data."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.alignment import HEAD_PX
from models.arrays import Floats, Image, Integers
from models.blending import Head
from monitor.core.errors import InputError

_HEAD_BYTES = HEAD_PX * HEAD_PX * 3


@dataclass(frozen=True)
class MarkedHead(Head):
    landmarks: Floats


@dataclass
class Labels:
    """One entry a head. The strings are those of `training.data.datasets.Photo`."""

    source: Integers
    split: Integers
    person: Integers
    method: Integers
    original: Integers
    """The row of the same moment before forgery; a head's own row where there is none."""
    points: Floats
    landmarks: Floats


class Pack:
    """The heads are raw pixels: a codec would slow every sample, and wipe out faint artefacts."""

    def __init__(self, stem: Path) -> None:
        self._heads = stem.with_suffix(".rgb")
        with np.load(stem.with_suffix(".npz")) as arrays:
            if not self._heads.exists() or self._heads.stat().st_size != len(arrays["source"]) * _HEAD_BYTES:
                raise InputError(f"{stem.parent}: its pack is cut short or of an earlier release. Name a new --work.")
            self.labels = Labels(**arrays)

    def __len__(self) -> int:
        return len(self.labels.source)

    def head(self, row: int) -> Image:
        pixels = np.fromfile(self._heads, np.uint8, _HEAD_BYTES, offset=int(row) * _HEAD_BYTES)
        return pixels.reshape(HEAD_PX, HEAD_PX, 3)

    def rows(self, split: str, *, forged: bool) -> Integers:
        return np.flatnonzero((self.labels.split == split) & ((self.labels.method != "") == forged))
