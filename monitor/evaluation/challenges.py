"""Puts random challenges to recordings, and to a rendered head that obeys them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count, cycle, islice
from random import Random
from typing import TypeAlias

import cv2

from models.alignment import Crop
from models.arrays import Image
from models.rendered_head import RenderedHead
from monitor.core.frames import Frame
from monitor.decision.challenge import MOVES, Challenge, Outcome, draw_prompts
from monitor.evaluation.following import LargestFace
from monitor.evaluation.performer import Performer
from monitor.inference.face_mesh import FaceMesh
from monitor.vision.detection import Detector
from monitor.vision.measures import FaceMeasures, measure_face

Measurer: TypeAlias = Callable[[Frame], FaceMeasures | None]
_MOVE_EVERY_S, _JPEG_QUALITY = 3.0, 60


def measurer(detector: Detector, mesh: FaceMesh) -> Measurer:
    """For the frames of one clip, in order."""
    face = LargestFace(detector)

    def measure(frame: Frame) -> FaceMeasures | None:
        if not (detection := face.find(frame)):
            return None
        return measure_face(mesh(Crop.at(frame.image, detection.points)[0]), detection.points, len(frame.image))

    return measure


def replay_challenges(faces: Iterable[FaceMeasures | None], step_s: float, challenges: int, random: Random) -> int:
    """How many challenges a looped recording passes, each from a random frame on."""
    recording, passes = list(faces), 0
    for _ in range(challenges):
        challenge = Challenge(draw_prompts(random), 0)
        for number, face in enumerate(islice(cycle(recording), random.randrange(len(recording)), None)):
            if challenge.add(face, number * step_s) is not Outcome.PENDING:
                break
        passes += challenge.outcome is Outcome.PASSED
    return passes


def cycling_recording(head: RenderedHead, tempo: float, step_s: float, random: Random) -> Iterator[Frame]:
    """A rest and then every move once, in a random order. At a `tempo` of 1 a move comes every three seconds."""
    performer, every_s = Performer(random, tempo=tempo), _MOVE_EVERY_S / tempo
    for number, move in enumerate(random.sample(MOVES, len(MOVES))):
        performer.see(move, 1 + number * every_s)
    for number in range(round((1.5 + len(MOVES) * every_s) / step_s)):
        yield Frame(head.frame(number * step_s, performer.pose(number * step_s)), number * step_s)


def obey(
    head: RenderedHead, measure: Measurer, random: Random, *, step_s: float, delay_s: float, mirrored: bool
) -> Challenge:
    """One challenge, with every frame rendered in answer to it. `delay_s` is the whole way there and back."""
    challenge, performer, shown = Challenge(draw_prompts(random), 0), Performer(random), None
    times_s, starts_s = (number * step_s for number in count()), random.uniform(0, 1000)
    at_s = 0.0
    while prompt := challenge.prompt:
        if prompt is not shown:
            performer.see(shown := prompt, at_s + delay_s)
        at_s = next(times_s)
        image = _as_jpeg(head.frame(starts_s + at_s, performer.pose(at_s)))
        challenge.add(measure(Frame(cv2.flip(image, 1) if mirrored else image, at_s)), at_s)
    return challenge


def _as_jpeg(image: Image) -> Image:
    """As meeting bots deliver frames."""
    decoded = cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1], cv2.IMREAD_COLOR)
    assert decoded is not None
    return decoded
