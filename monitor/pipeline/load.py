"""How near a worker is to the limit of its processors, so that it eases off and refuses before verdicts go stale."""

import time
from dataclasses import dataclass

from monitor.core.rolling import RollingMean

_EASE_ABOVE, _RESUME_BELOW, _REFUSE_ABOVE = 0.85, 0.55, 0.85
_LONGEST_WAIT_S = 0.5
_ALWAYS_ROOM_FOR = 5  # as many as the demo plays
_LEAST_COST = 0.05  # of a core, for a stream whose cost cannot be measured yet
_NEWCOMER_COSTS = 5  # at most as much as this many settled streams, with its examinations


@dataclass(frozen=True)
class Clocks:
    wall_s: float
    process_s: float
    loop_s: float
    """Every packet passes through the event loop's one thread, however many cores there are."""

    @classmethod
    def now(cls) -> "Clocks":
        return cls(time.monotonic(), time.process_time(), time.thread_time())


class LoadMonitor:
    def __init__(self, cores: int) -> None:
        self._cores = cores
        self._last: Clocks | None = None
        self._use, self._wait = RollingMean(0.7), RollingMean(0.7)
        self._settled_cost = self._cost = 0.0
        """Of one stream: as last measured without newcomers, and as it is expected to be."""
        self._streams = self._settled = 0
        self.is_eased = False

    def measure(self, clocks: Clocks, wait_s: float, *, streams: int, newcomers: int) -> None:
        """`wait_s` is how long the oldest frame has waited for its analysis. `streams` includes the `newcomers`."""
        last, self._last = self._last, clocks
        if last and (passed_s := clocks.wall_s - last.wall_s) > 0:
            used_s = max((clocks.process_s - last.process_s) / self._cores, clocks.loop_s - last.loop_s)
            self._use.add(used_s / passed_s, quality=passed_s, at_s=clocks.wall_s)
            self._wait.add(wait_s / _LONGEST_WAIT_S, quality=passed_s, at_s=clocks.wall_s)
        self._streams, self._settled = max(streams, _ALWAYS_ROOM_FOR), streams - newcomers
        least, most = (self.level / (self._streams + newcomers * each) for each in (_NEWCOMER_COSTS - 1, 0))
        if not newcomers:
            self._settled_cost = most if streams else 0
        self._cost = min(max(self._settled_cost, least), most)
        self.is_eased = self.level > (_RESUME_BELOW if self.is_eased else _EASE_ABOVE)

    @property
    def level(self) -> float:
        """1 is full. Frames that wait count too, since other programs may have the processors."""
        return max(0.0 if each.mean is None else float(each.mean) for each in (self._use, self._wait))

    @property
    def lasting_level(self) -> float:
        """The level once the newcomers have settled."""
        return self._cost * self._streams

    def has_room(self, streams: int) -> bool:
        """Streams that came too lately to have been measured count in advance, or a rush would all be let in."""
        cost = max(self._cost, _LEAST_COST / self._cores)
        expected = self._cost * self._settled + cost * (max(streams - self._settled, 0) + 1)
        return streams < _ALWAYS_ROOM_FOR or expected <= _REFUSE_ABOVE
