"""Takes every video stream of a recording through the analysis, and gives the whole one verdict."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from monitor.core.frames import Frame
from monitor.core.verdicts import Decision
from monitor.decision.analyser import StreamAnalyser
from monitor.decision.face import Face
from monitor.decision.features import Claim, Evidence
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.decision.observations import Ended
from monitor.decision.score_history import Moment, ScoreHistory
from monitor.decision.stretches import Stretch, Stretches
from monitor.inference.engine import Engine
from monitor.sources.recordings import Recording

_MOST_MOMENTS, _MOST_EXAMINATIONS = 600, 32
Claims: TypeAlias = Claim | GalleryAssigner | None
OnFrame: TypeAlias = Callable[[Recording, Frame, StreamAnalyser], None]


@dataclass(frozen=True)
class Followed:
    """A recording that was analysed to its end."""

    decision: Decision
    faces: list[Face]
    timeline: list[Moment]
    stretches: dict[int, list[Stretch]]
    examinations: list[list[Evidence]]
    """The first few of each face that counted, for deciding the call again under other limits."""

    @property
    def alerting(self) -> list[Face]:
        """Faces that share an incident give its one alert once."""
        return list({face.incident.key: face for face in reversed(self.faces) if face.incident}.values())


@dataclass
class VideoAnalysis:
    """One video stream, as far as it has been analysed."""

    engine: Engine
    analyser: StreamAnalyser
    history: ScoreHistory = field(default_factory=lambda: ScoreHistory(_MOST_MOMENTS, thins=True))
    stretches: Stretches = field(default_factory=Stretches)
    shows_a_person: bool = False
    """A shared screen has no face, or only such as stay still."""
    examinations: dict[tuple[int, bool], list[Evidence]] = field(default_factory=dict)
    """By track, and by whether it held the claim."""

    def add(self, frame: Frame) -> None:
        analyser = self.analyser
        self.engine.examine(*self.engine.analyse([(analyser, frame)]))
        self.history.add(analyser.decision, frame.at_s)
        self._note_faces()

    def _note_faces(self) -> None:
        self.stretches.add(present := self.analyser.present(), self.analyser.at_s)
        self.shows_a_person |= not all(face.is_motionless for face in present)
        for face in present:
            if face.state and (seen := face.state.seen).is_main and seen.evidence and seen.picture:
                own = self.examinations.setdefault((face.track, bool(seen.evidence.comparisons)), [])
                own += [seen.evidence] * (len(own) < _MOST_EXAMINATIONS)

    def finish(self, end: Ended) -> Followed:
        analyser = self.analyser
        analyser.tell_policy()  # of the last frame's examinations
        self._note_faces()
        self.stretches.add([], end.at_s)
        decision, faces = analyser.conclude(end)
        counting = {face.track for face in faces[:1] + [each for each in faces if each.last_claim or each.incident]}
        examinations = [own for (track, _), own in self.examinations.items() if track in counting]
        return Followed(decision, faces, list(self.history.moments), self.stretches.by_track, examinations)


def follow(
    recording: Recording,
    claims: Claims,
    engine: Engine,
    rate: float,
    on_frame: OnFrame | None = None,
    every_frame: bool = False,
) -> Followed:
    """`on_frame` is called for the frames that are read or, with `every_frame`, for all that are sampled."""

    def read(number: int, tracks: Iterator[int]) -> VideoAnalysis:
        stream = VideoAnalysis(engine, analyser := engine.analyser(claims, tracks))
        for frame in recording.frames(rate, lambda at_s: every_frame or analyser.wants(at_s), number):
            if not every_frame or analyser.wants(frame.at_s):
                stream.add(frame)
            if on_frame:
                on_frame(recording, frame, analyser)
        return stream

    streams = [read(0, tracks := itertools.count(1))]
    streams += [read(number, tracks) for number in range(1, recording.streams)]
    end = Ended(recording.seconds, is_whole=not recording.warning)
    with_faces = [each for each in streams if each.analyser.faces] or streams[:1]
    counting = [each.finish(end) for each in [each for each in with_faces if each.shows_a_person] or with_faces]
    counting.sort(key=lambda each: each.decision.verdict.severity, reverse=True)
    return replace(
        counting[0],
        faces=[face for each in counting for face in each.faces],
        stretches={track: own for each in counting for track, own in each.stretches.items()},
        examinations=[own for each in counting for own in each.examinations],
    )
