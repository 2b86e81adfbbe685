"""Follows faces from frame to frame by position. Who they are is `monitor.analysis.identities`' question."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.analysis.detection import Detection, Detector, overlap
from monitor.analysis.sampling import Frame

MOST_FACES = 32
_SEARCH_EVERY_S = 2.0
_SEARCH_WHEN_MISSING_EVERY_S = 0.35
_FINE_SEARCH_EVERY_S = 2.0
_FORGET_AFTER_S = 3.0
_SMALLEST_FACE_PX = 24


@dataclass(eq=False)
class Tracklet:
    detection: Detection
    seen_at_s: float


class Tracker:
    def __init__(self, detector: Detector, *, is_gallery: bool) -> None:
        self._detector, self._is_gallery = detector, is_gallery
        self.tracklets: list[Tracklet] = []
        self._searched_at_s = self._finely_searched_at_s = -math.inf
        self._shape: tuple[int, ...] = ()
        self._visible_count = 0

    def update(self, frame: Frame) -> list[Tracklet]:
        """The tracklets that this frame shows. A face that was briefly lost keeps its tracklet."""
        self.tracklets = [each for each in self.tracklets if frame.at_s - each.seen_at_s <= _FORGET_AFTER_S]
        self._rescale(frame.image.shape)
        visible = self._follow(frame)
        just_lost = len(visible) < self._visible_count
        missing = not visible or len(visible) < len(self.tracklets)
        if just_lost or frame.at_s - self._searched_at_s >= (
            _SEARCH_WHEN_MISSING_EVERY_S if missing else _SEARCH_EVERY_S
        ):
            self._search(frame, visible)
        self._visible_count = len(visible)
        return visible

    def _rescale(self, shape: tuple[int, ...]) -> None:
        if self._shape and shape != self._shape:
            scale = np.array(shape[1::-1]) / self._shape[1::-1]
            for tracklet in self.tracklets:
                old = tracklet.detection
                tracklet.detection = Detection(old.box * np.tile(scale, 2), old.points * scale, old.confidence)
        self._shape = shape

    def _follow(self, frame: Frame) -> list[Tracklet]:
        visible: list[Tracklet] = []
        newest_first = sorted(self.tracklets, key=lambda each: -each.seen_at_s)
        found = self._detector.follow(frame.image, np.array([each.detection.box for each in newest_first]))
        for tracklet, detection in zip(newest_first, found, strict=True):
            if detection and not _covering(detection, visible, 0.6):
                tracklet.detection, tracklet.seen_at_s = detection, frame.at_s
                visible.append(tracklet)
        return visible

    def _search(self, frame: Frame, visible: list[Tracklet]) -> None:
        self._searched_at_s = frame.at_s
        side_px = min(frame.image.shape[:2])
        usual_px, fine_px = (max(side_px / share, _SMALLEST_FACE_PX) for share in (10, 30))
        # Where there are small faces there may be more, as in a gallery that is taken for a camera.
        if self._is_gallery or sum(each.detection.size_px < 1.5 * usual_px for each in self.tracklets) > 1:
            usual_px = fine_px
        found = self._detector.detect(frame.image, min_face_px=usual_px)
        if (
            not found
            and not visible
            and fine_px < usual_px
            and frame.at_s - self._finely_searched_at_s >= _FINE_SEARCH_EVERY_S
        ):
            self._finely_searched_at_s = frame.at_s
            found = self._detector.detect(frame.image, min_face_px=fine_px)
        for detection in found:
            if _covering(detection, visible, 0.6) or len(visible) >= MOST_FACES:
                continue
            tracklet = _covering(detection, [each for each in self.tracklets if each not in visible], 0.2)
            if tracklet:
                tracklet.detection, tracklet.seen_at_s = detection, frame.at_s
            else:
                tracklet = Tracklet(detection, frame.at_s)
                self.tracklets.append(tracklet)
            visible.append(tracklet)


def _covering(detection: Detection, tracklets: list[Tracklet], least: float) -> Tracklet | None:
    if not tracklets:
        return None
    shares = overlap(detection.box[None], np.array([each.detection.box for each in tracklets]))[0]
    return tracklets[shares.argmax()] if shares.max() >= least else None
