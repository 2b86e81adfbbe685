"""One person's face over time: its evidence, its present verdict and its incident."""

import math
from collections import deque
from dataclasses import dataclass, replace

from models.arrays import Image
from monitor.core.verdicts import Decision, Verdict
from monitor.decision.calibration import Limits
from monitor.decision.features import Claim, Evidence, Reading, TrackFeatures
from monitor.decision.policy import decide
from monitor.vision.loops import Motion, is_cut
from monitor.vision.observation import Box, FaceObservation
from monitor.vision.quality import Quality
from monitor.vision.schedule import InferenceSchedule

_HALF_LIFE_S, _LASTING_HALF_LIFE_S = 2.0, 30.0
_SUDDEN_RARITY = 100  # how much rarer than the usual limit a score must be to alert on a few seconds of a long call
_ENOUGH_LOOKS = 2
_HOLD_S = 0.35  # a suspicion must outlast this, and a further full pass, before it alerts
_BLINK_S = 1.5  # a verdict outlives its last usable frame by this much
_AFRESH_AFTER_S, _LEAST_REST_S = 3.0, 0.3
_SWITCH_COUNTS_FOR_S = 5.0
_PICTURES_HELD, _BEST_PICTURES = 5, 3
_LOOKING = Decision(Verdict.UNDECIDED, "Still looking at the face.")
NO_FACE = Decision(Verdict.UNDECIDED, "No face is in view.")


@dataclass(frozen=True)
class Picture:
    head: Image
    quality: float
    at_s: float


@dataclass(eq=False)
class Incident:
    """One alert. It follows the gravest verdict that its face has held."""

    decision: Decision
    at_s: float
    pictures: list[Picture]
    """The best of those that the verdict was decided on."""


