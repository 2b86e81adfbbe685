"""The figures of liveness, the challenge and the mesh's measures.

python -m training.liveness DATA LISTS PART...

`DATA` and `LISTS` are those of `public_photos`; `LISTS` also holds the test sets `calls` and `hard`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from functools import cached_property
from itertools import cycle, islice, product
from pathlib import Path
from random import Random

import cv2
import numpy as np
import typer

from models.alignment import align, yaw
from models.animation import FacePhoto
from models.arrays import Image
from models.catalogue import SHIPPED_WEIGHTS
from models.rendered_head import RenderedHead
from monitor.core.frames import Frame
from monitor.decision.challenge import Challenge, Outcome, Prompt, move_strengths
from monitor.demo.cast import Cast
from monitor.evaluation.challenges import cycling_recording, measurer, obey, replay_challenges
from monitor.evaluation.following import LargestFace
from monitor.evaluation.liveness import FirstTimes, summarise, watch
from monitor.evaluation.moving_photos import MovingPhoto, Trick, through_a_codec
from monitor.inference.face_mesh import FaceMesh
from monitor.inference.mtcnn import Mtcnn
from monitor.sources.photos import read_photo
from monitor.sources.recordings import Recording
from monitor.vision.camera_off import is_profile_picture
from monitor.vision.measures import FaceMeasures
from training.data.datasets import DFDC_CLIPS, Photo, public_photos, read_table

_FACES_PX, _BITS_PER_PX_S, _RATES = (100, 60), (0.4, 1, 3), (5, 2)
_RENDERED_PER_SECOND, _CHALLENGES = 10, 1000
_PHOTO_KINDS = ("swaying-photo", "print", "bent-photo", "own-reference", "camera-off")


class Part(StrEnum):
    MEASURES = "measures"
    PHOTOS = "photos"
    TALKERS = "talkers"
    LISTENERS = "listeners"
    OBEYING = "obeying"
    CYCLING = "cycling"
    TEST_LIVENESS = "test_liveness"
    TEST_CHALLENGES = "test_challenges"


def _ending(challenge: Challenge) -> str:
    unanswered = challenge.prompts[len(challenge.answered_at_s) :]
    return " at ".join([challenge.outcome, *unanswered[:1]])


def _spread(values: Iterable[float]) -> str:
    low, middle, high = np.percentile(list(values), (5, 50, 95))
    return f"{middle:.2f} ({low:.2f} to {high:.2f})"


class Figures:
    """A method a part. Only those named for the test sets read them, and GRID's clips in `measures`."""

    def __init__(self, data: Path, lists: Path) -> None:
        self._data, self._lists = data, lists
        self._detector, self._mesh = Mtcnn(SHIPPED_WEIGHTS), FaceMesh()

    @cached_property
    def _validation(self) -> list[Photo]:
        return [each for each in public_photos(self._data, self._lists) if each.split == "val" and not each.method]

    def _portraits(self) -> Iterator[FacePhoto]:
        """One frontal photo of each of LFW's validation people, on whom no constant was fitted."""
        for path in {each.person: each.path for each in self._validation if each.source == "lfw"}.values():
            image = read_photo(path, str(path))
            faces = self._detector.detect(image, min_face_px=60)
            if faces and abs(yaw(align(image, faces[0].points)[1])) < 0.15:
                yield FacePhoto(image, faces[0].points)

    def _heads(self, portraits: int) -> list[RenderedHead]:
        cast = Cast(self._detector)
        faces = [cast.astronaut, cast.admiral, *islice(self._portraits(), portraits)]
        return [
            RenderedHead(face, self._mesh(face.head.image), (480, 360), seed=seed, talks=False)
            for seed, face in enumerate(faces)
        ]

    def _genuine_calls(self) -> dict[Path, str]:
        """Each clip with its set."""
        rows = read_table(self._lists / "calls/calls.csv")
        clips = {self._lists / "calls" / row["clip"]: row["set"] for row in rows if row["truth"] == "genuine"}
        return {clip: name for clip, name in clips.items() if name != "lfw"}

    def _measure(self, path: Path, per_second: float = 5) -> list[FaceMeasures | None]:
        return list(map(measurer(self._detector, self._mesh), Recording(path).frames(per_second)))

    def measures(self) -> Iterator[str]:
        """Medians, with the 5th and 95th percentiles."""
        london = self._lists / "london"
        rests = {path.name: self._measure(path)[0] for path in sorted(london.glob("neutral_front/*.jpg"))}
        for view in sorted(london.glob("*/")):
            pairs = [(face, rest) for name, rest in rests.items() if rest and (face := self._measure(view / name)[0])]
            yield f"London, {view.name}: {self._describe(pairs)}"
        for pose in ("frontal", "profile"):
            paths = sorted(self._data.glob(f"cfp/Data/Images/test/*/{pose}/0[1-4].jpg"))
            angles = [abs(face.yaw_deg) for path in paths if (face := self._measure(path)[0])]
            yield f"CFP, {pose}: {len(angles)} of {len(paths)} measured, yaw to either side {_spread(angles)}"
        clips = [clip for clip, name in self._genuine_calls().items() if name == "grid"]
        talks = [list(filter(None, self._measure(clip))) for clip in clips]
        yield f"GRID, against each clip's first frame: {self._describe([(f, t[0]) for t in talks for f in t])}"

    @staticmethod
    def _describe(pairs: list[tuple[FaceMeasures, FaceMeasures]]) -> str:
        """Of faces, each with the same face at rest."""
        strengths = [move_strengths(*pair) for pair in pairs]
        moves: Counter[Prompt] = Counter(
            max(each, key=each.__getitem__) for each in strengths if max(each.values()) >= 1
        )
        names = "yaw_deg", "pitch_deg", "mouth_opening", "eye_opening"
        spreads = ", ".join(f"{name} {_spread(getattr(face, name) for face, _ in pairs)}" for name in names)
        return f"{len(pairs)} faces, {spreads}, read as moves: { {str(move): n for move, n in moves.items()} }"

    def _film(self, render: Callable[[float], Image], seconds: int, bits_per_px_s: float, seed: int) -> list[Frame]:
        images = (render(count / _RENDERED_PER_SECOND) for count in range(seconds * _RENDERED_PER_SECOND))
        return through_a_codec(images, _RENDERED_PER_SECOND, bits_per_px_s, np.random.default_rng(seed))

    def photos(self) -> Iterator[str]:
        portraits = enumerate(self._portraits())
        for tricks in (Trick.NONE, *Trick, ~Trick.HAND):
            clips = []
            for (face_px, bits), (seed, face) in zip(
                2 * list(product(_FACES_PX, _BITS_PER_PX_S)), portraits, strict=False
            ):
                frames = self._film(
                    MovingPhoto(face, face_px, tricks, np.random.default_rng(seed)).frame, 40, bits, seed
                )
                clips.append([watch(frames, self._detector, rate) for rate in _RATES])
            for rate, column in zip(_RATES, zip(*clips, strict=True), strict=True):
                yield f"Photos for 40 s, {tricks.name}, {rate} a second: {summarise(column)}"

    def talkers(self) -> Iterator[str]:
        """DFDC's five-second clips, many of them dark or of someone walking, and cropped at the lips."""
        paths = [each.path for each in self._validation if each.source == DFDC_CLIPS]
        for side_px, rate in product((112, 72), _RATES):
            clips = [watch(_with_margin(path, side_px, rate), self._detector, rate) for path in paths]
            yield f"DFDC at {side_px} px, {rate} a second: {summarise(clips)}"

    def listeners(self) -> Iterator[str]:
        """Rendered heads that only sway and blink."""
        for face_px, bits in product(_FACES_PX, _BITS_PER_PX_S):
            clips = []
            for seed, face in enumerate(islice(self._portraits(), 10)):
                size_px, mesh = (2 * face_px, 2 * face_px), self._mesh(face.head.image)
                head = RenderedHead(face, mesh, size_px, face_share=0.19, seed=seed, talks=False)
                frames = self._film(head.frame, 60, bits, seed)
                clips.append([watch(frames, self._detector, rate) for rate in _RATES])
            for rate, column in zip(_RATES, zip(*clips, strict=True), strict=True):
                yield f"Listeners for 60 s, {face_px} px, {bits} bits a pixel, {rate} a second: {summarise(column)}"

    def obeying(self) -> Iterator[str]:
        """The demo's two heads, and then another person for each challenge. The first 18 set the sizes of moves."""
        random, heads = Random(0), self._heads(138)
        demo, others = cycle(heads[:2]), iter(heads[20:])
        groups: list[tuple[str, Iterator[RenderedHead], int, float]] = [
            ("the demo's heads", demo, rate, 1.0) for rate in _RATES
        ]
        for name, group, rate, delay_s in [*groups, *product(["others"], [others], _RATES, (0.3, 1.0, 2.0))]:
            results = []
            for head in islice(group, 20):
                measure, mirrored = measurer(self._detector, self._mesh), random.random() < 0.5
                results.append(obey(head, measure, random, step_s=1 / rate, delay_s=delay_s, mirrored=mirrored))
            times_s = [each.answered_at_s[-1] for each in results if each.outcome is Outcome.PASSED]
            outcomes = dict(Counter(map(_ending, results)))
            yield (
                f"Obeying, {name}, {rate} a second, {delay_s} s of delay: {outcomes}, "
                f"{sum(each <= 20 for each in times_s)} within 20 s, seconds {_spread(times_s)}"
            )

    def cycling(self) -> Iterator[str]:
        random, heads = Random(0), self._heads(2)
        for tempo, rate in product((0.5, 1, 1.5, 2, 4), _RATES):
            recordings = (cycling_recording(head, tempo, 1 / rate, random) for head in heads)
            passes = [
                replay_challenges(map(measurer(self._detector, self._mesh), each), 1 / rate, _CHALLENGES, random)
                for each in recordings
            ]
            yield f"Cycling at tempo {tempo}, {rate} a second: {passes} of {_CHALLENGES} challenges each"

    def test_liveness(self) -> Iterator[str]:
        rows = [row for row in read_table(self._lists / "hard/cases.csv") if row["kind"] in _PHOTO_KINDS]
        clips = self._genuine_calls() | {self._lists / "hard" / row["clip"]: row["kind"] for row in rows}
        results: dict[str, list[FirstTimes]] = defaultdict(list)
        tiles: dict[str, list[bool]] = defaultdict(list)
        for clip, name in clips.items():
            frames, face = list(Recording(clip).frames(5)), LargestFace(self._detector)
            results[name].append(watch(frames, self._detector))
            tiles[name] += [is_profile_picture(each.image, found) for each in frames if (found := face.find(each))]
        for name, firsts in results.items():
            yield f"{name}: {summarise(firsts)}; camera off in {sum(tiles[name])} of {len(tiles[name])} frames"

    def test_challenges(self) -> Iterator[str]:
        random, passes = Random(0), []
        for clip in self._genuine_calls():
            recording, measure = Recording(clip), measurer(self._detector, self._mesh)
            faces = list(map(measure, recording.frames(5)))
            passes.append(replay_challenges(faces, recording.seconds / len(faces), _CHALLENGES, random))
        yield f"{len(passes)} genuine clips, looped, {_CHALLENGES} challenges each: {sum(passes)} passed"


def _with_margin(path: Path, side_px: int, per_second: float) -> Iterator[Frame]:
    for frame in Recording(path).frames(per_second):
        small, margin = cv2.resize(frame.image, (side_px, side_px), interpolation=cv2.INTER_AREA), side_px // 4
        yield Frame(cv2.copyMakeBorder(small, margin, margin, margin, margin, cv2.BORDER_REPLICATE), frame.at_s)


def main(data: Path, lists: Path, parts: list[Part]) -> None:
    cv2.setNumThreads(1)
    figures = Figures(data, lists)
    for part in parts:
        for line in getattr(figures, part)():
            typer.echo(line)


if __name__ == "__main__":
    typer.run(main)
