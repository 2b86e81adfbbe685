"""Jobs that run again and again, whatever became of the last run."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import TypeAlias

from sqlalchemy.exc import OperationalError

log = logging.getLogger(__name__)
Job: TypeAlias = Callable[[], Awaitable[None]]


async def _every(seconds: float, job: Job) -> None:
    was_failing = False
    while True:
        await asyncio.sleep(seconds)
        try:
            await job()
            was_failing = False
        except OperationalError:
            if not was_failing:
                log.warning("The routine `%s` cannot reach the store. It keeps trying.", job.__name__)
            was_failing = True
        except Exception:
            log.exception("The routine `%s` failed. It runs again in %g s.", job.__name__, seconds)


async def keep_running(*jobs: Job | tuple[float, Job]) -> None:
    """A job alone runs for good. One with a number of seconds runs that often."""

    async def run(job: Job | tuple[float, Job]) -> None:
        await (_every(*job) if isinstance(job, tuple) else job())

    async with asyncio.TaskGroup() as tasks:
        for job in jobs:
            tasks.create_task(run(job))


@asynccontextmanager
async def in_background(work: Coroutine[object, object, None]) -> AsyncIterator[None]:
    """Unlike a task group, it leaves an error of its block as it is."""
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
