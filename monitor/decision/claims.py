"""Which face a participant's claim belongs to. A passer-by is not an impostor, and neither is a poster."""

from collections.abc import Sequence
from statistics import fmean
from weakref import WeakSet

from monitor.decision.calibration import Limits
from monitor.decision.face import Face
from monitor.decision.features import Claim
from monitor.vision.loops import Motion

_SIMILAR_SIZE = 0.7
_TAKEOVER_S = 3.0
_CROWD = 3


def _looks_like_a_photo(face: Face) -> bool:
    return face.is_picture or face.life.is_lifeless or (face.motion is Motion.PAUSED and not face.life.was_live)


class ClaimAssigner:
    def __init__(self, claim: Claim | None) -> None:
        self.claim = claim
        self.holder: Face | None = None
        self._takeover: tuple[int, float] | None = None
        """The head that is about to take the claim, by its first track, and since when."""
        self._is_crowded = False
        self._beside_life: WeakSet[Face] = WeakSet()
        """Faces that were in view together with a live one."""

    def claim_of(self, face: Face) -> Claim | None:
        return self.claim if face is self.holder else None

    def needs_life(self, face: Face) -> bool:
        """Until the holder has been live, the claim may go to any face that is."""
        return self.claim is not None and (face is self.holder or not (self.holder and self.holder.life.was_live))

    def _may_be_another(self, face: Face, present: Sequence[Face]) -> bool:
        """Whether the participant may be someone else in the picture, while this face has shown no life."""
        if face.life.was_live or face.first_track != face.track:
            return False
        return face in self._beside_life or any(other is not face and not other.is_picture for other in present)

    def may_be_scenery(self, face: Face, present: Sequence[Face]) -> bool:
        return face.is_motionless or self._may_be_another(face, present)

    def is_loop(self, face: Face, present: Sequence[Face]) -> bool:
        """A portrait on the wall is a picture too, and so is a profile photo in a crowd."""
        is_played = (face.is_picture and not self._is_crowded) or face.motion is Motion.REPEATING
        return face is self.holder and is_played and not self._may_be_another(face, present)

    def replace(self, before: Face, face: Face, *, same_head: bool) -> None:
        if same_head or not self._is_crowded:
            self.holder = face if self.holder is before else self.holder

    def update(self, visible: Sequence[Face], limits: Limits, at_s: float) -> None:
        """Of the largest live faces, one that matches the claim takes it at once, and any other must wait for it.

        A face that is as large but not live yet is their rival, unless it looks like a photo.
        """
        live = [face for face in visible if face.life.was_live]
        self._beside_life.update(visible if live else ())
        largest_px = max((face.size_px for face in live or visible), default=0)
        rivals = [face for face in visible if face.size_px >= _SIMILAR_SIZE * largest_px]
        self._is_crowded = len(rivals) >= _CROWD
        if any(face in live and face.motion is Motion.MOVING and not face.is_picture for face in rivals):
            rivals = [face for face in rivals if not _looks_like_a_photo(face)]
        if rivals == [self.holder]:
            self._takeover = None
            return
        matching = {face for face in rivals if self._matches(face, limits)}
        if self._is_crowded and self.claim and not matching:
            # Nothing says which of them is meant, and to pick one would accuse a bystander.
            self._takeover = None
            return
        best = matching.intersection(live) or matching  # a person comes before their own photo on a slide
        favourite = max(
            rivals, key=lambda face: (face in best, face is self.holder, face in live, face.size_px), default=None
        )
        if favourite is None or favourite is self.holder:
            self._takeover = None
            return
        if self._takeover is None or self._takeover[0] != favourite.first_track:
            self._takeover = favourite.first_track, at_s
        if self.holder is None or favourite in matching or at_s - self._takeover[1] >= _TAKEOVER_S:
            self.holder, self._takeover = favourite, None

    def _matches(self, face: Face, limits: Limits) -> bool:
        if self.claim is None or (identity := face.recent.identity) is None:
            return False
        return limits.face_passes(fmean(float(identity @ each.identity) for each in self.claim.references))
