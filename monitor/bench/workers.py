"""How many streams one worker on Ray holds, and how many two."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Sequence

from monitor.bench.figure import Figure
from monitor.bench.footage import Footage
from monitor.bench.load import SERVE, Load, environment_for, loaded, packets_of
from monitor.core.settings import Settings, usable_cores

_FULL = 0.8  # of a core; just below where a worker eases off
_SETTLE_S, _MEASURE_S, _ROUNDS, _START_S = 7.0, 10.0, 5, 60.0


async def _await_workers(load: Load, count: int) -> None:
    async with asyncio.timeout(_START_S):
        while True:
            workers = (await load.client.get("/api/workers")).raise_for_status().json()["items"]
            if sum(each["takes_streams"] for each in workers) == count:
                return
            await asyncio.sleep(0.3)


async def _cores(load: Load) -> tuple[float, float]:
    """Those that the service uses, with its API, and those that the load generator does."""
    await asyncio.sleep(_SETTLE_S)
    before, own_s = await load.sample(), time.process_time()
    await asyncio.sleep(_MEASURE_S)
    after = await load.sample()
    return after.cores_since(before), (time.process_time() - own_s) / (after.at_s - before.at_s)


async def _fill(load: Load, packets: Sequence[bytes], workers: int) -> tuple[float, float]:
    """Until the workers' cores are full, or the machine's."""
    wanted = 5 * workers
    for _ in range(_ROUNDS):
        await load.fill(packets, wanted, patience_s=_SETTLE_S)
        service, generator = await _cores(load)
        wanted = int(load.streams * _FULL * min(workers / service, usable_cores() / (service + generator)))
        if wanted <= load.streams:
            break
    return service, generator


async def workers(footage: Footage, settings: Settings) -> AsyncIterator[Figure]:
    packets, held, corrected = packets_of(footage.call(360)), [], []
    for count, name in enumerate(("one worker", "two workers"), 1):
        environment = environment_for(settings, footage.folder, cluster="local", most_workers=str(count))
        async with loaded(SERVE, environment, os.sched_getaffinity(0)) as load:
            await load.enroll(footage.photo)
            await _await_workers(load, count)
            service, generator = await _fill(load, packets, count)
            held.append(sum(each["verdict"] != "undecided" for each in await load.participants()))
        corrected.append(held[-1] * _FULL * count / service)
        yield Figure(f"360p streams with a fresh verdict, {name}", held[-1], f"of {load.streams}")
        yield Figure(f"cores of the service, {name}", service)
        yield Figure(f"cores of the load generator, {name}", generator, f"of {usable_cores()}")
        yield Figure(f"streams on {_FULL:.0%} of a core each, {name}", corrected[-1])
    yield Figure("two workers to one, beside the generator", held[1] / held[0], "times")
    yield Figure("two workers to one, given the generator's CPU too", corrected[1] / corrected[0], "times")
