"""Everything known about one participant's video. Live calls and replays both go through it."""

import itertools
from dataclasses import dataclass, replace

from models.arrays import Floats, Image
from monitor.analysis.calibration import Limits
from monitor.analysis.detection import Detector
from monitor.analysis.evidence import Claim, Reading, head_of
from monitor.analysis.face import NO_FACE, Face
from monitor.analysis.motion import Motion, MotionWatch
from monitor.analysis.quality import Quality, cut_head
from monitor.analysis.sampling import Frame
from monitor.analysis.seat import Seat
from monitor.analysis.tracking import Tracker, Tracklet
from monitor.analysis.verdicts import Decision, Verdict, decide

_REMEMBERED_FACES = 256
_CHANGE_RATE = 0.05  # a frame is someone else when fewer of a person's own photos are this unlike each other
_RETURN_RATE = 1e-4  # a face is one seen earlier when fewer strangers are this alike
_JOLT_RATE = 0.4
_SAME_HEAD_RATE, _OTHER_HEAD_RATE = 1e-3, 0.02  # the share of strangers whose heads are as alike
_CHANGING = Decision(Verdict.UNDECIDED, "The face has just changed.")
_NOT_MOVING = Decision(Verdict.UNDECIDED, "The picture is not moving.")
_LOOPS = {
    Motion.FROZEN: Decision(
        Verdict.LOOP, "The picture is frozen while video keeps arriving, as when a photo is played."
    ),
    Motion.REPEATING: Decision(Verdict.LOOP, "The footage repeats itself, as when a recording is played."),
}


@dataclass(frozen=True)
class Sighting:
    """A face in one frame, ready for the networks."""

    tracklet: Tracklet
    head: Image
    quality: Quality
    wants_close_look: bool
    mirrored: bool
    """Between close looks every other frame is read in a mirror, so that the average holds both views at no cost."""


