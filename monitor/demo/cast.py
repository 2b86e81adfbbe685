"""The demo's people, made from two public-domain portraits."""

from dataclasses import dataclass
from pathlib import Path

import cv2

from models import blending
from models.animation import FacePhoto
from models.arrays import Image
from models.blending import Outline
from monitor.core.verdicts import Verdict
from monitor.sources.photos import read_photo
from monitor.vision.detection import Detector

ASTRONAUT, ADMIRAL, BLENDED = "The astronaut", "The admiral", "A blended ID photo"


@dataclass(frozen=True)
class Role:
    name: str
    actor: FacePhoto
    claims: str
    truth: Verdict
    is_photo: bool = False
    """It is held up to the camera. The others are rendered as live heads."""


class Cast:
    def __init__(self, detector: Detector) -> None:
        self.astronaut = _actor("astronaut.webp", detector)
        self.admiral = _actor("admiral.jpg", detector)
        self.swap = self.admiral.wearing(blending.swap(self.admiral.head, self.astronaut.head, Outline()))
        self.morph = self.admiral.wearing(blending.morph(self.admiral.head, self.astronaut.head, Outline()))
        self.references = {ASTRONAUT: self.astronaut.photo, BLENDED: self.morph.photo}
        self.watchlist = {ADMIRAL: self.admiral.photo}
        self.roles = [
            Role("Genuine", self.astronaut, ASTRONAUT, Verdict.VERIFIED),
            Role("Impostor", self.admiral, ASTRONAUT, Verdict.IMPOSTOR),
            Role("Swap", self.swap, ASTRONAUT, Verdict.SWAP),
            Role("Morph", self.astronaut, BLENDED, Verdict.MORPH),
            Role("Photo", self.astronaut, ASTRONAUT, Verdict.MATCHED, is_photo=True),
        ]


def _actor(file: str, detector: Detector) -> FacePhoto:
    photo = read_photo(Path(__file__).with_name(file), file)
    return FacePhoto(photo, detector.detect(photo, min_face_px=60)[0].points)


def label_synthetic(image: Image) -> Image:
    cv2.putText(image, "SYNTHETIC", (8, image.shape[0] - 10), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
    return image
