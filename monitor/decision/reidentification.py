"""Who each tracklet shows. It notices when the face or the head changes, and knows again one that returns or moves."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto

from models.arrays import Floats
from monitor.decision.calibration import Limits
from monitor.decision.claims import ClaimAssigner
from monitor.decision.face import Face
from monitor.decision.features import Reading
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.decision.likeness import likeness
from monitor.decision.policy import REMEMBERED_FACES
from monitor.vision.observation import FaceObservation
from monitor.vision.tracking import Tracklet

_CHANGE_RATE = 0.05  # a frame is someone else when fewer of a person's own photos are this unlike each other
_JOLT_RATE = 0.4


class _Match(Enum):
    HOLDS = auto()
    DOUBTED = auto()
    """For one odd frame, which may be a blink or a new person."""
    BROKEN = auto()


class Reidentifier:
    def __init__(self, limits: Limits, claims: ClaimAssigner | GalleryAssigner, tracks: Iterator[int]) -> None:
        self.faces: list[Face] = []
        self.bound: dict[Tracklet, Face] = {}
        self.changing: set[Face] = set()
        self._limits, self._claims, self._tracks = limits, claims, tracks
        self._is_gallery = isinstance(claims, GalleryAssigner)

    def keep_only(self, tracklets: Sequence[Tracklet]) -> None:
        self.bound = {each: self.bound[each] for each in tracklets if each in self.bound}
        for face in set(self.faces).difference(self.bound.values()):
            face.forget_pictures()  # hundreds of departed faces may be remembered

    def owners(
        self, observations: Sequence[FaceObservation], readings: Sequence[Reading], at_s: float
    ) -> list[Face | None]:
        """Every match is tested before any is made, since in a new layout people take each other's places."""
        befores = [self.bound.get(each.tracklet) for each in observations]
        matches = [
            self._test(before, observation, reading, at_s) if before else _Match.BROKEN
            for before, observation, reading in zip(befores, observations, readings, strict=True)
        ]
        owners = [before if match is _Match.HOLDS else None for before, match in zip(befores, matches, strict=True)]
        for at, match in enumerate(matches):
            if match is _Match.BROKEN:
                owners[at] = self._bind(observations[at].tracklet, readings[at], befores[at], owners, at_s)
        return owners

    def _test(self, face: Face, observation: FaceObservation, reading: Reading, at_s: float) -> _Match:
        known = face.recent.identity
        if observation.quality.flaw or known is None:
            return _Match.HOLDS
        rate = self._limits.identity.own_photo_rate(float(known @ reading.identity))
        if is_jolt := rate < _JOLT_RATE:
            face.schedule.hurry(at_s)
            face.life.interrupt(at_s)
            face.is_due = True
        # In a gallery a jolt is often a look-alike who has moved here, so the head must be seen first.
        is_same_head = self._is_same_head(face.recent.watched_driver, reading, not (is_jolt and self._is_gallery))
        if rate >= _CHANGE_RATE and is_same_head:
            self.changing.discard(face)
            return _Match.HOLDS
        self.changing ^= {face}
        return _Match.DOUBTED if face in self.changing else _Match.BROKEN

    def _bind(
        self, tracklet: Tracklet, reading: Reading, before: Face | None, taken: Sequence[Face | None], at_s: float
    ) -> Face:
        face = self._returning(reading, taken) or self._new_face()
        if before and face is not before:
            if same_head := self._is_same_head(before.recent.watched_driver, reading, False):
                face.switched_at_s = at_s
                face.first_track = face.first_track if face.frames else before.first_track
            self._claims.replace(before, face, same_head=same_head)
        face.start_segment()
        self.changing.discard(face)
        self.bound = {each: other for each, other in self.bound.items() if other is not face} | {tracklet: face}
        return face

    def _is_same_head(self, known: Floats | None, reading: Reading, unseen: bool) -> bool:
        if known is None or reading.full is None:
            return unseen
        return float(known @ reading.full.driver) >= self._limits.forgery.watch.same_head

    def _returning(self, reading: Reading, taken: Sequence[Face | None]) -> Face | None:
        head = reading.full.driver if reading.full else None
        alike = {
            face: score
            for face in self.faces
            if face not in taken and (score := likeness(face, reading.identity, head, self._limits)) is not None
        }
        return max(alike, key=alike.__getitem__, default=None)

    def _new_face(self) -> Face:
        if len(self.faces) >= REMEMBERED_FACES:
            absent = [face for face in self.faces if face not in self.bound.values()]
            worth = {face: (bool(face.incident or self._claims.claim_of(face)), face.prominence) for face in absent}
            self.faces.remove(gone := min(absent, key=worth.__getitem__))
            self.changing.discard(gone)
        self.faces.append(Face(next(self._tracks)))
        return self.faces[-1]