class StreamAnalyser:
    """Call `observe` on a frame, run the networks on its sightings, then call `absorb`."""

    def __init__(self, detector: Detector, limits: Limits, claim: Claim | None) -> None:
        self.claim, self._limits = claim, limits
        self.faces: list[Face] = []
        self.at_s = 0.0
        self._frames = 0
        self._tracker, self._seat = Tracker(detector), Seat()
        self._bound: dict[Tracklet, Face] = {}
        self._watches: dict[Tracklet, MotionWatch] = {}
        self._changing: set[Face] = set()
        self._tracks = itertools.count(1)

    def observe(self, frame: Frame) -> list[Sighting]:
        self.at_s = frame.at_s
        self._frames += 1
        sightings = []
        for tracklet in self._tracker.update(frame):
            head, quality = cut_head(frame.image, tracklet.detection)
            face = self._bound.get(tracklet)
            wanted = face is None or face in self._changing or face.wants_close_look(quality, frame.at_s)
            sightings.append(Sighting(tracklet, head, quality, wanted, mirrored=not wanted and self._frames % 2 == 0))
            if tracklet not in self._watches:
                self._watches[tracklet] = MotionWatch(frame, tracklet.detection)
            elif not quality.flaw:
                self._watches[tracklet].add(frame, tracklet.detection)
        self._watches = {tracklet: watch for tracklet, watch in self._watches.items() if self._tracker.holds(tracklet)}
        self._bound = {tracklet: face for tracklet, face in self._bound.items() if self._tracker.holds(tracklet)}
        for face in set(self.faces).difference(self._bound.values()):
            face.forget_pictures()  # hundreds of departed faces may be remembered
        return sightings

    def absorb(self, sightings: list[Sighting], readings: list[Reading]) -> None:
        in_view = {self._bound[each.tracklet] for each in sightings if each.tracklet in self._bound}
        updated = []
        for sighting, reading in zip(sightings, readings, strict=True):
            if face := self._owner(sighting, reading, in_view):
                face.add(reading, sighting.head, sighting.quality, sighting.tracklet.detection, self.at_s)
                face.motion = self._watches[sighting.tracklet].motion
                updated.append(face)
        self._seat.update([self._bound[each.tracklet] for each in sightings], self._matches_claim, self.at_s)
        for face in updated:
            face.judge(self._claim_of(face), self._limits, self.at_s)
            # A portrait on the wall is frozen too, so only the main face can be a loop.
            if face is self._seat.holder and face.has_seen_enough and face.motion in _LOOPS:
                face.alert(_LOOPS[face.motion], self.at_s)

    def _owner(self, sighting: Sighting, reading: Reading, in_view: set[Face]) -> Face | None:
        """The face that a sighting belongs to, or None for one odd frame, which may be a blink or a new person."""
        before = self._bound.get(sighting.tracklet)
        if before:
            known = before.recent.identity
            if sighting.quality.flaw or known is None:
                return before
            rate = self._limits.identity.own_photo_rate(float(known @ reading.identity))
            if rate < _JOLT_RATE:
                before.hurry(self.at_s)
            if rate >= _CHANGE_RATE and self._head_rate(before, reading, 0) <= _OTHER_HEAD_RATE:
                self._changing.discard(before)
                return before
            if before not in self._changing:
                self._changing.add(before)
                return None
            self._changing.discard(before)
            if rate >= _CHANGE_RATE:  # the same face on another head: a cut, or someone else wearing it
                before.start_afresh()
                return before
            in_view.discard(before)
        face = self._returning(reading.identity, in_view) or self._new_face()
        if before and face is not before and self._head_rate(before, reading, 1) <= _SAME_HEAD_RATE:
            face.switched_at_s = self.at_s
        face.start_afresh()
        in_view.add(face)
        self._bound = {tracklet: other for tracklet, other in self._bound.items() if other is not face}
        self._bound[sighting.tracklet] = face
        if before:
            face.predecessor = before.incident or before.predecessor
            if self._seat.holder is before:
                self._seat.holder = face
        return face

    def _head_rate(self, face: Face, reading: Reading, unknown: float) -> float:
        known = face.recent.driver
        if known is None or reading.close_look is None:
            return unknown
        return self._limits.forgery.heads.rate(float(head_of(known) @ head_of(reading.close_look.driver)), 1)

    def _returning(self, identity: Floats, in_view: set[Face]) -> Face | None:
        cosines = {
            face: float(known @ identity)
            for face in self.faces
            if face not in in_view and (known := face.whole.identity) is not None
        }
        best = max(cosines, key=cosines.__getitem__, default=None)
        return best if best and self._limits.identity.strangers.rate(cosines[best], 1) <= _RETURN_RATE else None

    def _new_face(self) -> Face:
        if len(self.faces) >= _REMEMBERED_FACES:
            absent = [face for face in self.faces if face not in self._bound.values() and face is not self._seat.holder]
            self.faces.remove(min(absent, key=lambda face: (face.incident is not None, face.prominence)))
        self.faces.append(Face(next(self._tracks)))
        return self.faces[-1]

    def drop_claim(self) -> None:
        """The claim was a mistake, and so are the verdicts that rested on it. A swap or a loop does not."""
        for face in self.faces:
            face.former_claim = None
            if face.incident and face.incident.decision.verdict in (Verdict.IMPOSTOR, Verdict.MORPH):
                face.incident = None

    def _claim_of(self, face: Face) -> Claim | None:
        return self.claim if face is self._seat.holder else None

    def _matches_claim(self, face: Face) -> bool:
        evidence = face.recent.evidence(self.claim)
        if not evidence or not evidence.comparisons:
            return False
        return self._limits.face_passes(evidence.average("identity"), 1)

    def present(self) -> list[tuple[Face, Decision]]:
        """The faces in view with their verdicts, the one that holds the claim first."""
        faces = [face for face in self._bound.values() if face.is_present(self.at_s)]
        faces.sort(key=lambda face: (face is not self._seat.holder, -face.size_px))
        return [(face, self._decision(face)) for face in faces]

    def _decision(self, face: Face) -> Decision:
        decision = face.decision(self.at_s)
        # A verdict may outlive a blink, but not while someone else is there instead.
        replaced = face.seen_at_s < self.at_s and any(
            other.seen_at_s == self.at_s and other.size_px >= face.size_px / 2 for other in self._bound.values()
        )
        if not face.incident and (replaced or face in self._changing or face.claim is not self._claim_of(face)):
            return replace(_CHANGING, scores=decision.scores)
        if decision.verdict is Verdict.VERIFIED and face.motion is not Motion.LIVE:
            return replace(_NOT_MOVING, scores=decision.scores)
        return decision

    def decision(self) -> Decision:
        """The participant's verdict: the gravest alert in view, or else that of the face which holds the claim."""
        present = self.present()
        if alerted := [decision for _, decision in present if decision.verdict.alerts]:
            return max(alerted, key=lambda decision: decision.verdict.gravity)
        return present[0][1] if present and (not self.claim or present[0][0] is self._seat.holder) else NO_FACE

    def conclude(self) -> list[tuple[Face, Decision]]:
        """At a recording's end: each face's verdict over its whole track, the most prominent first."""
        faces = sorted(self.faces, key=lambda face: -face.prominence)
        # Beside a real face, one that showed for a single frame of a video is the detector's mistake.
        kept = faces[:1] + [face for face in faces[1:] if face.frames > 1 or self._frames == 1]
        return [(face, self._conclusion(face)) for face in kept]

    def _conclusion(self, face: Face) -> Decision:
        evidence = face.whole.evidence(face.last_claim)
        if evidence is None:
            return Decision(Verdict.UNDECIDED, "The face was in view too briefly.")
        decision = decide(evidence, self._limits)
        # A still, or a clip too short for a running verdict, is judged on all that there is.
        enough = face.has_seen_enough or 2 * face.usable_frames >= self._frames
        if not enough:
            reason = "The face was in view too briefly." if face.usable_frames else face.obstacle(face.seen_at_s)
            return replace(decision, verdict=Verdict.UNDECIDED, reason=reason)
        if decision.verdict.alerts:
            face.alert(decision, face.seen_at_s)
        elif decision.verdict is Verdict.VERIFIED and face.motion is Motion.PAUSED:
            decision = replace(_NOT_MOVING, scores=decision.scores)
        return replace(face.incident.decision, scores=decision.scores) if face.incident else decision
