"""A face in one frame, ready for the networks."""

from dataclasses import dataclass
from typing import TypeAlias

from models.alignment import Crop
from models.arrays import Image
from monitor.vision.quality import Quality
from monitor.vision.tracking import Tracklet

Box: TypeAlias = tuple[float, ...]
"""Left, top, right and bottom, as shares of the picture's width and height."""


@dataclass(frozen=True)
class FaceObservation:
    tracklet: Tracklet
    box: Box
    crop: Crop
    sketch: Image
    quality: Quality
    wants_full_pass: bool
    mirrored: bool
    """Between full passes every other frame is read in a mirror, so that the average holds both views at no cost."""
    is_profile_picture: bool
    """By its surroundings. It is not looked for around a live face."""
