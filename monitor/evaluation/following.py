"""Follows the largest face through a clip, for evaluations that need no more of the analyser than that."""

from monitor.core.frames import Frame
from monitor.vision.detection import Detection, Detector
from monitor.vision.tracking import Tracker


class LargestFace:
    def __init__(self, detector: Detector) -> None:
        self._tracker = Tracker(detector, is_gallery=False)

    def find(self, frame: Frame) -> Detection | None:
        faces = [each.detection for each in self._tracker.update(frame)]
        return max(faces, key=lambda face: face.size_px, default=None)
