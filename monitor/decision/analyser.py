"""Everything known about one video. Live calls and replays both go through it."""

from dataclasses import replace

from monitor.core.frames import Frame
from monitor.core.verdicts import Decision, Verdict
from monitor.decision.calibration import Limits
from monitor.decision.claims import ClaimAssigner
from monitor.decision.face import NO_FACE, Face
from monitor.decision.features import Reading
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.decision.policy import decide
from monitor.decision.reidentification import Reidentifier
from monitor.vision.detection import Detector
from monitor.vision.loops import LoopDetector, Motion
from monitor.vision.observation import FaceObservation
from monitor.vision.quality import crop_head
from monitor.vision.tracking import Tracker, Tracklet

_MOST_ROUTINE_LOOKS, _OVERDUE_S = 6, 2.5  # spreads a gallery's full passes, so that no one frame is slow
UNCLAIMED = Decision(Verdict.UNDECIDED, "No face in view is the claimed person's.")
_CHANGING = Decision(Verdict.UNDECIDED, "The face has just changed.")
_NOT_MOVING = Decision(Verdict.UNDECIDED, "The picture is not moving.")
_LOOPS = {
    Motion.FROZEN: Decision(
        Verdict.LOOP, "The picture is frozen while video keeps arriving, as when a photo is played."
    ),
    Motion.REPEATING: Decision(Verdict.LOOP, "The footage repeats itself, as when a recording is played."),
}


