"""Everything known about one video. It tells the policy what it sees. Live calls and replays both go through it."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from models.alignment import Crop
from monitor.core.frames import Frame
from monitor.core.verdicts import Decision
from monitor.decision.calibration import Limits
from monitor.decision.claims import ClaimAssigner
from monitor.decision.face import Examination, Face
from monitor.decision.features import FullReading, Reading
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.decision.observations import ClaimDropped, Ended, Observation, Reviewed, Seen, SeenFace
from monitor.decision.policy import NO_FACE, Incident, State, step
from monitor.decision.reidentification import Reidentifier
from monitor.vision.camera_off import is_profile_picture
from monitor.vision.detection import Detection, Detector
from monitor.vision.liveness import Liveness
from monitor.vision.loops import LoopDetector, Motion
from monitor.vision.observation import FaceObservation
from monitor.vision.quality import Flaw, crop_head
from monitor.vision.tracking import Tracker, Tracklet

_MOST_ROUTINE_PASSES, _OVERDUE_S = 6, 2.5  # spreads a gallery's full passes, so that no one frame is slow
_SWITCH_COUNTS_FOR_S = 5.0
_CHANGING = "The face has just changed."
CAMERA = 0
"""The participant whom all of a camera's faces belong to. In a gallery, each head is one, by its first track."""


