"""What a live call would have shown for each face of a recording."""

from dataclasses import dataclass

from monitor.core.verdicts import Verdict
from monitor.decision.face import Face


@dataclass
class Stretch:
    from_s: float
    to_s: float
    verdict: Verdict


class Stretches:
    """A face has none while it is out of view."""

    def __init__(self) -> None:
        self.by_track: dict[int, list[Stretch]] = {}
        self._open: dict[int, Stretch] = {}

    def add(self, present: list[Face], at_s: float) -> None:
        at_s, before, self._open = round(at_s, 2), self._open, {}
        for stretch in before.values():
            stretch.to_s = at_s
        for face in present:
            stretches, verdict = self.by_track.setdefault(face.track, []), face.decision.verdict
            last = before.get(face.track)
            if last and last.from_s == at_s:
                last.verdict = verdict
            elif not last or last.verdict is not verdict:
                stretches.append(Stretch(at_s, at_s, verdict))
            self._open[face.track] = stretches[-1]
