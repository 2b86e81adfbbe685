"""A scripted scene in place of the detector and the networks, so that the analysis is tested with numbers alone."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.alignment import HEAD_POINTS
from monitor.core.frames import Frame
from monitor.core.rates import ErrorRates
from monitor.core.rolling import unit
from monitor.decision.analyser import StreamAnalyser
from monitor.decision.calibration import (
    Check,
    ForgeryCalibration,
    IdentityCalibration,
    Likelihood,
    Limits,
    SurvivalCurve,
    WatchCalibration,
)
from monitor.decision.claims import ClaimAssigner
from monitor.decision.features import Claim, FullReading, Reading, Reference
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.decision.observations import Ended
from monitor.vision.detection import Detection, overlap

RATES = (0.9, 0.1, 0.01, 1e-3, 1e-4, 1e-9)
GENUINE = SurvivalCurve((-6, -2, 0, 2, 4, 14), RATES, widening=0)
ATTACKS = SurvivalCurve((-8, 2, 4, 6, 8, 18), RATES, widening=0)
STRANGERS = SurvivalCurve((-0.2, 0.2, 0.4, 0.5, 0.6, 1.1), RATES, widening=0.05)
DOUBT = {"poor": 0.3}
IDENTITY = IdentityCalibration(
    "scripted", Check((-20,), 10, SurvivalCurve((-8, -3, 0, 2, 4, 14), RATES, widening=3)), STRANGERS
)
LIMITS = Limits(
    IDENTITY,
    IDENTITY,
    ForgeryCalibration(
        models={},
        picture=Likelihood({"swap_logit": 1}, 0, DOUBT),
        impostor=Likelihood({"mismatch": 3, "driver": -4}, -5, DOUBT),
        swap=Likelihood({"swap_logit": 1, "mismatch": 1, "driver": -4}, 4, DOUBT),
        morph=Likelihood({"reference_morph_logit": 1, "mismatch": 1}, 1, DOUBT),
        stranger=Likelihood({"likeness": -2}, 7, {}),
        genuine=GENUINE,
        unclaimed=GENUINE,
        swaps=ATTACKS,
        morphs=ATTACKS,
        strangers=SurvivalCurve((-9, -4, -2, -1, 0, 5), RATES, widening=0),
        blends=GENUINE,
        enough=2,
        sudden=10,
        watch=WatchCalibration(same_head=0.5, swap_rise=1.5, driver_fall=0.2),
    ),
    ErrorRates(),
)
OWNER, STRANGER, THIRD = np.eye(8)[:3]
_TEXTURE = cv2.blur(np.random.default_rng(0).integers(256, size=(360, 640, 3), dtype=np.uint8), (3, 3))


def resembling(cosine):
    return cosine * OWNER + np.sqrt(1 - cosine**2) * STRANGER


def full_reading(face, head, swap_logit=-6, morph_logit=-6):
    return FullReading(swap_logit, morph_logit, unit(head), np.tile(face, (2, 3, 1)), unit(face))


def claim(morph_logit=-6, name="owner", face=OWNER):
    return Claim(name, (Reference(face, full_reading(face, face, morph_logit=morph_logit), quality=1),))


@dataclass
class Actor:
    identity: np.ndarray
    left: float = 100
    size: float = 120
    swap_logit: float = -6
    head: np.ndarray | None = None
    """By default the one that goes with the face."""
    blinks: bool = True
    moves: bool = True

    def detection(self):
        points = (HEAD_POINTS - (52, 70)) * self.size / 120 + (self.left, 60)
        return Detection(np.array([self.left, 60, self.left + self.size, 60 + self.size]), points, 1.0)

    def paint_face(self, image, footage_s):
        """Skin that stays as it is while all around it changes, and eyes that change alike."""
        margin = 0 if self.moves else 30
        face = _TEXTURE[: 132 + 2 * margin, : 120 + 2 * margin].copy()
        rng = np.random.default_rng(round(1000 * footage_s) if self.blinks and self.moves else 0)
        eye = np.kron(rng.integers(90, 166, size=(3, 4, 1)), np.ones((6, 6, 1)))
        for x, y in (HEAD_POINTS[:2] - (52, 64) + margin).round().astype(int):
            face[y - 9 : y + 9, x - 12 : x + 12] = eye
        scale = self.size / 120
        matrix = np.array([(scale, 0, self.left - margin * scale), (0, scale, 60 - (6 + margin) * scale)])
        cv2.warpAffine(face, matrix, image.shape[1::-1], image, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)

    def paint_backdrop(self, image):
        shade = 255 * (self.identity if self.head is None else self.head)[:3]
        image[: round(60 - 0.02 * self.size), max(round(self.left - 20), 0) : round(self.left + 140)] = shade

    def reading(self, full):
        driver = self.identity if self.head is None else self.head
        return Reading(unit(self.identity), full_reading(self.identity, driver, self.swap_logit) if full else None)


class Scene:
    def __init__(self, claimed=None, per_second=5, *, larger=None):
        """`larger` turns a small network's reading into a larger one's."""
        self.analyser = StreamAnalyser(
            self,
            LIMITS,
            claimed if isinstance(claimed, GalleryAssigner) else ClaimAssigner(claimed),
            has_larger=bool(larger),
        )
        self.actors, self.searches, self.full_passes, self.frames = [], 0, 0, 0
        self.at_s, self._step_s = 0.0, 1 / per_second
        self.verdicts, self.larger, self.examinations, self.is_still = [], larger, 0, False

    def detect(self, image, *, min_face_px, known=None):
        self.searches += 1
        return [actor.detection() for actor in self.actors]

    def _near(self, box):
        return next((each for each in self.actors if overlap(box[None], each.detection().box[None]) > 0.6), None)

    def follow(self, image, boxes):
        return [actor.detection() if (actor := self._near(box)) else None for box in boxes]

    def play(self, seconds, *actors, light=1.0, footage_at=lambda at_s: at_s):
        """Returns the participant's verdict at the end. Each moment of the footage has a picture of its own."""
        self.actors = actors
        for _ in range(round(seconds / self._step_s)):
            if not self.analyser.wants(self.at_s):
                self.verdicts.append(self.verdicts[-1])
                self.at_s += self._step_s
                continue
            self.frames += 1
            sway = np.random.default_rng(round(1000 * footage_at(self.at_s))).integers(300, size=2)
            image = np.roll(_TEXTURE, sway, axis=(0, 1))
            for actor in actors:
                actor.paint_face(image, footage_at(self.at_s))
                actor.paint_backdrop(image)
            image = image if light == 1 else cv2.convertScaleAbs(image, alpha=light)
            observations = self.analyser.observe(Frame(image, self.at_s, self.is_still))
            self.full_passes += sum(each.wants_full_pass for each in observations)
            readings = [self._near(each.tracklet.detection.box).reading(each.wants_full_pass) for each in observations]
            for examination in self.analyser.absorb(observations, readings):
                self.examinations += 1
                examination.finish(self.larger(examination.watched))
            self.verdicts.append(self.analyser.decision.verdict)
            self.at_s += self._step_s
        return self.verdicts[-1]

    @property
    def incidents(self):
        return self.analyser.incidents

    def conclude(self):
        """The recording's verdict, and each track's."""
        self.analyser.tell_policy()
        decision, faces = self.analyser.conclude(Ended(self.at_s))
        return decision.verdict, {face.track: face.decision.verdict for face in faces}
