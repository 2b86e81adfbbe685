"""Follows faces from frame to frame by position. Who they are is `monitor.decision.reidentification`' question."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from monitor.core.frames import Frame
from monitor.vision.detection import Detection, Detector, overlap

MOST_FACES = 32
_SEARCH_EVERY_S, _SEARCH_WHEN_MISSING_EVERY_S, _SEARCH_WHEN_EMPTY_EVERY_S = 2.0, 0.35, 0.95
_GALLERY_PATIENCE = 2  # its search costs ten times a camera's
_FINE_SEARCH_EVERY_S = 2.0
_WHOLE_SEARCH_EVERY_S, _RIVAL_SIZE = 5.9, 0.5
_FORGET_AFTER_S, _BORNE_OUT = 3.0, 3
_SMALLEST_FACE_PX = 24


@dataclass(eq=False)
class Tracklet:
    detection: Detection
    seen_at_s: float
    detections: int = 0


class Tracker:
    def __init__(self, detector: Detector, *, is_gallery: bool) -> None:
        self._detector, self._is_gallery = detector, is_gallery
        self.tracklets: list[Tracklet] = []
        self._searched_at_s = self._wholly_searched_at_s = self._finely_searched_at_s = -math.inf
        self._shape: tuple[int, ...] = ()
        self.visible: list[Tracklet] = []
        self._any_seen_at_s = math.inf

    def update(self, frame: Frame, resting: Collection[Tracklet] = (), *, finely: bool = False) -> list[Tracklet]:
        """The tracklets that this frame shows, but for the `resting`, which are taken to be where they were.

        A face that was briefly lost keeps its tracklet. With `finely`, a search that is due looks for small faces too.
        """
        self.tracklets = [each for each in self.tracklets if frame.at_s - each.seen_at_s <= _FORGET_AFTER_S]
        self._rescale(frame.image.shape)
        visible = self._follow(frame, [each for each in self.tracklets if each in resting])
        if visible:  # beside a real face, one that the next frames do not bear out was the detector's mistake
            self.tracklets = [each for each in self.tracklets if each in visible or each.detections >= _BORNE_OUT]
        just_lost = any(each not in visible and each in self.tracklets for each in self.visible)
        self.visible, self._any_seen_at_s = visible, frame.at_s if visible else min(self._any_seen_at_s, frame.at_s)
        if just_lost or self.wants_search(frame.at_s):
            self._search(frame, visible, finely=finely)
        read = [each for each in visible if each not in resting]
        for each in read:
            each.detections += 1
        return read

    def wants_search(self, at_s: float) -> bool:
        if not self.visible and at_s - self._any_seen_at_s > _FORGET_AFTER_S:
            every_s = _SEARCH_WHEN_EMPTY_EVERY_S
        elif not self.visible or len(self.visible) < len(self.tracklets):
            every_s = _SEARCH_WHEN_MISSING_EVERY_S
        else:
            every_s = _SEARCH_EVERY_S - 0.1
        return at_s - self._searched_at_s >= every_s * (_GALLERY_PATIENCE if self._is_gallery else 1)

    def _rescale(self, shape: tuple[int, ...]) -> None:
        if self._shape and shape != self._shape:
            scale = np.array(shape[1::-1]) / self._shape[1::-1]
            for tracklet in self.tracklets:
                old = tracklet.detection
                tracklet.detection = Detection(old.box * np.tile(scale, 2), old.points * scale, old.confidence)
        self._shape = shape

    def _follow(self, frame: Frame, visible: list[Tracklet]) -> list[Tracklet]:
        newest_first = sorted(
            (each for each in self.tracklets if each not in visible), key=lambda each: -each.seen_at_s
        )
        found = self._detector.follow(frame.image, np.array([each.detection.box for each in newest_first]))
        for tracklet, detection in zip(newest_first, found, strict=True):
            if detection and not _covering(detection, visible, 0.6):
                tracklet.detection, tracklet.seen_at_s = detection, frame.at_s
                visible.append(tracklet)
        return visible

    def _search(self, frame: Frame, visible: list[Tracklet], *, finely: bool) -> None:
        self._searched_at_s = frame.at_s
        side_px = min(frame.image.shape[:2])
        usual_px, fine_px = (max(side_px / share, _SMALLEST_FACE_PX) for share in (10, 30))
        # Where there are small faces there may be more, as in a gallery that is taken for a camera.
        if finely or self._is_gallery or sum(each.detection.size_px < 1.5 * usual_px for each in self.tracklets) > 1:
            usual_px = fine_px
        if (
            visible
            and not finely
            and len(visible) == len(self.tracklets)
            and frame.at_s - self._wholly_searched_at_s < _WHOLE_SEARCH_EVERY_S
        ):
            # Small faces cost most to find, and seldom take a claim from those in view.
            usual_px = max(usual_px, _RIVAL_SIZE * min(each.detection.size_px for each in visible))
        else:
            self._wholly_searched_at_s = frame.at_s
        known = np.array([each.detection.box for each in visible])
        found = self._detector.detect(frame.image, min_face_px=usual_px, known=known)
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