class Face:
    def __init__(self, track: int) -> None:
        self.track = track
        self.whole = TrackFeatures()
        self.incident: Incident | None = None
        self.predecessor: Incident | None = None
        """The incident of the face that this one replaced on the same head."""
        self.claim: Claim | None = None
        self.former_claim: Claim | None = None
        """The last claim under which it was verified or alerted."""
        self.observation: FaceObservation | None = None
        """The last."""
        self._pictures: deque[Picture] = deque(maxlen=_PICTURES_HELD)
        self.quality: Quality | None = None
        self.motion = Motion.NOT_YET
        self.box: Box | None = None
        self.size_px = self.prominence = 0.0
        self.frames = self.usable_frames = 0
        self.seen_at_s = self._usable_at_s = -math.inf
        self.has_seen_enough = False
        self.switched_at_s = -math.inf
        """When it last took another face's place on the same head."""
        self.start_afresh()

    @property
    def last_claim(self) -> Claim | None:
        return self.claim or self.former_claim

    def best_pictures(self) -> list[Picture]:
        """Of the last few full passes, the best first."""
        return sorted(self._pictures, key=lambda each: -each.quality)[:_BEST_PICTURES]

    def forget_pictures(self) -> None:
        self.observation = None
        self._pictures.clear()

    def start_afresh(self) -> None:
        self._lasting = TrackFeatures(_LASTING_HALF_LIFE_S)
        self._resume()

    def _resume(self) -> None:
        self.recent = TrackFeatures(_HALF_LIFE_S)
        self._looks = 0
        self.full_pass_at_s = -math.inf
        self._decision = _LOOKING
        self._suspect_since_s: float | None = None
        self.schedule = InferenceSchedule()

    def wants_full_pass(self, quality: Quality, sketch: Image, at_s: float, *, eased: bool) -> bool:
        if quality.flaw:
            return self.whole.driver is None  # one look, so that even an undecided face has scores
        is_new = self._looks <= _ENOUGH_LOOKS or at_s - self._usable_at_s > _AFRESH_AFTER_S
        is_due = at_s - self.full_pass_at_s >= self.schedule.full_pass_every_s(at_s, is_new=is_new, eased=eased)
        return is_due or self.is_cut_to(sketch)

    def may_rest(self, at_s: float, *, eased: bool) -> bool:
        """After a flawed picture it is read again soon, so that a blink does not let its verdict lapse."""
        if self._usable_at_s < self.seen_at_s and at_s - self._usable_at_s <= _BLINK_S:
            return False
        unread_s = at_s - self.seen_at_s
        is_look_due = at_s - self.full_pass_at_s >= self.schedule.full_pass_every_s(at_s, is_new=False, eased=eased)
        return unread_s < self.schedule.identity_pass_every_s(at_s, eased=eased) and not (
            is_look_due and unread_s > _LEAST_REST_S
        )

    def is_cut_to(self, sketch: Image) -> bool:
        return self.observation is not None and is_cut(self.observation.sketch, sketch)

    def add(self, observation: FaceObservation, reading: Reading, at_s: float) -> None:
        self.observation, quality = observation, observation.quality
        self.quality, self.seen_at_s = quality, at_s
        self.box, self.size_px = observation.box, observation.tracklet.detection.size_px
        self.frames += 1
        self.prominence += self.size_px**2
        self.whole.add(reading, quality=quality.score, at_s=at_s)
        if quality.flaw:
            return
        if at_s - self._usable_at_s > _AFRESH_AFTER_S:
            self._resume()
        self._usable_at_s = at_s
        self.usable_frames += 1
        for features in (self.recent, self._lasting):
            features.add(reading, quality=quality.score, at_s=at_s)
        if reading.full:
            self._looks, self.full_pass_at_s = self._looks + 1, at_s
            self._pictures.append(Picture(observation.crop.head, quality.score, at_s))

    def judge(self, claim: Claim | None, limits: Limits, at_s: float) -> None:
        """Decides on the recent evidence, and opens or updates the incident."""
        evidence = self.recent.evidence(claim)
        if claim is not self.claim:
            self.claim, self._decision, self._suspect_since_s = claim, _LOOKING, None
        if evidence is None or self._usable_at_s < at_s:
            return
        evidence = replace(evidence, switched=at_s - self.switched_at_s <= _SWITCH_COUNTS_FOR_S)
        decision = decide(evidence, limits)
        if self._looks < _ENOUGH_LOOKS:
            self._decision = replace(self._decision, scores=decision.scores)
            return
        self.has_seen_enough = True
        if self.incident or decision.verdict is Verdict.VERIFIED:
            self.former_claim = claim or self.former_claim
        if decision.verdict.severity > self._decision.verdict.severity and not self.incident:
            self.schedule.hurry(at_s)
        is_known = self.incident and self.incident.decision.verdict.severity > decision.verdict.severity
        if is_known or not decision.verdict.alerts or not self._is_confirmed(decision.verdict, evidence, limits):
            self._decision, self._suspect_since_s = decision, None
            return
        if self._suspect_since_s is None:
            if not self.incident:
                self.schedule.hurry(at_s)
            self._suspect_since_s = at_s
        self._decision = decision
        if self.full_pass_at_s - self._suspect_since_s >= _HOLD_S:
            self.alert(decision, at_s)

    def _is_confirmed(self, suspicion: Verdict, recent: Evidence, limits: Limits) -> bool:
        """The rates hold for one decision, and a long call takes thousands. So a suspicion must last, or be stark."""
        strict = replace(limits, rates=replace(limits.rates, false_alert=limits.rates.false_alert / _SUDDEN_RARITY))
        lasting = self._lasting.evidence(self.claim)
        lasting = lasting and replace(lasting, switched=recent.switched)
        return suspicion in (decide(recent, strict).verdict, lasting and decide(lasting, limits).verdict)

    def alert(self, decision: Decision, at_s: float) -> None:
        # A flickering swap shows a new identity again and again, and is still one incident.
        if (
            not self.incident
            and self.predecessor
            and decision.verdict is self.predecessor.decision.verdict is Verdict.SWAP
        ):
            self.incident = self.predecessor
        self.incident = self.incident or Incident(decision, at_s, self.best_pictures())
        if decision.verdict.severity > self.incident.decision.verdict.severity:
            self.incident.pictures = self.best_pictures() or self.incident.pictures
        if decision.verdict.severity >= self.incident.decision.verdict.severity:
            self.incident.decision = decision

    def decision(self, at_s: float) -> Decision:
        """The present verdict. A face that has alerted keeps that verdict: switching a swap off does not verify it."""
        if self.incident:
            return replace(self.incident.decision, scores=self._decision.scores)
        if at_s - self._usable_at_s > _BLINK_S:
            return replace(self._decision, verdict=Verdict.UNDECIDED, reason=self.obstacle(at_s))
        if self._decision.verdict.alerts:
            return replace(self._decision, verdict=Verdict.UNDECIDED, reason="Checking a suspicion.")
        return self._decision

    def obstacle(self, at_s: float) -> str:
        flaw = self.quality.flaw if self.quality else None
        return f"The face is {flaw}." if flaw and at_s - self.seen_at_s <= _BLINK_S else NO_FACE.reason

    def is_present(self, at_s: float) -> bool:
        return at_s - self.seen_at_s <= _BLINK_S
