"""Turns the timestamps that a file states into seconds from its start, whatever is wrong with them."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

T = TypeVar("T")
_LONGEST_GAP_S = 3600.0  # a longer one is a clock that was set, not a pause


class Stamp(NamedTuple):
    stated_s: float | None
    """Raw streams have none."""
    lasts_s: float


class Clock:
    """Time always goes forward. A stream that was joined to another may start its stamps again."""

    def __init__(self) -> None:
        self.end_s, self._at_s = 0.0, 0.0
        self._before: Stamp | None = None
        self._earliest_s, self._latest_s = math.inf, -math.inf

    @property
    def stated_span_s(self) -> float:
        """From the earliest stamp to the end of the latest, wild ones included."""
        return max(self._latest_s - self._earliest_s, 0)

    def _advance(self, stamp: Stamp, next_s: float | None = None) -> float:
        """A stamp that lies outside its two neighbours is a wild one, and is put between them."""
        now_s, before = stamp.stated_s, self._before
        if now_s is not None:
            self._earliest_s, self._latest_s = min(self._earliest_s, now_s), max(self._latest_s, now_s + stamp.lasts_s)
        if before and before.stated_s is not None and now_s is not None:
            if next_s is not None and before.stated_s < next_s and not before.stated_s < now_s <= next_s:
                now_s = min(before.stated_s + before.lasts_s, (before.stated_s + next_s) / 2)
            step_s = now_s - before.stated_s
            self._at_s += step_s if 0 < step_s <= _LONGEST_GAP_S else before.lasts_s
        elif before:
            self._at_s += before.lasts_s
        self._before, self.end_s = Stamp(now_s, stamp.lasts_s), self._at_s + stamp.lasts_s
        return self._at_s

    def timed(self, stamped: Iterable[tuple[T, Stamp]]) -> Iterator[tuple[T, float]]:
        held: tuple[T, Stamp] | None = None
        for item in stamped:
            if held:
                yield held[0], self._advance(held[1], item[1].stated_s)
            held = item
        if held:
            yield held[0], self._advance(held[1])
