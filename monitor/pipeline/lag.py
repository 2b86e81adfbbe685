"""How late a stream's frames are, by their own timestamps."""

from dataclasses import dataclass

_JITTER_S, _GAP_S = 1.0, 2.5
_STEADY_FOR_S, _STEADY_WITHIN_S = 3.0, 0.5


@dataclass
class Lag:
    """Of one connection, beyond its quickest frame. Frames that have waited in a buffer arrive as if they were new."""

    _lag_s: float = 0
    _last: tuple[float, float] | None = None
    _watched: tuple[float, float] = (0, 0)
    """A time, and the lag then."""

    def of(self, stamp_s: float, received_s: float) -> float:
        """Zero for a frame that is on time, give or take the network's jitter."""
        last_stamp_s, last_s = self._last or (stamp_s, received_s)
        stamped_s, waited_s, self._last = stamp_s - last_stamp_s, received_s - last_s, (stamp_s, received_s)
        if stamped_s <= 0:  # without timestamps, what follows a gap may be from its start
            stamped_s = waited_s if waited_s < _GAP_S else 0
        self._lag_s = max(self._lag_s + waited_s - stamped_s, 0)
        since_s, before_s = self._watched
        if abs(self._lag_s - before_s) > _STEADY_WITHIN_S:
            self._watched = received_s, self._lag_s
        elif received_s - since_s >= _STEADY_FOR_S:
            # A backlog shrinks or grows. Where the lag stays, the sender's clock has only paused.
            self._lag_s, self._watched = 0, (received_s, 0)
        return max(self._lag_s - _JITTER_S, 0)
