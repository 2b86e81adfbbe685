"""Whether the service's memory grows as participants come and go."""

import asyncio
import os
from collections.abc import AsyncIterator

from monitor.bench.figure import Figure
from monitor.bench.footage import Footage
from monitor.bench.load import SERVE, environment_for, loaded, packets_of
from monitor.core.settings import Settings

_AT_ONCE, _STAY_S, _REST_S = 2, 0.4, 3.0


async def churn(footage: Footage, settings: Settings, joins: int) -> AsyncIterator[Figure]:
    """The first stream loads the decoder and the networks' buffers, so growth is also given from there."""
    packets, samples = packets_of(footage.call(360)), []

    async def visit(number: int) -> None:
        async with load.stream(packets, str(number)):
            await asyncio.sleep(_STAY_S)

    environment = environment_for(settings, footage.folder, max_streams="64")
    async with loaded(SERVE, environment, os.sched_getaffinity(0)) as load:
        await load.enroll(footage.photo)
        idle = (await load.sample()).megabytes
        for first in range(0, joins, _AT_ONCE):
            await asyncio.gather(*map(visit, range(first, first + _AT_ONCE)))
            samples.append((await load.sample()).megabytes)
        await asyncio.sleep(_REST_S)
        end = (await load.sample()).megabytes
    yield Figure("memory before any stream", idle, "MB")
    yield Figure(f"memory after the first {_AT_ONCE} joins and leaves", samples[0], "MB")
    yield Figure("most memory on the way", max(samples), "MB")
    yield Figure(f"memory after {joins:,} joins and leaves", end, "MB")
    yield Figure("that, to the memory before any stream", end / idle, "times")
    yield Figure("that, to the memory after the first joins", end / samples[0], "times")
