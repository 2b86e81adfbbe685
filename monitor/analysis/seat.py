"""Which face a participant's claim belongs to. A passer-by is not an impostor."""

from collections.abc import Callable, Sequence

from monitor.analysis.face import Face

_SIMILAR_SIZE = 0.7
_TAKEOVER_S = 3.0


class Seat:
    def __init__(self) -> None:
        self.holder: Face | None = None
        self._challenged_since_s: float | None = None

    def update(self, visible: Sequence[Face], matches_claim: Callable[[Face], bool], at_s: float) -> None:
        """Of the largest faces, one that matches the claim takes the seat at once, and any other must wait for it."""
        largest_px = max((face.size_px for face in visible), default=0)
        rivals = [face for face in visible if face.size_px >= _SIMILAR_SIZE * largest_px]
        favourite = max(rivals, key=lambda face: (matches_claim(face), face is self.holder, face.size_px), default=None)
        if favourite is None or favourite is self.holder:
            self._challenged_since_s = None
            return
        if self._challenged_since_s is None:
            self._challenged_since_s = at_s
        if self.holder is None or matches_claim(favourite) or at_s - self._challenged_since_s >= _TAKEOVER_S:
            self.holder, self._challenged_since_s = favourite, None
