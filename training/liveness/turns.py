"""What a challenge makes of real turned faces: the London set's side views, and swaps onto them.

The limits of `monitor.decision.attempt` were chosen on the split `train`, which holds the validation people too.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from random import Random

import cv2

from models import blending
from models.animation import FacePhoto
from models.arrays import Image
from models.catalogue import Size
from monitor.core.frames import Frame
from monitor.decision.attempt import MOST_TURN_RATIO, is_same_face, turn_ratio
from monitor.decision.challenge import Prompt, draw_prompts
from monitor.decision.features import Claim, Reading, Reference
from monitor.inference.engine import Engine
from monitor.pipeline.challenges import LiveChallenge
from monitor.sources.photos import read_photo
from monitor.vision.quality import Quality, cut_head
from training.data.datasets import read_table
from training.liveness.material import Material

_FRONT, _REFERENCE, _SIDES = "neutral_front", "smiling_front", ("neutral_left_3quarter", "smiling_right_3quarter")
_SIZE_PX, _JPEG_QUALITY = (480, 360), 60
_TURNS = Prompt.TURN_LEFT, Prompt.TURN_RIGHT
_SEED = next(seed for seed in count() if draw_prompts(Random(seed))[1:3] == _TURNS)
_REST_FRAMES, _TURN_FRAMES, _MOST_FRAMES = 5, 7, 60


def _in_a_call(image: Image) -> Image:
    decoded = cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1], cv2.IMREAD_COLOR)
    assert decoded is not None
    return decoded


class Turns:
    def __init__(self, london: Path, engine: Engine) -> None:
        self._london, self._engine = london, engine

    def photo(self, person: str, view: str) -> FacePhoto:
        image = read_photo(self._london / view / f"{person}.jpg", view)
        return FacePhoto(image, self._engine.detector.detect(image, min_face_px=150)[0].points)

    def _read(self, face: FacePhoto) -> tuple[Reading, Reference, Quality]:
        """By the networks that watch, and by those that examine."""
        image = _in_a_call(face.puppet(_SIZE_PX).frame(0))
        head, quality = cut_head(image, self._engine.detector.detect(image, min_face_px=60)[0])
        return self._engine.read([head], [True])[0], self._engine.reference(head, quality.score), quality

    def stills(self, person: str, other: str) -> Iterator[str]:
        front, limits = self._read(self.photo(person, _FRONT))[0], self._engine.limits
        assert front.full
        for view in _SIDES:
            own, theirs = self.photo(person, view), self.photo(other, view)
            swapped = own.wearing(blending.swap(own.head, theirs.head, blending.Outline()))
            for name, face in (("own side views", own), ("swapped side views", swapped), ("others'", theirs)):
                reading, examined, quality = self._read(face)
                yield name
                if not is_same_face(front.identity, front.full.driver, reading, limits):
                    yield f"{name}, not the same face"
                if turn_ratio(examined.full, quality, limits) > MOST_TURN_RATIO:
                    yield f"{name}, artefacts"

    def call(self, person: str) -> Iterator[str]:
        """The front view sways, and cuts to each side view for 1.4 s when a turn is asked for."""
        engine, claim = self._engine, Claim(person, (self._read(self.photo(person, _REFERENCE))[1],))
        front, *sides = (self.photo(person, view).puppet(_SIZE_PX) for view in (_FRONT, *_SIDES))
        script = [each for side in sides for each in [side] * _TURN_FRAMES + [front] * _REST_FRAMES]
        analyser, challenge = engine.analyser(claim), LiveChallenge(1, person, engine, 0, Random(_SEED))
        analyser.is_posing, is_asked = challenge.is_posing, False
        for at_s in (number / 5 for number in range(_MOST_FRAMES)):
            if is_asked and not script:
                break
            image = _in_a_call((script.pop(0) if is_asked else front).frame(at_s))
            (examinations,) = engine.analyse([(analyser, Frame(image, at_s))])
            challenge.review(analyser.present(), at_s, at_s)
            engine.examine(examinations + challenge.take_examinations())
            is_asked |= bool(challenge.prompt and challenge.prompt.text == _TURNS[0].text)
        if not is_asked:
            yield "calls that were not asked to turn"
            return
        yield "calls with two turns"
        yield from ["calls with two turns, alerted"] * bool(analyser.incidents)
        yield from ["calls with two turns, track broken"] * (len(analyser.faces) > 1)
        yield from [f"calls with two turns: {challenge.failure}"] * bool(challenge.failure)


def turns(data: Material, size: Size) -> Iterator[str]:
    london = data.lists / "london"
    measured, rows = (
        Turns(london, Engine(identity_model="builtin", models=size.value)),
        read_table(london / "people.csv"),
    )
    for split in ("train", "test"):
        people, counts = [row["person"] for row in rows if row["split"] == split], Counter[str]()
        for person, other in zip(people, people[1:] + people[:1], strict=True):
            counts.update([*measured.stills(person, other), *measured.call(person)])
        yield from (f"{split}, {name}: {number}" for name, number in sorted(counts.items()))
