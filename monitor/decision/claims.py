"""Which face a participant's claim belongs to. A passer-by is not an impostor."""

from collections.abc import Sequence
from statistics import fmean

from monitor.decision.calibration import Limits
from monitor.decision.face import Face
from monitor.decision.features import Claim
from monitor.vision.loops import Motion

_SIMILAR_SIZE = 0.7
_TAKEOVER_S = 3.0
_CROWD = 3


class ClaimAssigner:
    def __init__(self, claim: Claim | None) -> None:
        self.claim = claim
        self.holder: Face | None = None
        self._takeover: tuple[int, float] | None = None
        """The head that is about to take the claim, by its first track, and since when."""
        self._is_crowded = False

    def claim_of(self, face: Face) -> Claim | None:
        return self.claim if face is self.holder else None

    def is_loop(self, face: Face) -> bool:
        """A portrait on the wall is frozen too, and so is a profile photo in a crowd."""
        frozen = face.motion is Motion.FROZEN and not self._is_crowded
        return face is self.holder and (frozen or face.motion is Motion.REPEATING)

    def replace(self, before: Face, face: Face, *, same_head: bool) -> None:
        if same_head or not self._is_crowded:
            self.holder = face if self.holder is before else self.holder

    def update(self, visible: Sequence[Face], limits: Limits, at_s: float) -> None:
        """Of the largest faces, one that matches the claim takes it at once, and any other must wait for it."""
        largest_px = max((face.size_px for face in visible), default=0)
        rivals = [face for face in visible if face.size_px >= _SIMILAR_SIZE * largest_px]
        self._is_crowded = len(rivals) >= _CROWD
        if rivals == [self.holder]:
            self._takeover = None
            return
        matching = {face for face in rivals if self._matches(face, limits)}
        if self._is_crowded and self.claim and not matching:
            # Nothing says which of them is meant, and to pick one would accuse a bystander.
            self._takeover = None
            return
        favourite = max(rivals, key=lambda face: (face in matching, face is self.holder, face.size_px), default=None)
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
