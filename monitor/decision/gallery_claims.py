"""Whom each face of a gallery view stands for: the person that an analyst named, or else one who is recognised."""

from collections.abc import Mapping, Sequence
from weakref import WeakKeyDictionary

from monitor.core.verdicts import Verdict
from monitor.decision.calibration import Limits
from monitor.decision.face import Face
from monitor.decision.features import Claim
from monitor.decision.identity_index import IdentityIndex
from monitor.vision.liveness import Liveness
from monitor.vision.loops import Motion


class GalleryAssigner:
    def __init__(self, identity_index: IdentityIndex, named: Mapping[int, str | None] | None = None) -> None:
        self.identity_index, self.named = identity_index, dict(named or {})
        """`named` goes by track. None says that the face is nobody who is enrolled."""
        self._recognised: WeakKeyDictionary[Face, str] = WeakKeyDictionary()
        self._mistaken: WeakKeyDictionary[Face, str] = WeakKeyDictionary()

    def name_of(self, face: Face) -> str | None:
        return self.named[face.track] if face.track in self.named else self._recognised.get(face)

    def is_recognised(self, face: Face) -> bool:
        return face.track not in self.named and face in self._recognised

    def claim_of(self, face: Face) -> Claim | None:
        return self.identity_index.claims.get(self.name_of(face) or "")

    def needs_life(self, face: Face) -> bool:
        return self.claim_of(face) is not None

    def may_be_scenery(self, face: Face, present: Sequence[Face]) -> bool:
        """A small tile may never show a blink, so any movement will do."""
        return face.is_motionless

    def is_loop(self, face: Face, present: Sequence[Face]) -> bool:
        """A camera that is off shows a frozen profile photo, and a shared screen may play anything."""
        is_moved_photo = face.motion is Motion.MOVING and face.liveness is Liveness.PICTURE
        return (is_moved_photo or face.motion is Motion.REPEATING) and self.claim_of(face) is not None

    def replace(self, before: Face, face: Face, *, same_head: bool) -> None:
        """Someone else in the same place is a new layout. Another face on the same head is the same participant."""
        if same_head and before.track in self.named:
            self.named.setdefault(face.track, self.named[before.track])

    def update(self, visible: Sequence[Face], limits: Limits, at_s: float) -> None:
        for face in visible:
            if face.track in self.named or face.seen_at_s < at_s:
                continue
            if claim := self.claim_of(face):
                # A face that claimed nothing cannot be an impostor: the recognition was wrong.
                alarm = face.state.tests.alarm if face.state and face.claim is claim else None
                if alarm and alarm.mean.likeliest is Verdict.IMPOSTOR and not face.incident:
                    self._mistaken[face] = self._recognised.pop(face)
            elif face.full_pass_at_s == at_s and (identity := face.recent.identity) is not None:
                self._recognised.pop(face, None)
                allowed = limits.rates.false_recognition
                found = self.identity_index.lookalikes(identity, face.recent.quality, limits, allowed)
                if len(found) == 1 and found[0].name != self._mistaken.get(face):
                    self._recognised[face] = found[0].name
