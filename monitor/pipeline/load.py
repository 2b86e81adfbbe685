"""How near a worker is to the limit of its processors, so that it eases off and refuses before verdicts go stale."""

import time
from collections import deque
from dataclasses import dataclass

from monitor.core.rolling import RollingMean

_EASE_ABOVE, _RESUME_BELOW, _REFUSE_ABOVE = 0.85, 0.55, 0.85
_LONGEST_WAIT_S = 0.5
_ALWAYS_ROOM_FOR = 5  # as many as the demo plays
_UNMEASURED_S = 2.0
_LEAST_COST = 0.05  # of a core; a stream's first seconds cost at least this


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
        self._admitted_at_s: deque[float] = deque()
        self.is_eased = False

    def admitted(self, at_s: float) -> None:
        self._admitted_at_s.append(at_s)

    def measure(self, clocks: Clocks, wait_s: float) -> None:
        """`wait_s` is how long the oldest frame has waited for its analysis."""
        last, self._last = self._last, clocks
        if last and (passed_s := clocks.wall_s - last.wall_s) > 0:
            used_s = max((clocks.process_s - last.process_s) / self._cores, clocks.loop_s - last.loop_s)
            self._use.add(used_s / passed_s, quality=passed_s, at_s=clocks.wall_s)
            self._wait.add(wait_s / _LONGEST_WAIT_S, quality=passed_s, at_s=clocks.wall_s)
        while self._admitted_at_s and clocks.wall_s - self._admitted_at_s[0] > _UNMEASURED_S:
            self._admitted_at_s.popleft()
        self.is_eased = self.level > (_RESUME_BELOW if self.is_eased else _EASE_ABOVE)

    @property
    def level(self) -> float:
        """1 is full. Frames that wait count too, since other programs may have the processors."""
        return max(0.0 if each.mean is None else float(each.mean) for each in (self._use, self._wait))

    def has_room(self, streams: int, promised: int = 0) -> bool:
        """Streams that came too lately to have been measured count in advance, or a rush would all be let in."""
        late = min(len(self._admitted_at_s) + promised, streams)
        each = max(self.level / max(streams, _ALWAYS_ROOM_FOR), _LEAST_COST / self._cores)
        return streams < _ALWAYS_ROOM_FOR or self.level + (late + 1) * each <= _REFUSE_ABOVE
