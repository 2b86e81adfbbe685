"""Runs background tasks, so that none fails in silence."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeAlias

from sqlalchemy.exc import OperationalError

log = logging.getLogger(__name__)
Job: TypeAlias = tuple[Callable[[], Awaitable[None]], float | None]
"""A function, and the seconds between its runs. With None it runs all the time."""
_FIRST_RESTART_S, _LATEST_RESTART_S = 1.0, 60.0


async def _supervise(work: Callable[[], Awaitable[None]], every_s: float | None) -> None:
    name = (work.func if isinstance(work, partial) else work).__qualname__
    wait_s, is_store_away = every_s or 0, False
    while True:
        await asyncio.sleep(wait_s)
        started_s = time.monotonic()
        try:
            await work()
            if every_s is None:
                return
            is_store_away = False
        except Exception as error:
            backoff_s = 2 * wait_s if time.monotonic() - started_s < _LATEST_RESTART_S else 0
            wait_s = every_s or min(max(backoff_s, _FIRST_RESTART_S), _LATEST_RESTART_S)
            if not isinstance(error, OperationalError):
                log.exception("The task `%s` failed. It starts again in %g s.", name, wait_s)
            elif not is_store_away:
                log.warning("The task `%s` cannot reach the store. It keeps trying.", name)
            is_store_away = isinstance(error, OperationalError)


async def supervise(*jobs: Job) -> None:
    """A job that fails logs its cause and starts again, and the others go on."""
    async with asyncio.TaskGroup() as tasks:
        for job in jobs:
            tasks.create_task(_supervise(*job))


@asynccontextmanager
async def in_background(
    work: Coroutine[object, object, None], stop: Callable[[], object] | None = None
) -> AsyncIterator[None]:
    """If `work` fails, the block ends with that error. Unlike a task group, it wraps no error in a group."""
    task, owner = asyncio.create_task(work), asyncio.current_task()

    def interrupt(_: object) -> None:
        if owner and not task.cancelled() and task.exception():
            owner.cancel()

    task.add_done_callback(interrupt)
    try:
        yield
    finally:
        task.remove_done_callback(interrupt)
        (stop or task.cancel)()
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()


class StreamTasks:
    """Owns the tasks that come and go with streams. One that fails logs its cause and ends no other."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[object, object, None]) -> asyncio.Task[None]:
        self._running.add(task := asyncio.create_task(work))
        task.add_done_callback(self._finish)
        return task

    def _finish(self, task: asyncio.Task[None]) -> None:
        self._running.remove(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A stream's task failed.", exc_info=error)

    async def run(self) -> None:
        """Cancelling this ends them all."""
        try:
            await asyncio.Event().wait()
        finally:
            for task in self._running:
                task.cancel()
            await asyncio.gather(*self._running, return_exceptions=True)
