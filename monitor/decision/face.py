"""One face on one head over time: its rolling features, and when the networks should read it again."""

import math
from dataclasses import dataclass

from models.alignment import Crop
from models.arrays import Image
from monitor.core.verdicts import Decision, Verdict
from monitor.decision.calibration import WatchCalibration
from monitor.decision.features import Claim, Evidence, FullReading, Picture, Reading, TrackFeatures
from monitor.decision.policy import NO_FACE, FaceState, Incident
from monitor.vision.liveness import Liveness, LivenessDetector
from monitor.vision.loops import Motion, is_cut
from monitor.vision.observation import Box, FaceObservation
from monitor.vision.quality import Quality
from monitor.vision.schedule import InferenceSchedule

_HALF_LIFE_S = 2.0
_FIRST_PASSES = 12
_BLINK_S = 1.5  # a verdict outlives its last usable frame by this much
_AFRESH_AFTER_S, _LEAST_REST_S = 3.0, 0.3
_EXAMINE_EVERY_S = 15.0


@dataclass(eq=False)
class Examination:
    """A face on its way through the networks that decide. Any thread may run them, and then calls `finish`."""

    crop: Crop
    quality: Quality
    at_s: float
    segment: int
    watched: FullReading
    result: FullReading | None = None
    is_over: bool = False

    def finish(self, result: FullReading | None) -> None:
        """None if the networks failed, or it is no longer wanted."""
        self.result, self.is_over = result, True


