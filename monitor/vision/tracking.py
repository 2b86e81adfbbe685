"""Follows faces from frame to frame by position. Who they are is `monitor.decision.reidentification`' question."""

import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from monitor.core.frames import Frame
from monitor.vision import orientation
from monitor.vision.detection import Detection, Detector, overlap

MOST_FACES = 32
_SEARCH_EVERY_S, _SEARCH_WHEN_MISSING_EVERY_S, _SEARCH_WHEN_EMPTY_EVERY_S = 2.0, 0.35, 0.95
_GALLERY_PATIENCE = 2  # its search costs ten times a camera's
_FINE_SEARCH_EVERY_S = 2.0
_WHOLE_SEARCH_EVERY_S, _RIVAL_SIZE = 5.9, 0.5
_FORGET_AFTER_S, _BORNE_OUT = 3.0, 3
_SMALLEST_FACE_PX = 24
_TURN_CHECK_EVERY_S, _FOLLOWED_SURELY, _SUDDEN_DOUBT = 2.0, 0.995, 5


@dataclass(eq=False)
class Tracklet:
    detection: Detection
    seen_at_s: float
    detections: int = 0
    turn_checked_at_s: float = -math.inf


class Tracker:
    def __init__(self, detector: Detector, *, is_gallery: bool) -> None:
        self._detector, self._is_gallery = detector, is_gallery
        self.tracklets: list[Tracklet] = []
        self._searched_at_s = self._wholly_searched_at_s = self._finely_searched_at_s = -math.inf
        self._shape: tuple[int, ...] = ()
        self.visible: list[Tracklet] = []
        self._any_seen_at_s = math.inf
        self._turns, self._other_turns = 0, itertools.cycle((1, 3, 2))
        """Those of the largest face when one was last in view, and what to add to them while none is."""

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
            is_sudden = just_lost or self._searched_at_s == -math.inf
            self._search(frame, visible, self._turns_to_search(visible, is_sudden=is_sudden), finely=finely)
        if visible:
            self._turns = max((each.detection for each in visible), key=lambda each: each.size_px).turns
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
                tracklet.detection = replace(old, box=old.box * np.tile(scale, 2), points=old.points * scale)
        self._shape = shape

    def _follow(self, frame: Frame, visible: list[Tracklet]) -> list[Tracklet]:
        newest_first = sorted(
            (each for each in self.tracklets if each not in visible), key=lambda each: -each.seen_at_s
        )
        found = orientation.follow(self._detector, frame.image, [each.detection for each in newest_first])
        for tracklet, detection in zip(newest_first, found, strict=True):
            if detection and not _covering(detection, visible, 0.6):
                tracklet.detection, tracklet.seen_at_s = self._upright(tracklet, detection, frame), frame.at_s
                visible.append(tracklet)
        return visible

    def _upright(self, tracklet: Tracklet, detection: Detection, frame: Frame) -> Detection:
        """A phone may have been turned. A poor face is never sure, so it is checked only every so often."""
        has_fallen = 1 - detection.confidence > _SUDDEN_DOUBT * (1 - tracklet.detection.confidence)
        is_due = has_fallen or frame.at_s - tracklet.turn_checked_at_s >= _TURN_CHECK_EVERY_S
        if detection.confidence >= _FOLLOWED_SURELY or not is_due:
            return detection
        tracklet.turn_checked_at_s = frame.at_s
        return orientation.upright(self._detector, frame.image, detection)

    def _turns_to_search(self, visible: list[Tracklet], *, is_sudden: bool) -> list[int]:
        """An empty picture is searched one more way up each time, and every way when it has just become empty."""
        more = 0 if visible else 3 if is_sudden else 1
        turned = [(self._turns + each) % 4 for each in itertools.islice(self._other_turns, more)]
        return [self._turns, *turned]

    def _search(self, frame: Frame, visible: list[Tracklet], turns: list[int], *, finely: bool) -> None:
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
        found = orientation.search(self._detector, frame.image, turns, min_face_px=usual_px, known=known)
        if (
            not found
            and not visible
            and fine_px < usual_px
            and frame.at_s - self._finely_searched_at_s >= _FINE_SEARCH_EVERY_S
        ):
            self._finely_searched_at_s = frame.at_s
            likely = turns if frame.is_still else {0, self._turns}  # this search is too slow to try every way up
            found = orientation.search(self._detector, frame.image, likely, min_face_px=fine_px)
        for detection in found:
            if _covering(detection, visible, 0.6) or len(visible) >= MOST_FACES:
                continue
            tracklet = _covering(detection, [each for each in self.tracklets if each not in visible], 0.2)
            if tracklet:
                tracklet.detection, tracklet.seen_at_s = detection, frame.at_s
            else:
                tracklet = Tracklet(detection, frame.at_s, turn_checked_at_s=frame.at_s)
                self.tracklets.append(tracklet)
            visible.append(tracklet)


def _covering(detection: Detection, tracklets: list[Tracklet], least: float) -> Tracklet | None:
    if not tracklets:
        return None
    shares = overlap(detection.box[None], np.array([each.detection.box for each in tracklets]))[0]
    return tracklets[shares.argmax()] if shares.max() >= least else None