class StreamAnalyser:
    """Call `observe` on a frame, run the networks on its sightings, then call `absorb`."""

    def __init__(self, detector: Detector, limits: Limits, claims: ClaimAssigner | GalleryAssigner) -> None:
        """A `ClaimAssigner` is one participant's camera, and a `GalleryAssigner` a gallery view of many."""
        self.claims, self._limits = claims, limits
        self.at_s = 0.0
        self.eased = False
        """Set while processors are short: steady faces are then read half as often."""
        self._frames = 0
        self._tracker = Tracker(detector, is_gallery=isinstance(claims, GalleryAssigner))
        self._identities = Reidentifier(limits, claims)
        self._watches: dict[Tracklet, LoopDetector] = {}

    @property
    def faces(self) -> list[Face]:
        return self._identities.faces

    @property
    def _holder(self) -> Face | None:
        return self.claims.holder if isinstance(self.claims, ClaimAssigner) else None

    def _resting(self, at_s: float) -> list[Tracklet]:
        """Those that need not be read yet. A camera's faces are read together, since they vie for its claim."""
        bound, visible = self._identities.bound, self._tracker.visible
        resting = [
            each
            for each in visible
            if (face := bound.get(each))
            and face not in self._identities.changing
            and face.claim is self.claims.claim_of(face)
            and face.may_rest(at_s, eased=self.eased)
            and not (each in self._watches and self._watches[each].nears_a_loop and not face.incident)
        ]
        return resting if isinstance(self.claims, GalleryAssigner) or len(resting) == len(visible) else []

    def wants(self, at_s: float) -> bool:
        """Whether a frame at this time would be read at all. One that is not need not even be converted."""
        if not self._tracker.tracklets:
            return self._tracker.wants_search(at_s)
        return len(self._resting(at_s)) < len(self._tracker.tracklets)

    @property
    def is_steady(self) -> bool:
        return all(face.schedule.is_steady(self.at_s) for face in self._identities.bound.values())

    def observe(self, frame: Frame) -> list[FaceObservation]:
        self.at_s = frame.at_s
        self._frames += 1
        observations, identities, routine_looks = [], self._identities, 0
        for tracklet in self._tracker.update(frame, self._resting(frame.at_s)):
            crop, sketch, quality = crop_head(frame.image, tracklet.detection)
            face = identities.bound.get(tracklet)
            wanted = (
                not face
                or face in identities.changing
                or face.wants_full_pass(quality, sketch, frame.at_s, eased=self.eased)
            )
            if face and wanted and face.schedule.is_steady(frame.at_s) and not face.is_cut_to(sketch):
                routine_looks += 1
                wanted = routine_looks <= _MOST_ROUTINE_LOOKS or frame.at_s - face.full_pass_at_s > _OVERDUE_S
            box = tuple((tracklet.detection.box / (frame.image.shape[1::-1] * 2)).round(3).tolist())
            mirrored = bool(face and not wanted and face.frames % 2)
            observations.append(FaceObservation(tracklet, box, crop, sketch, quality, wanted, mirrored))
            if tracklet not in self._watches:
                self._watches[tracklet] = LoopDetector(frame, tracklet.detection)
            elif not quality.flaw:
                self._watches[tracklet].add(frame, tracklet.detection)
        self._watches = {each: self._watches[each] for each in self._tracker.tracklets if each in self._watches}
        identities.keep_only(self._tracker.tracklets)
        return observations

    def absorb(self, observations: list[FaceObservation], readings: list[Reading]) -> None:
        befores = dict(self._identities.bound)
        owners = self._identities.owners(observations, readings, self.at_s)
        for face, observation, reading in zip(owners, observations, readings, strict=True):
            if face:
                face.add(observation, reading, self.at_s)
                face.motion = self._watches[observation.tracklet].motion
                if isinstance(self.claims, GalleryAssigner) and befores.get(observation.tracklet, face) is not face:
                    # The cut to this face would otherwise pass for its own movement.
                    face.motion = Motion.NOT_YET
                    del self._watches[observation.tracklet]
        bound = self._identities.bound
        visible = [bound[each.tracklet] for each in observations if each.tracklet in bound]
        self.claims.update(visible, self._limits, self.at_s)
        for face in filter(None, owners):
            face.judge(self.claims.claim_of(face), self._limits, self.at_s)
            if face.has_seen_enough and self.claims.is_loop(face):
                face.alert(_LOOPS[face.motion], self.at_s)
            face.schedule.note(face.decision(self.at_s).verdict, self.at_s)

    def drop_claim(self, track: int | None = None) -> None:
        """The claim was a mistake, and so are the verdicts that rested on it. A swap or a loop does not."""
        for face in self.faces:
            if track in (None, face.track):
                face.former_claim = None
                if face.incident and face.incident.decision.verdict in (Verdict.IMPOSTOR, Verdict.MORPH):
                    face.incident = None

    def present(self) -> list[tuple[Face, Decision]]:
        """The faces in view with their verdicts, the one that holds the claim first."""
        faces = [face for face in self._identities.bound.values() if face.is_present(self.at_s)]
        faces.sort(key=lambda face: (face is not self._holder, -face.size_px))
        return [(face, self._decision(face, faces)) for face in faces]

    def is_in_view(self, face: Face) -> bool:
        """A face stays present through a blink of the detector, and is not in view meanwhile."""
        return any(self._identities.bound.get(each) is face for each in self._tracker.visible)

    def _decision(self, face: Face, present: list[Face]) -> Decision:
        decision = face.decision(self.at_s)
        # A verdict may outlive a blink, but not while someone else is there instead.
        replaced = (
            isinstance(self.claims, ClaimAssigner)
            and face.seen_at_s < self.at_s
            and any(other.seen_at_s == self.at_s and other.size_px >= face.size_px / 2 for other in present)
        )
        is_changing = replaced or face in self._identities.changing or face.claim is not self.claims.claim_of(face)
        if is_changing and not face.incident:
            return replace(_CHANGING, scores=decision.scores)
        if decision.verdict is Verdict.VERIFIED and face.motion is not Motion.LIVE:
            return replace(_NOT_MOVING, scores=decision.scores)
        return decision

    def decision(self) -> Decision:
        """The video's verdict: the gravest alert in view, or else that of the face which holds the claim."""
        present = self.present()
        decisions = [decision for _, decision in present]
        most_severe = max(decisions, key=lambda decision: decision.verdict.severity, default=NO_FACE)
        if not present or most_severe.verdict.alerts or isinstance(self.claims, GalleryAssigner):
            return most_severe
        return decisions[0] if not self.claims.claim or present[0][0] is self._holder else UNCLAIMED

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
        if (
            decision.verdict is Verdict.IMPOSTOR
            and isinstance(self.claims, GalleryAssigner)
            and self.claims.is_recognised(face)
        ):
            face.claim = face.former_claim = None
            return self._conclusion(face)
        # A still, or a clip too short for a running verdict, is judged on all that there is.
        enough = face.has_seen_enough or 2 * face.usable_frames >= self._frames
        if not enough:
            reason = "The face was in view too briefly." if face.usable_frames else face.obstacle(face.seen_at_s)
            return replace(decision, verdict=Verdict.UNDECIDED, reason=reason)
        if decision.verdict.alerts:
            face.alert(decision, face.seen_at_s)
        elif decision.verdict is Verdict.VERIFIED and face.motion in (Motion.PAUSED, Motion.FROZEN):
            decision = replace(_NOT_MOVING, scores=decision.scores)
        return replace(face.incident.decision, scores=decision.scores) if face.incident else decision