class Face:
    def __init__(self, track: int) -> None:
        self.track = self.first_track = track
        self.whole = TrackFeatures()
        self.state: FaceState | None = None
        self.incident: Incident | None = None
        """These two are copies of what the policy holds. An incident that was cleared is left out."""
        self.last_claim: Claim | None = None
        """The last under which it passed or alerted, or else the present one."""
        self.observation: FaceObservation | None = None
        self.evidence: Evidence | None = None
        self.picture: Picture | None = None
        """These three are the last."""
        self.examination: Examination | None = None
        self.quality: Quality | None = None
        self.motion, self.life = Motion.NOT_YET, LivenessDetector()
        self.box: Box | None = None
        self.size_px = self.prominence = 0.0
        self.frames = self.segment = 0
        self.seen_at_s = self._usable_at_s = self._profile_picture_at_s = -math.inf
        self.switched_at_s = -math.inf
        """When it last took another face's place on the same head."""
        self.has_changed = False
        """Set until the policy has been told."""
        self.start_segment()

    def start_segment(self) -> None:
        self.recent, self.schedule = TrackFeatures(_HALF_LIFE_S), InferenceSchedule()
        self.segment += 1
        self.life.restart()
        self._full_passes, self.full_pass_at_s = 0, -math.inf
        self._examined: Examination | None = None
        self.is_due = True
        """For an examination, at the next full pass."""

    @property
    def claim(self) -> Claim | None:
        return self.state.seen.claim if self.state else None

    @property
    def decision(self) -> Decision:
        return self.state.decision if self.state else NO_FACE

    @property
    def liveness(self) -> Liveness:
        return self.life.liveness(self.seen_at_s)

    @property
    def is_camera_off(self) -> bool:
        return self.seen_at_s - self._profile_picture_at_s <= _BLINK_S and self.liveness is not Liveness.LIVE

    @property
    def is_picture(self) -> bool:
        return self.motion is Motion.FROZEN or self.liveness is Liveness.PICTURE

    @property
    def is_motionless(self) -> bool:
        """As a face on a slide is. One that was live, or took another's place on a head, is a person."""
        return self.motion is not Motion.MOVING and not self.life.was_live and self.first_track == self.track

    def awaits_blink(self, at_s: float) -> bool:
        """Whether a sign of life could change its verdict, and could show at all."""
        is_still = self.motion in (Motion.PAUSED, Motion.FROZEN) or self.is_camera_off
        return self.life.is_urgent(at_s) and not (is_still or self.incident or self.obstacle(at_s))

    def forget_pictures(self) -> None:
        self.life.restart()
        if self.examination:
            self.examination.finish(None)
        self.observation = self.picture = self.examination = self._examined = None

    def wants_full_pass(self, quality: Quality, sketch: Image, at_s: float, *, eased: bool) -> bool:
        if quality.flaw:
            return self.whole.morph is None  # one, so that even an undecided face has scores
        is_new = self._full_passes < _FIRST_PASSES and self.decision.verdict is Verdict.UNDECIDED
        every_s = self.schedule.full_pass_every_s(at_s, is_new=is_new or self._is_back(at_s), eased=eased)
        return at_s - self.full_pass_at_s >= every_s or self.is_cut_to(sketch)

    def _is_back(self, at_s: float) -> bool:
        return at_s - self._usable_at_s > _AFRESH_AFTER_S

    def may_rest(self, at_s: float, *, eased: bool) -> bool:
        """After a flawed picture it is read again soon, so that a blink does not let its verdict lapse."""
        if self._usable_at_s < self.seen_at_s and at_s - self._usable_at_s <= _BLINK_S:
            return False
        unread_s, schedule = at_s - self.seen_at_s, self.schedule
        is_full_pass_due = at_s - self.full_pass_at_s >= schedule.full_pass_every_s(at_s, is_new=False, eased=eased)
        is_resting = unread_s < schedule.identity_pass_every_s(at_s, eased=eased)
        return is_resting and not (is_full_pass_due and unread_s > _LEAST_REST_S)

    def is_cut_to(self, sketch: Image) -> bool:
        return self.observation is not None and is_cut(self.observation.sketch, sketch)

    def add(self, observation: FaceObservation, reading: Reading, at_s: float, watch: WatchCalibration) -> None:
        quality, is_cut_to = observation.quality, self.is_cut_to(observation.sketch)
        self.is_due |= is_cut_to
        if observation.is_profile_picture:
            self._profile_picture_at_s = at_s
        if at_s - self._usable_at_s > _BLINK_S or (is_cut_to and observation.is_profile_picture):
            self.life.restart()
        elif is_cut_to:
            self.life.interrupt(at_s)
        self.observation, self.quality, self.seen_at_s = observation, quality, at_s
        self.box, self.size_px = observation.box, observation.tracklet.detection.size_px
        self.frames += 1
        self.prominence += self.size_px**2
        self.whole.add(reading, quality=quality.score, at_s=at_s)
        if quality.flaw:
            return
        if self._is_back(at_s):
            self.start_segment()
        self._usable_at_s, usual_swap_logit = at_s, self.recent.watched_swap_logit
        self.recent.add(reading, quality=quality.score, at_s=at_s)
        if now := reading.full:
            self._full_passes, self.full_pass_at_s = self._full_passes + 1, at_s
            before = self._examined.watched if self._examined else now
            rise, fall = now.swap_logit - before.swap_logit, 1 - float(now.driver @ before.driver)
            if rise > watch.swap_rise or fall > watch.driver_fall:
                self.is_due, self.has_changed = True, bool(self.state and self.state.tests.passes)
            # The frame that was examined last may have scored unusually high, and would then hide a rise.
            self.is_due |= now.swap_logit - usual_swap_logit > watch.swap_rise
        self.life.add(observation.crop, at_s)

    def wants_examination(self, at_s: float) -> bool:
        """Before it first passes, after any change, while it is in doubt, and every so often."""
        if self.examination and at_s - self.examination.at_s < _EXAMINE_EVERY_S:
            return False
        if self.is_due or not self.state or not self._examined or at_s - self._examined.at_s >= _EXAMINE_EVERY_S:
            return True
        tests = self.state.tests
        is_in_doubt = not self.incident and (tests.is_wavering or not tests.passes)
        return is_in_doubt and (tests.passes or not self.schedule.is_settled(at_s))

    def begin_examination(self, watched: FullReading, at_s: float) -> Examination:
        assert self.observation and self.quality
        if self.examination:  # it was lost, or has waited too long
            self.examination.finish(None)
        self.examination = Examination(self.observation.crop, self.quality, at_s, self.segment, watched)
        self._examined, self.is_due = (self._examined, True) if self.quality.flaw else (self.examination, False)
        return self.examination

    def end_examination(self, claim: Claim | None) -> Evidence | None:
        """What one that is over has found, if that still speaks for the face."""
        if not (done := self.examination) or not done.is_over:
            return None
        self.examination, quality = None, done.quality
        if done.result is None or done.segment != self.segment:
            self.is_due = True
            return None
        self.whole.add_examination(done.result, quality=quality.score, at_s=done.at_s)
        if quality.flaw:
            self.picture, self.evidence = None, self.whole.evidence(done.result, quality.cropped, claim)
        else:
            self.recent.add_examination(done.result, quality=quality.score, at_s=done.at_s)
            self.picture = Picture(done.crop.head, quality.score, done.at_s)
            self.evidence = self.recent.evidence(done.result, quality.cropped, claim)
        return self.evidence

    def note(self, state: FaceState, incident: Incident | None, at_s: float) -> None:
        """What the policy has made of it."""
        before = self.state.tests if self.state else state.tests
        is_worse = before.passes > state.tests.passes or bool(state.tests.suspicion and not before.suspicion)
        is_switched_on = bool(self.state and self.state.seen.is_camera_off and not state.seen.is_camera_off)
        if (is_worse or is_switched_on) and not incident:
            self.schedule.hurry(at_s)
        self.is_due |= state.seen.claim is not self.claim or is_switched_on
        was_judged = self.incident or (self.state and self.state.tests.passes)
        self.last_claim = state.seen.claim or (self.last_claim if was_judged or not self.claim else None)
        self.state, self.incident, self.has_changed = state, incident, False
        self.schedule.note(state.decision.verdict, at_s)

    def obstacle(self, at_s: float) -> str | None:
        if at_s - self._usable_at_s <= _BLINK_S:
            return None
        return f"The face is {self.quality.flaw}." if self.quality and self.quality.flaw else NO_FACE.reason

    def is_present(self, at_s: float) -> bool:
        return at_s - self.seen_at_s <= _BLINK_S
