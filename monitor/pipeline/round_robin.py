"""Whose turn it is, where a meeting gives only a few participants' video at a time."""

import math
from collections.abc import Container
from dataclasses import dataclass

_SILENT_TURN_S, _SHORTEST_TURN_S, _LONGEST_TURN_S = 2.5, 6.0, 10.0


@dataclass(frozen=True)
class Turn:
    lasted_s: float
    has_video: bool
    is_decided: bool
    is_asked_about: bool
    """A system is waiting for this participant's verdict."""
    is_challenged: bool = False

    @property
    def is_over(self) -> bool:
        if self.has_video and self.is_challenged:
            return False
        if not self.has_video:
            return self.lasted_s >= _SILENT_TURN_S
        return self.lasted_s >= (_SHORTEST_TURN_S if self.is_decided and not self.is_asked_about else _LONGEST_TURN_S)


class RoundRobin:
    def __init__(self) -> None:
        self.shown_at_s: dict[str, float] = {}
        """When the last turn of each who may have video ended."""
        self._last_jumped = False

    def add(self, origin: str) -> None:
        self.shown_at_s.setdefault(origin, -math.inf)

    def remove(self, origin: str) -> None:
        self.shown_at_s.pop(origin, None)

    def next(self, asked_at_s: dict[str, float], taken: Container[str] = ()) -> str | None:
        """Whoever has waited longest and is not `taken`. One asked about since may jump the queue, but not always."""
        queue = sorted((each for each in self.shown_at_s if each not in taken), key=self.shown_at_s.__getitem__)
        asked = [each for each in queue if asked_at_s.get(each, -math.inf) > self.shown_at_s[each]]
        self._last_jumped = bool(asked) and not self._last_jumped and asked[0] != queue[0]
        return asked[0] if self._last_jumped else next(iter(queue), None)