class StreamAnalyser:
    """Call `observe` on a frame, run the networks on what it returns, then call `absorb`."""

    def __init__(
        self,
        detector: Detector,
        limits: Limits,
        claims: ClaimAssigner | GalleryAssigner,
        *,
        has_larger: bool = False,
        tracks: Iterator[int] | None = None,
        is_covered: Callable[[Crop], bool] = lambda _: False,
    ) -> None:
        """With `has_larger`, larger networks examine the faces. Without, every full pass is an examination.

        `tracks` numbers the faces. The video streams of one file share it.
        """
        self.claims, self._limits, self._has_larger = claims, limits, has_larger
        self._is_covered = is_covered
        self.is_gallery = isinstance(claims, GalleryAssigner)
        self.at_s = 0.0
        self.eased = False
        """Set while processors are short: steady faces are then read half as often."""
        self.is_posing: Callable[[Face, Detection, Frame], bool] = lambda *_: False
        """Whether a face is making a challenge's move. Such a frame is no evidence: the challenge checks it."""
        self.states: dict[int, State] = {} if self.is_gallery else {CAMERA: State()}
        self._is_still = False
        self._tracker = Tracker(detector, is_gallery=self.is_gallery)
        self._identities = Reidentifier(limits, claims, tracks or itertools.count(1))
        self._loops: dict[Tracklet, LoopDetector] = {}

    @property
    def faces(self) -> list[Face]:
        return self._identities.faces

    @property
    def incidents(self) -> list[Incident]:
        return [each for state in self.states.values() for each in state.incidents]

    def participant_of(self, face: Face) -> int:
        return face.first_track if self.is_gallery else CAMERA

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
            and not (face.awaits_blink(at_s) and self.claims.needs_life(face))
            and not (each in self._loops and self._loops[each].nears_a_loop and not face.incident)
        ]
        return resting if self.is_gallery or len(resting) == len(visible) else []

    def wants(self, at_s: float) -> bool:
        """Whether a frame at this time would be read at all. One that is not need not even be converted."""
        if not self._tracker.tracklets:
            return self._tracker.wants_search(at_s)
        has_news = any(face.examination and face.examination.is_over for face in self._identities.bound.values())
        return has_news or len(self._resting(at_s)) < len(self._tracker.tracklets)

    @property
    def is_steady(self) -> bool:
        return all(face.schedule.is_steady(self.at_s) for face in self._identities.bound.values())

    @property
    def _may_show_a_slide(self) -> bool:
        """Its presenter would be in a thumbnail, which must be found before the slide is called a loop."""
        faces = self.present()
        return bool(faces) and all(each.is_motionless and not (each.is_picture or each.is_camera_off) for each in faces)

    def observe(self, frame: Frame) -> list[FaceObservation]:
        self.at_s, self._is_still = frame.at_s, frame.is_still
        observations, identities, routine_passes = [], self._identities, 0
        for tracklet in self._tracker.update(frame, self._resting(frame.at_s), finely=self._may_show_a_slide):
            crop, sketch, quality = crop_head(frame.image, tracklet.detection)
            face = identities.bound.get(tracklet)
            if face and self.is_posing(face, tracklet.detection, frame):
                quality = quality.flawed(Flaw.TURNED)
            elif not quality.flaw and self._is_covered(crop):
                quality = quality.flawed(Flaw.COVERED)
            wanted = (
                not face
                or face in identities.changing
                or face.wants_full_pass(quality, sketch, frame.at_s, eased=self.eased)
            )
            if face and wanted and face.schedule.is_steady(frame.at_s) and not face.is_cut_to(sketch):
                routine_passes += 1
                wanted = routine_passes <= _MOST_ROUTINE_PASSES or frame.at_s - face.full_pass_at_s > _OVERDUE_S
            box = tuple((tracklet.detection.box / (frame.image.shape[1::-1] * 2)).round(3).tolist())
            mirrored = bool(face and not wanted and face.frames % 2)
            is_live = face and face.liveness is Liveness.LIVE and not face.is_cut_to(sketch)
            on_tile = not (is_live or frame.is_still) and is_profile_picture(frame.image, tracklet.detection)
            observations.append(FaceObservation(tracklet, box, crop, sketch, quality, wanted, mirrored, on_tile))
            if on_tile or tracklet not in self._loops:
                self._loops[tracklet] = LoopDetector(frame, tracklet.detection)
            elif not quality.flaw:
                self._loops[tracklet].add(frame, tracklet.detection)
        self._loops = {each: self._loops[each] for each in self._tracker.tracklets if each in self._loops}
        identities.keep_only(self._tracker.tracklets)
        for tracklet, face in identities.bound.items():
            if tracklet not in self._tracker.visible:  # as it is while a photo is raised in front of it
                face.life.interrupt(frame.at_s)
        return observations

    def absorb(self, observations: list[FaceObservation], readings: list[Reading]) -> list[Examination]:
        """Returns the examinations for the larger networks to run. Their results count from a later frame on."""
        befores, full_passes = dict(self._identities.bound), dict[Face, FullReading]()
        owners = self._identities.owners(observations, readings, self.at_s)
        for face, observation, reading in zip(owners, observations, readings, strict=True):
            if face:
                face.add(observation, reading, self.at_s, self._limits.forgery.watch)
                face.motion = self._loops[observation.tracklet].motion
                full_passes |= {face: reading.full} if reading.full else {}
                if befores.get(observation.tracklet, face) is not face:
                    # The cut to this face, as to the next slide, would otherwise pass for its own movement.
                    face.motion = Motion.NOT_YET
                    del self._loops[observation.tracklet]
        if observations or not self._tracker.visible:
            bound = self._identities.bound
            visible = [bound[each.tracklet] for each in observations if each.tracklet in bound]
            self.claims.update(visible, self._limits, self.at_s)
        if not self._has_larger:
            for face, watched in full_passes.items():
                face.begin_examination(watched, self.at_s).finish(watched)
        self.tell_policy()
        wanted = [face for face in full_passes if self._has_larger and face.wants_examination(self.at_s)]
        return [face.begin_examination(full_passes[face], self.at_s) for face in wanted]

    def tell_policy(self) -> None:
        present = self.present()
        has_claim = isinstance(self.claims, ClaimAssigner) and self.claims.claim is not None
        seen: dict[int, list[SeenFace]] = {number: [] for number, state in self.states.items() if state.in_view}
        for face in present:
            seen.setdefault(self.participant_of(face), []).append(self._seen(face, present, has_claim=has_claim))
        for number, faces in (seen if self.is_gallery else {CAMERA: []} | seen).items():
            self._step(number, Seen(self.at_s, tuple(faces), is_still=self._is_still), present)
        if len(self.states) > 2 * len(self.faces):
            kept = {self.participant_of(face) for face in self.faces} | {CAMERA}
            self.states = {number: each for number, each in self.states.items() if number in kept or each.incidents}

    def _seen(self, face: Face, present: list[Face], *, has_claim: bool) -> SeenFace:
        claim, at_s = self.claims.claim_of(face), self.at_s
        # A verdict may outlive a blink, but not while someone else is there instead.
        is_replaced = (
            not self.is_gallery
            and face.seen_at_s < at_s
            and any(other.seen_at_s == at_s and other.size_px >= face.size_px / 2 for other in present)
        )
        evidence = face.end_examination(claim)
        return SeenFace(
            face.track,
            face.first_track,
            face.segment,
            claim,
            is_recognised=isinstance(self.claims, GalleryAssigner) and self.claims.is_recognised(face),
            is_main=self.is_gallery or (claim is not None if has_claim else face is present[0]),
            obstacle=_CHANGING if is_replaced or face in self._identities.changing else face.obstacle(at_s),
            has_changed=face.has_changed,
            is_switched=at_s - face.switched_at_s <= _SWITCH_COUNTS_FOR_S,
            motion=face.motion,
            liveness=face.liveness,
            is_loop=self.claims.is_loop(face, present),
            is_camera_off=face.is_camera_off,
            may_be_scenery=not self._is_still and self.claims.may_be_scenery(face, present),
            evidence=evidence,
            picture=face.picture,
        )

    def _step(self, participant: int, observation: Observation, faces: Iterable[Face]) -> None:
        state = self.states.get(participant) or State(may_be_absent=True)
        self.states[participant] = state = step(state, observation, self._limits)
        for face in faces:
            if own := state.faces.get(face.track):
                face.note(own, state.incident_of(face.track), self.at_s)

    def review_with(self, participant: int, review: Reviewed) -> None:
        if participant in self.states and review != self.states[participant].review:
            self._step(participant, review, self.faces)

    def drop_claim(self, track: int | None = None) -> None:
        """The claim was a mistake, and so are the verdicts that rested on it. A swap or a loop does not."""
        faces = [face for face in self.faces if track in (None, face.track)]
        for participant in {self.participant_of(face) for face in faces}:
            self._step(participant, ClaimDropped(), faces)
        for face in faces:
            face.last_claim = None

    def forget_pictures(self) -> None:
        """For a video that has ended. If it goes on after all, its faces are known again as after any absence."""
        self._loops = {}
        self._identities.keep_only(())

    def present(self) -> list[Face]:
        """The faces in view, the one that holds the claim first."""
        holder = self.claims.holder if isinstance(self.claims, ClaimAssigner) else None
        faces = (face for face in self._identities.bound.values() if face.is_present(self.at_s))
        return sorted(faces, key=lambda face: (face is not holder, -face.size_px))

    def is_in_view(self, face: Face) -> bool:
        """A face stays present through a blink of the detector, and is not in view meanwhile."""
        return any(self._identities.bound.get(each) is face for each in self._tracker.visible)

    @property
    def decision(self) -> Decision:
        """The camera's verdict, or the most severe of a gallery's."""
        decisions = (each.decision for each in self.states.values() if each.in_view or not self.is_gallery)
        return max(decisions, key=lambda each: each.verdict.severity, default=NO_FACE)

    def conclude(self, end: Ended) -> tuple[Decision, list[Face]]:
        """At a recording's end, once the policy is told of all: its verdict, and its faces by prominence."""
        for participant in list(self.states):
            self._step(participant, end, self.faces)
        faces = sorted(self.faces, key=lambda face: -face.prominence)
        # Beside a real face, one that showed for a single frame of a video is the detector's mistake.
        faces = faces[:1] + [face for face in faces[1:] if face.frames > 1 or self._is_still]
        counting = [face for face in faces if face.last_claim or face.incident] or faces[:1]
        numbers = {self.participant_of(face) for face in counting}
        decisions = (self.states[each].decision for each in numbers & self.states.keys())
        return max(decisions, key=lambda each: each.verdict.severity, default=NO_FACE), faces
