"""Runs the larger networks for live streams on threads of their own, so that no stream's frames wait for them."""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from monitor.decision.face import Examination
from monitor.inference.engine import Engine

log = logging.getLogger(__name__)
_MOST_IN_BATCH = {"cpu": 1, "cuda": 64}


class Examiner:
    """A face has at most one examination waiting. Streams take turns, so a gallery does not hold up a camera."""

    def __init__(self, engine: Engine, threads: int) -> None:
        self._engine, self._threads = engine, threads
        self._waiting: dict[object, deque[Examination]] = {}
        self._has_work = asyncio.Event()

    def submit(self, stream: object, examinations: Sequence[Examination]) -> None:
        if examinations:
            self._waiting.setdefault(stream, deque()).extend(examinations)
            self._has_work.set()

    def _take(self) -> list[Examination]:
        batch: list[Examination] = []
        while self._waiting and len(batch) < _MOST_IN_BATCH[self._engine.device]:
            own = self._waiting.pop(stream := next(iter(self._waiting)))
            batch += [each] if not (each := own.popleft()).is_over else []
            if own:
                self._waiting[stream] = own
        return batch

    async def run(self) -> None:
        with ThreadPoolExecutor(self._threads, "examination") as pool:
            async with asyncio.TaskGroup() as tasks:
                for _ in range(self._threads):
                    tasks.create_task(self._work(pool))

    async def _work(self, pool: ThreadPoolExecutor) -> None:
        while True:
            while batch := self._take():
                try:
                    await asyncio.get_running_loop().run_in_executor(pool, self._engine.examine, batch)
                except Exception:
                    log.exception("A face could not be examined.")
            self._has_work.clear()
            await self._has_work.wait()
