"""Notices footage that is frozen or repeats, as when a virtual camera plays a photo or a recording."""

from enum import Enum, auto

import cv2
import numpy as np

from models.alignment import warp
from models.arrays import Floats, Image
from monitor.core.frames import Frame
from monitor.vision.detection import Detection

_CELLS = 20
_REMEMBERED_FRAMES, _FORGOTTEN_AT_ONCE = 1000, 100
_SHORTEST_STEP_S, _MOST_CREDIT_S = 0.15, 0.5
_LONGEST_STEP_S = 1.0  # a longer gap between frames is a stalled network, which counts for nothing
_MOVEMENT = 0.12  # of the picture's contrast, in the cells that changed most; a codec's noise stays below it
_CUT = 18  # grey levels
_PAUSE_S = 3.0
# A recorder repeats the last frame while the network stalls, so a face that has moved is given longer.
_FROZEN_FROM_THE_START_S, _FROZEN_LATER_S = 5.0, 12.0
_SHORTEST_LOOP_S, _REPEATS_FOR_S = 0.9, 4.0
_SAME_PATH = 0.65  # a frame retraces old footage when it is this much nearer to it than to the frame before


class Motion(Enum):
    NOT_YET = auto()
    MOVING = auto()
    PAUSED = auto()
    FROZEN = auto()
    REPEATING = auto()


class _Path:
    """The pictures that the footage has passed through, and how long it has been passing through them again."""

    def __init__(self, thumbnail: Floats, at_s: float) -> None:
        self._thumbnails = np.empty((_REMEMBERED_FRAMES, len(thumbnail)), np.float32)
        self._facts = np.zeros((_REMEMBERED_FRAMES, 4))
        """Each one's time, squared length, squared distance from the one before, and seconds retraced up to it."""
        self._count = 0
        self._append(thumbnail, at_s, stride=0)

    @property
    def retraced_s(self) -> float:
        return float(self._facts[: self._count, 3].max())

    def _append(self, thumbnail: Floats, at_s: float, stride: float) -> None:
        if self._count == _REMEMBERED_FRAMES:
            self._count -= _FORGOTTEN_AT_ONCE
            for table in (self._thumbnails, self._facts):
                table[: self._count] = table[_FORGOTTEN_AT_ONCE:]
        self._thumbnails[self._count], self._facts[self._count] = thumbnail, (at_s, thumbnail @ thumbnail, stride, 0)
        self._count += 1

    def extend(self, now: Floats, at_s: float) -> None:
        """A second pass is sampled between the frames of the first, so it is compared with the lines that join them."""
        past = self._thumbnails[: self._count]
        times, lengths, strides, retraced_s = self._facts[: self._count].T
        if at_s - times[-1] < _SHORTEST_STEP_S or _change(now, past[-1]) <= _MOVEMENT:
            return
        distances = lengths - 2 * np.einsum("ij,j->i", past, now) + now @ now
        along = (distances[1:] + strides[1:] - distances[:-1]) / 2
        share = (along / strides[1:]).clip(0, 1)
        misses = distances[1:] - share * (2 * along - share * strides[1:])
        follows = (misses < _SAME_PATH**2 * distances[-1]) & (times[1:] < at_s - _SHORTEST_LOOP_S)
        step_s, before = min(at_s - times[-1], _MOST_CREDIT_S), np.concatenate([(0, 0), retraced_s])
        # One old frame further is a repeat at the same speed. None or two allow for dropped frames, at a cost.
        best = np.maximum(before[2:-1], np.maximum(before[1:-2], before[3:]) - step_s)
        # The first pass may have been read more often than this one, and then the same speed is several frames.
        by_time = np.searchsorted(times, times[1:] - (at_s - times[-1]) - _SHORTEST_STEP_S / 2)
        best = np.maximum(best, retraced_s[np.minimum(by_time, np.arange(len(best)))])
        retraced_s[1:] = (best + np.where(follows, step_s, -step_s)).clip(0, 2 * _REPEATS_FOR_S)
        self._append(now, at_s, distances[-1])


class LoopDetector:
    """Watches a fixed part of the picture around one face. Following the face would add the tracker's own jitter."""

    def __init__(self, frame: Frame, detection: Detection) -> None:
        self._moved, self._still_s, self._at_s = False, 0.0, frame.at_s
        self._aim(frame, detection)

    def _aim(self, frame: Frame, detection: Detection) -> None:
        # In shares of the picture, because a call's resolution changes.
        extent = np.array(frame.image.shape[1::-1])
        self._centre, self._side = detection.points.mean(axis=0) / extent, 1.3 * detection.size_px / extent[1]
        self._rest = self._thumbnail(frame)
        self._path = _Path(self._rest, frame.at_s)

    def _thumbnail(self, frame: Frame) -> Floats:
        (height, width), (x, y), size_px = frame.image.shape[:2], self._centre.tolist(), 4 * _CELLS
        scale = size_px / (self._side * height)
        shift = size_px / 2 - scale * (x * width - 0.5), size_px / 2 - scale * (y * height - 0.5)
        matrix = np.array([(scale, 0, shift[0]), (0, scale, shift[1])])
        grey = cv2.cvtColor(warp(frame.image, matrix, size_px), cv2.COLOR_RGB2GRAY).astype(np.float32)
        cells = cv2.resize(grey, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
        mean, spread = (each.item() for each in cv2.meanStdDev(cells))
        thumbnail: Floats = (cells.ravel() - mean) / (spread + 10)
        return thumbnail

    def add(self, frame: Frame, detection: Detection) -> None:
        step_s, self._at_s = frame.at_s - self._at_s, frame.at_s
        step_s = step_s if step_s <= 1.1 * _LONGEST_STEP_S else 0
        extent = np.array(frame.image.shape[1::-1])
        if np.abs(detection.points.mean(axis=0) - self._centre * extent).max() > 2 * self._side * extent[1]:
            self._moved, self._still_s = True, 0.0
            self._aim(frame, detection)
            return
        now = self._thumbnail(frame)
        if _change(now, self._rest) > _MOVEMENT:
            self._moved, self._still_s, self._rest = True, 0.0, now
        else:
            self._still_s += step_s
        self._path.extend(now, frame.at_s)

    @property
    def nears_a_loop(self) -> bool:
        return self._path.retraced_s >= _REPEATS_FOR_S / 3 or self._still_s >= _FROZEN_LATER_S - _LONGEST_STEP_S

    @property
    def motion(self) -> Motion:
        if self._path.retraced_s >= _REPEATS_FOR_S:
            return Motion.REPEATING
        if self._still_s >= (_FROZEN_LATER_S if self._moved else _FROZEN_FROM_THE_START_S):
            return Motion.FROZEN
        if self._still_s >= _PAUSE_S:
            return Motion.PAUSED
        return Motion.MOVING if self._moved else Motion.NOT_YET


def is_cut(before: Image, sketch: Image) -> bool:
    """Whether two sketches of a head in a row differ as much as pictures from two cameras do."""
    one, other = (cv2.resize(each, (7, 7), interpolation=cv2.INTER_AREA) for each in (before, sketch))
    return cv2.norm(one, other, cv2.NORM_L1) > _CUT * one.size


def _change(one: Floats, other: Floats) -> float:
    """Of the few cells that differ most, so that a blink counts."""
    return float(np.partition(np.abs(one - other), -8)[-8:].sum()) / 8
