"""The one place where verdicts are made: a pure step from a participant's state and an observation to the next."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from monitor.core.verdicts import Checked, Decision, Scores, Verdict
from monitor.decision.calibration import Limits
from monitor.decision.checks import Ratios, ratios_of
from monitor.decision.features import Picture
from monitor.decision.observations import (
    ClaimDropped,
    Ended,
    IncidentKey,
    Interrupted,
    Observation,
    Reviewed,
    Seen,
    SeenFace,
)
from monitor.decision.sequential import Tests, allowed_rate
from monitor.vision.liveness import Liveness
from monitor.vision.loops import Motion

REMEMBERED_FACES = 256
_EXAMINATION_LASTS_S = 40.0
_LONGEST_LAPSE_S, _LONGEST_STEP_S = 6.0, 1.1
_SWITCH_RARITY = 0.1  # assumed: in at most this share of genuine calls does a hand or a mask change the face alone

_Alarm: TypeAlias = tuple[Decision, tuple[Picture, ...]]

NO_FACE = Decision(Verdict.UNDECIDED, "No face is in view.")
_UNCLAIMED = Decision(Verdict.UNDECIDED, "No face in view is the claimed person's.")
_ALERTS = {
    Verdict.SWAP: "The picture shows signs of a face swap.",
    Verdict.IMPOSTOR: "The face does not match the claimed person's reference.",
    Verdict.MORPH: "The reference photo looks blended from two people.",
}
_SWITCHED = "The face changed while the head stayed the same, and it shows signs of a face swap."
_LOOPS = {
    Motion.FROZEN: "The picture is frozen while video keeps arriving, as when a photo is played.",
    Motion.REPEATING: "The footage repeats itself, as when a recording is played.",
}
_PICTURE = "The face moves only as a picture does, as when a photo is held up or animated."
_CAMERA_OFF = "The camera is off, and a profile picture shows in its place."
_SCENERY = "The face has not been seen to blink or speak, and may be on a slide or a poster."
_NOT_LIVE = "The face matches the claim, but has not been seen to blink or speak."
_DOUBTS = {
    Verdict.SWAP: "A face swap cannot be ruled out.",
    Verdict.IMPOSTOR: "The face resembles the reference, but not closely enough.",
    Verdict.MORPH: "The reference may be blended from two people.",
}


@dataclass(frozen=True)
class Incident:
    """One alert. It follows the most severe verdict that its faces have had."""

    key: IncidentKey
    tracks: frozenset[int]
    first_track: int
    decision: Decision
    pictures: tuple[Picture, ...]
    """Those that caused it."""

    @property
    def at_s(self) -> float:
        return self.key[1]

    def covers(self, face: SeenFace, verdict: Verdict) -> bool:
        """A flickering swap shows one face after another on one head, and is still one incident."""
        is_flicker = face.first_track == self.first_track and verdict is self.decision.verdict is Verdict.SWAP
        return face.track in self.tracks or is_flicker


@dataclass(frozen=True)
class FaceState:
    seen: SeenFace
    known_since_s: float
    tests: Tests = field(default_factory=Tests)
    usual: Ratios | None = None
    """The mean when it last passed."""
    examined_at_s: float = -math.inf
    scores: Scores = field(default_factory=Scores)
    checks: tuple[Checked, ...] = ()
    decision: Decision = NO_FACE
    """The last while it was in view."""

    @property
    def is_earning_a_pass(self) -> bool:
        """Its examinations speak for it, and there are not yet enough of them."""
        tests = self.tests
        return self.seen.is_main and not (self.seen.obstacle or tests.passes or tests.is_wavering) and tests.trust > 0


@dataclass(frozen=True)
class Coverage:
    """Whether the whole of a recording supports its last verdict."""

    lapse_s: float = 0
    """For how long the participant has been undecided, without evidence that speaks for them."""
    doubted: frozenset[tuple[int, int]] = frozenset()
    """The faces, with their segments, that were examined and have not passed since."""
    gap: str | None = None


@dataclass(frozen=True)
class State:
    may_be_absent: bool = False
    """As a face of a gallery view may."""
    at_s: float = 0
    faces: Mapping[int, FaceState] = field(default_factory=dict)
    in_view: tuple[int, ...] = ()
    incidents: tuple[Incident, ...] = ()
    review: Reviewed = field(default_factory=Reviewed)
    coverage: Coverage = Coverage()
    decision: Decision = NO_FACE

    @property
    def open_incidents(self) -> list[Incident]:
        """One that was cleared opens again if it grows more severe."""
        cleared = self.review.cleared
        return [
            each
            for each in self.incidents
            if each.decision.verdict.severity > cleared.get(each.key, Verdict.UNDECIDED).severity
        ]

    def incident_of(self, track: int) -> Incident | None:
        return next((each for each in self.open_incidents if track in each.tracks), None)


def step(state: State, observation: Observation, limits: Limits) -> State:
    match observation:
        case Seen():
            return _cover(_decide(_see(state, observation, limits)), state)
        case Interrupted(reason):
            return _decide(state, reason)
        case Reviewed():
            return _decide(replace(state, review=observation))
        case ClaimDropped():
            kept = (each for each in state.incidents if each.decision.verdict in (Verdict.SWAP, Verdict.LOOP))
            faces = {track: replace(each, tests=Tests()) for track, each in state.faces.items()}
            return _decide(replace(state, incidents=tuple(kept), faces=faces))
        case Ended():
            faces = {track: replace(each, tests=each.tests.at_end()) for track, each in state.faces.items()}
            return _conclude(_decide(replace(state, faces=faces)), observation)


def _see(state: State, frame: Seen, limits: Limits) -> State:
    faces, incidents = dict(state.faces), state.incidents
    for seen in frame.faces:
        faces[seen.track] = face = _examine(faces.pop(seen.track, None), seen, frame, limits)
        if alarm := _alarm(face, limits):
            incidents = _raise(incidents, seen, *alarm, frame.at_s)
    return replace(
        state,
        at_s=frame.at_s,
        faces=dict(list(faces.items())[-REMEMBERED_FACES:]),
        in_view=tuple(each.track for each in frame.faces),
        incidents=incidents,
    )


def _examine(face: FaceState | None, seen: SeenFace, frame: Seen, limits: Limits) -> FaceState:
    if face is None or face.seen.claim is not seen.claim:
        face = FaceState(seen, frame.at_s)
    tests = face.tests if face.seen.segment == seen.segment else Tests()
    face = replace(face, seen=seen, tests=tests.after_change() if seen.has_changed else tests)
    if seen.is_camera_off:
        return FaceState(seen, frame.at_s)
    if seen.evidence is None:
        return face
    ratios = ratios_of(seen.evidence, limits)
    if seen.picture is None:  # a face that is too poor to judge only gets its scores
        return replace(face, scores=ratios.scores)
    face = face if face.examined_at_s > -math.inf else replace(face, known_since_s=frame.at_s)
    allowed = allowed_rate(limits, frame.at_s - face.known_since_s, face.usual)
    allowed /= _SWITCH_RARITY if seen.is_switched and ratios.likeliest is Verdict.SWAP else 1
    tests = face.tests.add(ratios, seen.picture, allowed, limits, is_still=frame.is_still)
    assert tests.mean
    checks = tests.mean.checked(limits.genuine(has_claim=ratios.has_claim), allowed)
    return replace(
        face,
        tests=tests,
        usual=tests.mean if tests.passes else face.usual,
        examined_at_s=frame.at_s,
        scores=tests.mean.scores,
        checks=checks,
    )


def _alarm(face: FaceState, limits: Limits) -> _Alarm | None:
    seen, alarms = face.seen, list[_Alarm]()
    if seen.is_loop and seen.picture and not seen.is_camera_off:
        alarms.append((Decision(Verdict.LOOP, _LOOPS.get(seen.motion, _PICTURE), face.scores), (seen.picture,)))
    if (suspicion := face.tests.alarm) and not seen.may_be_scenery:
        mean, verdict = suspicion.mean, suspicion.mean.likeliest
        reason = _SWITCHED if seen.is_switched and verdict is Verdict.SWAP else _ALERTS[verdict]
        checks = mean.checked(limits.genuine(has_claim=mean.has_claim), suspicion.allowed_rate)
        if not (seen.is_recognised and verdict is Verdict.IMPOSTOR):
            alarms.append((Decision(verdict, reason, mean.scores, checks), suspicion.pictures))
    return max(alarms, key=lambda each: each[0].verdict.severity, default=None)


def _raise(
    incidents: tuple[Incident, ...], face: SeenFace, decision: Decision, pictures: tuple[Picture, ...], at_s: float
) -> tuple[Incident, ...]:
    known = next((each for each in incidents if each.covers(face, decision.verdict)), None)
    if known is None:
        return *incidents, Incident((face.track, at_s), frozenset([face.track]), face.first_track, decision, pictures)
    rise, updated = decision.verdict.severity - known.decision.verdict.severity, known
    if rise >= 0:
        updated = replace(known, decision=decision, pictures=pictures if rise else known.pictures)
    return tuple(replace(updated, tracks=known.tracks | {face.track}) if each is known else each for each in incidents)


def _doubt(tests: Tests) -> str:
    if tests.suspicion:
        return "Checking a suspicion."
    return _DOUBTS[tests.mean.likeliest] if tests.mean and tests.is_wavering else "Still looking at the face."


def _judge(face: FaceState, state: State, interruption: str | None) -> Decision:
    """An alert stands until it is cleared: switching a swap off does not verify its face."""
    seen, tests = face.seen, face.tests
    if incident := state.incident_of(seen.track):
        return replace(incident.decision, scores=face.scores)
    verdict = Verdict.UNDECIDED
    if obstacle := interruption or (_CAMERA_OFF if seen.is_camera_off else seen.obstacle):
        reason = obstacle
    elif not tests.passes:
        reason = _SCENERY if seen.may_be_scenery and tests.alarm else _doubt(tests)
    elif state.at_s - face.examined_at_s > _EXAMINATION_LASTS_S:
        reason = "The service is overloaded, and the face has not been examined for too long."
    elif seen.is_main and (state.open_incidents or state.review.has_other_alert):
        reason = "The participant has an alert that no analyst has cleared."
    elif seen.claim is None:
        verdict, reason = Verdict.CLEAR, "The face claims nobody and shows no sign of a swap."
    elif seen.motion not in (Motion.NOT_YET, Motion.MOVING):
        reason = "The picture is not moving."
    elif seen.liveness is Liveness.LIVE:
        verdict, reason = Verdict.VERIFIED, "The face is live and matches the claim, with no sign of a swap or a morph."
    else:
        verdict, reason = Verdict.MATCHED, _NOT_LIVE
    return Decision(verdict, reason, face.scores, face.checks)


def _decide(state: State, interruption: str | None = None) -> State:
    """The participant's verdict is the most severe alert in view, or else the main face's."""
    judged = {
        track: replace(state.faces[track], decision=_judge(state.faces[track], state, interruption))
        for track in state.in_view
    }
    counting = [each.decision for each in judged.values() if each.seen.is_main or each.decision.verdict.alerts]
    otherwise = Decision(Verdict.UNDECIDED, interruption) if interruption else _UNCLAIMED if judged else NO_FACE
    decision = max(counting, key=lambda each: each.verdict.severity, default=otherwise)
    return replace(state, faces={**state.faces, **judged}, decision=decision)


def _cover(state: State, before: State) -> State:
    coverage = before.coverage
    is_absent, step_s = not before.in_view and state.may_be_absent, state.at_s - before.at_s
    is_earning = step_s <= _LONGEST_STEP_S and any(before.faces[track].is_earning_a_pass for track in before.in_view)
    lapse_s = coverage.lapse_s + (0 if is_absent or is_earning else step_s)
    cause = before.decision.reason if before.decision.verdict is Verdict.UNDECIDED else "The video stops for a time."
    gap = coverage.gap or (cause if lapse_s > _LONGEST_LAPSE_S else None)
    doubted = coverage.doubted
    for face in (state.faces[track] for track in state.in_view):
        own = {(face.seen.track, face.seen.segment)}
        if face.seen.is_main:
            is_doubted = face.tests.is_wavering and not face.seen.may_be_scenery
            doubted = doubted - own if face.tests.passes else doubted | own if is_doubted else doubted
    lapse_s = lapse_s if state.decision.verdict is Verdict.UNDECIDED else 0
    return replace(state, coverage=Coverage(lapse_s, doubted, gap))


def _conclude(state: State, end: Ended) -> State:
    """A recording has its most severe alert. Without one, it passes only if the whole of it supports that."""
    coverage, examined = state.coverage, [each for each in state.faces.values() if each.seen.is_main]
    last = state.decision if state.in_view or not examined else examined[-1].decision
    if not state.may_be_absent:
        coverage = _cover(replace(state, at_s=end.at_s), state).coverage
        coverage = coverage if state.in_view else replace(coverage, gap=NO_FACE.reason)
    gap = coverage.gap or ("A face was in doubt." if coverage.doubted else None)
    gap = gap if end.is_whole else "The file could not be read whole."

    def concluded(decision: Decision, track: int | None = None) -> Decision:
        incidents = [each.decision for each in state.incidents if track is None or track in each.tracks]
        if incidents:
            return replace(max(incidents, key=lambda each: each.verdict.severity), scores=decision.scores)
        if gap and decision.verdict is not Verdict.UNDECIDED:
            return replace(decision, verdict=Verdict.UNDECIDED, reason=f"Part of the recording is unconfirmed. {gap}")
        return decision

    faces = {track: replace(each, decision=concluded(each.decision, track)) for track, each in state.faces.items()}
    return replace(state, faces=faces, decision=concluded(last))
