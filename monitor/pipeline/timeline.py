"""A participant's own time, which only runs forward."""

from dataclasses import dataclass

_MOST_DRIFT_S = 1.0
_BETWEEN_CONNECTIONS_S = 5.0


@dataclass
class Timeline:
    """Follows the sender's timestamps, and the clock where they jump, run backward or stand still."""

    _at_s: float = 0.0
    _last: tuple[float, float] | None = None

    def reconnect(self) -> None:
        """Leaves a gap long enough that nothing verified before it counts after it."""
        if self._last:
            self._at_s, self._last = self._at_s + _BETWEEN_CONNECTIONS_S, None

    def time_of(self, stamp_s: float, received_s: float) -> float:
        if self._last:
            stamped_s, waited_s = stamp_s - self._last[0], received_s - self._last[1]
            self._at_s += stamped_s if stamped_s > 0 and abs(stamped_s - waited_s) <= _MOST_DRIFT_S else waited_s
        self._last = stamp_s, received_s
        return self._at_s
