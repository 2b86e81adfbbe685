"""Aligned heads and their labels in two files, which is all that training needs of the data."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from models.arrays import Floats, Image, Integers
from models.blending import Head

_WEBP_QUALITY = 90


@dataclass(frozen=True)
class MarkedHead(Head):
    landmarks: Floats


def compress(head: Image) -> bytes:
    return cv2.imencode(".webp", head[..., ::-1], [cv2.IMWRITE_WEBP_QUALITY, _WEBP_QUALITY])[1].tobytes()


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
    ends: Integers
    """Where each head's bytes end."""


class Pack:
    def __init__(self, stem: Path) -> None:
        self.stem = stem
        with np.load(stem.with_suffix(".npz")) as arrays:
            self.labels = Labels(**arrays)

    @cached_property
    def _bytes(self) -> Integers:
        return np.memmap(self.stem.with_suffix(".bin"), mode="r")

    def __len__(self) -> int:
        return len(self.labels.ends)

    def head(self, row: int) -> Image:
        ends = self.labels.ends
        head = cv2.imdecode(self._bytes[ends[row - 1] if row else 0 : ends[row]], cv2.IMREAD_COLOR_RGB)
        if head is None:
            raise ValueError(f"{self.stem}.bin: head {row} is damaged. Run `unmask-train pack` again.")
        return head

    def rows(self, split: str, *, forged: bool) -> Integers:
        return np.flatnonzero((self.labels.split == split) & ((self.labels.method != "") == forged))
