"""Lets threads work one at a time, each for a while, so that a long job holds up no short one."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    """A plain lock would not do: the thread that releases it may take it again at once."""

    def __init__(self, turn_s: float) -> None:
        self._turn_s, self._began_s = turn_s, 0.0
        self._threads: deque[int] = deque()
        self._changed = threading.Condition()

    @contextmanager
    def taken(self) -> Iterator[None]:
        self._wait()
        try:
            yield
        finally:
            self._leave()

    def share(self) -> None:
        """Once this thread's turn is over, waits until each of the others has had one."""
        if time.monotonic() - self._began_s >= self._turn_s:
            self._leave()
            self._wait()

    def _wait(self) -> None:
        with self._changed:
            self._threads.append(own := threading.get_ident())
            self._changed.wait_for(lambda: self._threads[0] == own)
            self._began_s = time.monotonic()

    def _leave(self) -> None:
        with self._changed:
            self._threads.popleft()
            self._changed.notify_all()
