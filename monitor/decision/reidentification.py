"""Who each tracklet shows. It notices when that changes, and knows a face again that returns or moves."""

import itertools
from collections.abc import Sequence
from enum import Enum, auto

from models.arrays import Floats
from monitor.decision.calibration import Limits
from monitor.decision.claims import ClaimAssigner
from monitor.decision.face import Face
from monitor.decision.features import Reading, head_of
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.vision.observation import FaceObservation
from monitor.vision.tracking import Tracklet

_REMEMBERED_FACES = 256
_CHANGE_RATE = 0.05  # a frame is someone else when fewer of a person's own photos are this unlike each other
_RETURN_RATE = 1e-4  # a face is one seen earlier when fewer strangers are this alike
_JOLT_RATE = 0.4
_SAME_HEAD_RATE, _OTHER_HEAD_RATE = 1e-3, 0.02  # the share of strangers whose heads are as alike


class _Match(Enum):
    HOLDS = auto()
    DOUBTED = auto()
    """For one odd frame, which may be a blink or a new person."""
    BROKEN = auto()


class Reidentifier:
    def __init__(self, limits: Limits, claims: ClaimAssigner | GalleryAssigner) -> None:
        self.faces: list[Face] = []
        self.bound: dict[Tracklet, Face] = {}
        self.changing: set[Face] = set()
        self._limits, self._claims, self._tracks = limits, claims, itertools.count(1)
        self._is_gallery = isinstance(claims, GalleryAssigner)

    def keep_only(self, tracklets: Sequence[Tracklet]) -> None:
        self.bound = {each: self.bound[each] for each in tracklets if each in self.bound}
        for face in set(self.faces).difference(self.bound.values()):
            face.forget_pictures()  # hundreds of departed faces may be remembered

    def owners(
        self, observations: Sequence[FaceObservation], readings: Sequence[Reading], at_s: float
    ) -> list[Face | None]:
        """Every tie is tested before any is made, since in a new layout people take each other's places."""
        befores = [self.bound.get(each.tracklet) for each in observations]
        ties = [
            self._test(before, observation, reading, at_s) if before else _Match.BROKEN
            for before, observation, reading in zip(befores, observations, readings, strict=True)
        ]
        owners = [before if tie is _Match.HOLDS else None for before, tie in zip(befores, ties, strict=True)]
        for at, tie in enumerate(ties):
            if tie is _Match.BROKEN:
                owners[at] = self._bind(observations[at].tracklet, readings[at], befores[at], owners, at_s)
        return owners

    def _test(self, face: Face, observation: FaceObservation, reading: Reading, at_s: float) -> _Match:
        known = face.recent.identity
        if observation.quality.flaw or known is None:
            return _Match.HOLDS
        rate = self._limits.identity.own_photo_rate(float(known @ reading.identity))
        if is_jolt := rate < _JOLT_RATE:
            face.schedule.hurry(at_s)
        # In a gallery a jolt is often a look-alike who has moved here, so the head must be seen first.
        unseen_head = float(is_jolt and self._is_gallery)
        if rate >= _CHANGE_RATE and self._head_rate(face, reading, unseen_head) <= _OTHER_HEAD_RATE:
            self.changing.discard(face)
            return _Match.HOLDS
        if face not in self.changing:
            self.changing.add(face)
            return _Match.DOUBTED
        self.changing.discard(face)
        if rate < _CHANGE_RATE or self._is_gallery:
            return _Match.BROKEN
        face.start_afresh()  # the same face on another head: a cut, or someone else wearing it
        return _Match.HOLDS

    def _bind(
        self, tracklet: Tracklet, reading: Reading, before: Face | None, taken: Sequence[Face | None], at_s: float
    ) -> Face:
        face = self._returning(reading, taken) or self._new_face()
        if before and face is not before:
            same_head = self._head_rate(before, reading, 1) <= _SAME_HEAD_RATE
            if same_head:
                face.switched_at_s = at_s
            self._claims.replace(before, face, same_head=same_head)
        face.start_afresh()
        self.changing.discard(face)
        self.bound = {each: other for each, other in self.bound.items() if other is not face} | {tracklet: face}
        return face

    def _head_rate(self, face: Face, reading: Reading, unknown: float) -> float:
        known = face.recent.driver
        if known is None or reading.full is None:
            return unknown
        return self._limits.forgery.heads.rate(_head_cosine(known, reading), 1)

    def _returning(self, reading: Reading, taken: Sequence[Face | None]) -> Face | None:
        alike = {
            face: cosine
            for face in self.faces
            if face not in taken
            and (known := face.whole.identity) is not None
            and self._limits.identity.strangers.rate(cosine := float(known @ reading.identity), 1) <= _RETURN_RATE
        }
        if self._is_gallery:
            # A person and a swap of them may both be in the meeting, and only their heads tell them apart.
            alike = {
                face: cosine + _head_cosine(face.whole.driver, reading)
                for face, cosine in alike.items()
                if self._head_rate(face, reading, 0) <= _OTHER_HEAD_RATE
            }
        return max(alike, key=alike.__getitem__, default=None)

    def _new_face(self) -> Face:
        if len(self.faces) >= _REMEMBERED_FACES:
            absent = [face for face in self.faces if face not in self.bound.values()]
            worth = {face: (bool(face.incident or self._claims.claim_of(face)), face.prominence) for face in absent}
            self.faces.remove(gone := min(absent, key=worth.__getitem__))
            self.changing.discard(gone)
        self.faces.append(Face(next(self._tracks)))
        return self.faces[-1]


def _head_cosine(driver: Floats | None, reading: Reading) -> float:
    if driver is None or reading.full is None:
        return 0
    return float(head_of(driver) @ head_of(reading.full.driver))
