"""The demo's people, from the public-domain portraits that scikit-image and matplotlib ship."""

from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import cv2

from models import blending
from models.alignment import align
from models.arrays import Image, Points
from models.blending import Head, Outline
from monitor.core.verdicts import Verdict
from monitor.demo.puppet import Puppet
from monitor.sources.photos import read_photo
from monitor.vision.detection import Detector

ASTRONAUT, ADMIRAL, BLENDED = "The astronaut", "The admiral", "A blended ID photo"
_EYE_TO_MOUTH_SHARE = 0.14  # of the picture's height


@dataclass(frozen=True)
class Actor:
    photo: Image
    points: Points

    @property
    def head(self) -> Head:
        return Head(*align(self.photo, self.points))

    def wearing(self, head: Image) -> "Actor":
        return Actor(blending.put_back(head, self.photo, self.points), self.points)

    def puppet(self, size_px: tuple[int, int], seed: int = 0) -> Puppet:
        scale = _EYE_TO_MOUTH_SHARE * size_px[1] / (self.points[3:, 1].mean() - self.points[:2, 1].mean())
        return Puppet(self.photo, self.points, size_px, scale=float(scale), seed=seed)


@dataclass(frozen=True)
class Role:
    name: str
    actor: Actor
    claims: str
    truth: Verdict


class Cast:
    def __init__(self, detector: Detector) -> None:
        self.astronaut = _actor("scikit-image", "skimage/data/astronaut.png", detector)
        self.admiral = _actor("matplotlib", "matplotlib/mpl-data/sample_data/grace_hopper.jpg", detector)
        self.swap = self.admiral.wearing(blending.swap(self.admiral.head, self.astronaut.head, Outline()))
        self.morph = self.admiral.wearing(blending.morph(self.admiral.head, self.astronaut.head, Outline()))
        self.references = {ASTRONAUT: self.astronaut.photo, BLENDED: self.morph.photo}
        self.watchlist = {ADMIRAL: self.admiral.photo}
        self.roles = [
            Role("Genuine", self.astronaut, ASTRONAUT, Verdict.VERIFIED),
            Role("Impostor", self.admiral, ASTRONAUT, Verdict.IMPOSTOR),
            Role("Swap", self.swap, ASTRONAUT, Verdict.SWAP),
            Role("Morph", self.astronaut, BLENDED, Verdict.MORPH),
        ]


def _actor(package: str, file: str, detector: Detector) -> Actor:
    photo = read_photo(Path(str(distribution(package).locate_file(file))), file)
    return Actor(photo, detector.detect(photo, min_face_px=60)[0].points)


def label_synthetic(image: Image) -> Image:
    cv2.putText(image, "SYNTHETIC", (8, image.shape[0] - 10), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
    return image
