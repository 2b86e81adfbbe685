"""Runs challenges on a session's frames. Frames come on the analysis thread, and requests on the event loop."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random, SystemRandom

from models.alignment import Crop
from models.catalogue import Size
from monitor.core.errors import InputError
from monitor.core.frames import Frame
from monitor.core.verdicts import Verdict
from monitor.decision.attempt import FACE_LOST, OTHER_FACE, Attempt, ChallengeFrame, is_same_face, turn_ratio
from monitor.decision.challenge import Prompt
from monitor.decision.face import Examination, Face
from monitor.decision.features import Picture
from monitor.inference.engine import Engine
from monitor.inference.face_mesh import face_mesh
from monitor.pipeline.views import ParticipantView, PromptView
from monitor.vision.detection import Detection
from monitor.vision.measures import FaceMeasures, measure_face
from monitor.vision.quality import Quality, crop_head

_BEGINS_WITHIN_S = 30.0  # in Zoom, their turn may have to come first
_TURNS_KEPT = 2
CLAIM_CHANGED = "The claim changed."
CONNECTION_CHANGED = "The connection was lost or replaced."


@dataclass(frozen=True)
class ChallengeStatus:
    failure: str | None = None
    holds: bool = False
    """It is passed, and the same face has been verified for the last few seconds."""
    was_prompted: bool = True
    skipped: list[Prompt] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)


@dataclass(frozen=True)
class _Measured:
    crop: Crop
    quality: Quality
    measures: FaceMeasures | None
    at_s: float


class LiveChallenge:
    """It waits until the participant's face passes as `person`, and from then on is bound to that face.

    Its times are those at which frames arrived, since a sender chooses its own timestamps.
    """

    def __init__(self, approval_id: int, person: str, engine: Engine, now_s: float, random: Random | None = None):
        self.approval_id, self.person, self.asked_s = approval_id, person, now_s
        self._engine, self._random, self._lock = engine, random or SystemRandom(), threading.Lock()
        self._attempt: Attempt | None = None
        self._refusal: str | None = None
        """Why it ended before the first prompt."""
        self._face: Face | None = None
        self._measured: _Measured | None = None
        self._frame_s = now_s
        self._turns: list[Examination] = []
        self._deepest_turn = 0.0
        """Of the last of the turns, while it goes on."""
        self._due: list[Examination] = []
        self._ends: list[_Measured] = []
        """The first frame and the last."""

    @property
    def failure(self) -> str | None:
        return self._attempt.failure if self._attempt else self._refusal

    @property
    def is_running(self) -> bool:
        return bool(self._attempt and not self._attempt.failure and not self._attempt.has_passed)

    def _prompt_id(self, attempt: Attempt) -> str:
        return f"{self.approval_id}-{attempt.prompts_shown}"

    @property
    def prompt(self) -> PromptView | None:
        with self._lock:
            if not self._attempt or not (prompt := self._attempt.prompt):
                return None
            return PromptView(self._prompt_id(self._attempt), prompt.text, self._attempt.may_skip)

    def skip(self, prompt_id: str, now_s: float) -> None:
        with self._lock:
            if not self._attempt or prompt_id != self._prompt_id(self._attempt):
                raise InputError("That prompt is no longer shown.")
            self._attempt.skip(now_s)

    def end(self, reason: str) -> None:
        with self._lock:
            self._refusal = self._refusal or reason
            if self._attempt:
                self._attempt.fail(reason)

    def interrupt(self, reason: str) -> None:
        """What happens to the video before the first prompt does not matter."""
        with self._lock:
            if self._attempt:
                self._attempt.fail(reason)

    def status(self, view: ParticipantView, now_s: float, *, with_pictures: bool) -> ChallengeStatus:
        if not self._attempt and now_s - self.asked_s > _BEGINS_WITHIN_S:
            self.end(f"The face did not pass as {self.person}'s, so no prompt was shown. {view.reason}")
        if view.claims != self.person:
            self.end(CLAIM_CHANGED if self._attempt else f"They do not claim to be {self.person}.")
        with self._lock:
            if not (attempt := self._attempt):
                return ChallengeStatus(self._refusal, was_prompted=False)
            kept: Sequence[_Measured | Examination] = [*self._ends, *self._turns[-_TURNS_KEPT:]]
            is_over = with_pictures and (attempt.failure or attempt.holds)
            pictures = [Picture(each.crop.head, each.quality.score, each.at_s) for each in kept if is_over]
            holds = attempt.holds and view.verdict is Verdict.VERIFIED
            return ChallengeStatus(attempt.failure, holds, True, [*attempt.skipped], pictures)

    def take_examinations(self) -> list[Examination]:
        """Those for the larger networks to run."""
        due, self._due = self._due, []
        return due

    def is_posing(self, face: Face, detection: Detection, frame: Frame) -> bool:
        """Measures the face for `review`, before the analyser reads it."""
        attempt = self._attempt
        if face is not self._face or not attempt or not (self.is_running or attempt.expects_moves(self._frame_s)):
            return False
        crop, _, quality = crop_head(frame.image, detection)
        measures = measure_face(face_mesh()(crop), detection.points, len(frame.image))
        self._measured = _Measured(crop, quality, measures, frame.at_s)
        with self._lock:
            return attempt.is_posing(measures, self._frame_s)

    def review(self, faces: Sequence[Face], at_s: float, received_s: float) -> None:
        """`faces` are the participant's that are in view. `at_s` is the frame's own time."""
        measured, self._measured, self._frame_s = self._measured, None, received_s
        claiming = next((each for each in faces if each.claim and each.claim.name == self.person), None)
        if self.failure:
            return
        if not self._attempt:
            if claiming and claiming.decision.verdict.passes and claiming.seen_at_s == at_s:
                self._begin(claiming, at_s, received_s)
        elif self._face not in faces:
            self.end(OTHER_FACE if claiming else FACE_LOST)
        elif claiming is not self._face:
            self.end(CLAIM_CHANGED)
        else:
            assert claiming
            self._advance(self._attempt, claiming, measured, at_s, received_s)

    def _begin(self, face: Face, at_s: float, received_s: float) -> None:
        identity, head = face.recent.identity, face.recent.watched_driver
        assert identity is not None and head is not None
        self._face, self._known, self._segment, self._prompted_at_s = face, (identity, head), face.segment, at_s
        face.schedule.hurry(at_s)
        with self._lock:
            self._attempt = None if self._refusal else Attempt(self._random, received_s)

    def _advance(self, attempt: Attempt, face: Face, measured: _Measured | None, at_s: float, now_s: float) -> None:
        if not attempt.has_passed:
            face.schedule.hurry(at_s)  # every frame is read
            if attempt.prompt:
                self._prompted_at_s = at_s
            self._read(attempt, measured, now_s)
        elif face.segment != self._segment:
            self.end(FACE_LOST)
        if face.incident:
            self.end(face.incident.decision.reason)
        if any(each.is_over and not each.result for each in self._turns):
            self.end("A turned frame could not be examined.")
        # The verdict must rest on a picture from after the prompts.
        is_fresh = bool(face.picture and face.picture.at_s > self._prompted_at_s)
        face.is_due |= not is_fresh and not attempt.prompt and not face.examination
        is_verified = is_fresh and face.segment == self._segment and face.decision.verdict is Verdict.VERIFIED
        self._segment, limits = face.segment, self._engine.limits
        ratios = [turn_ratio(each.result, each.quality, limits) if each.result else None for each in self._turns]
        with self._lock:
            attempt.confirm(ratios, now_s, is_verified=is_verified)

    def _read(self, attempt: Attempt, measured: _Measured | None, now_s: float) -> None:
        """The analyser takes a posing face on trust, so each frame is compared here with the face that began."""
        if not measured:
            with self._lock:
                attempt.add(None, now_s)
            return
        (reading,), is_clear = self._engine.read([measured.crop], [True]), not measured.quality.flaw
        frame = ChallengeFrame(measured.measures, is_same_face(*self._known, reading, self._engine.limits), is_clear)
        assert reading.full
        with self._lock:
            attempt.add(frame, now_s)
            self._ends = [*self._ends[:1], measured]
            turn = attempt.turn(measured.measures, now_s)
            if is_clear and turn > self._deepest_turn:
                deepest = Examination(measured.crop, measured.quality, measured.at_s, 0, reading.full)
                self._turns, self._deepest_turn = [*self._turns[: -1 if self._deepest_turn else None], deepest], turn
            elif self._deepest_turn and measured.measures and not turn:
                self._deepest_turn, deepest = 0, self._turns[-1]
                if self._engine.size is Size.SMALL:
                    deepest.finish(deepest.watched)
                else:
                    self._due.append(deepest)
