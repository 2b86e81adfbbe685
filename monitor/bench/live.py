"""The service on one core, under real WebRTC streams."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from monitor.bench.figure import Figure
from monitor.bench.footage import SIZES, Footage
from monitor.bench.load import SERVE, Load, environment_for, loaded, packets_of
from monitor.core.settings import Settings

_RECEIVER = "monitor.bench.receiver"
_STREAMS = 4
_SETTLE_S, _MEASURE_S = 7.0, 8.0


def _on_one_core(command: Sequence[str], footage: Footage, settings: Settings) -> AbstractAsyncContextManager[Load]:
    return loaded(command, environment_for(settings, footage.folder), {min(os.sched_getaffinity(0))})


async def _cost(load: Load, packets: Sequence[bytes], settle_s: float) -> float:
    """The cores a stream, with its part of what the idle process uses."""
    await load.fill(packets, _STREAMS)
    await asyncio.sleep(settle_s)
    before = await load.sample()
    await asyncio.sleep(_MEASURE_S)
    return (await load.sample()).cores_since(before) / load.streams


async def streams(
    footage: Footage, settings: Settings, baseline: Path | None, *, has_peer: bool
) -> AsyncIterator[Figure]:
    for height_px in SIZES:
        packets, peer = packets_of(footage.call(height_px)), None
        async with _on_one_core([_RECEIVER], footage, settings) as load:
            ceiling = 1 / await _cost(load, packets, 1)
        if has_peer:
            async with _on_one_core([_RECEIVER, str(baseline or "")], footage, settings) as load:
                peer = 1 / await _cost(load, packets, 1)
        async with _on_one_core(SERVE, footage, settings) as load:
            await load.enroll(footage.photo)
            own = 1 / await _cost(load, packets, _SETTLE_S)
            await load.fill(packets, round(0.7 * own), patience_s=_SETTLE_S)
            await asyncio.sleep(_SETTLE_S)
            before = await load.sample()
            await asyncio.sleep(_MEASURE_S)
            after = await load.sample()
        name = f"{height_px}p streams a core"
        yield Figure(name, own)
        yield Figure(f"{name}, ingest alone", ceiling)
        yield Figure(f"{name}, OpenCV", peer)
        yield Figure(f"{name}, as a share of ingest alone", own / ceiling)
        yield Figure(f"{name}, as a multiple of OpenCV's", own / peer if peer else None)
        conditions = f"ms at most, with {load.streams} streams on {after.cores_since(before):.0%} of the core"
        yield Figure(f"{height_px}p frame to verdict, p99", 1000 * after.verdict_s_since(before, 0.99), conditions)


async def overload(footage: Footage, settings: Settings) -> AsyncIterator[Figure]:
    """Streams are offered until the core is full, and then as many again. One of the first turns into a swap."""
    packets = packets_of(footage.call(360))
    async with _on_one_core(SERVE, footage, settings) as load:
        await load.enroll(footage.photo)
        idle = await load.sample()
        await load.add(packets, "Swap")
        await load.fill(packets, 1000, patience_s=_SETTLE_S)
        held, before = load.streams, await load.sample()
        await load.add(packets_of(footage.swap()), "Swap")
        refused = sum([not await load.add(packets) for _ in range(held)])
        await asyncio.sleep(_MEASURE_S)
        after, views = await load.sample(), await load.participants()
    yield Figure("360p streams let in on one core", held, f"using {after.cores_since(before):.0%} of it")
    yield Figure("of as many again, refused", refused)
    yield Figure("verdicts then stale", sum("overloaded" in str(each["reason"]) for each in views))
    yield Figure("frame to verdict then, p99", 1000 * after.verdict_s_since(before, 0.99), "ms at most")
    swap = next(each for each in views if each["participant"] == "Swap")
    yield Figure("a swap that began then", str(swap["verdict"]))
    yield Figure("memory, idle", idle.megabytes, "MB")
    yield Figure("memory a stream", (after.megabytes - idle.megabytes) / len(views), "MB")


async def start(footage: Footage, settings: Settings) -> AsyncIterator[Figure]:
    environment, packets = environment_for(settings, footage.folder), packets_of(footage.call(360))
    async with loaded(SERVE, environment, os.sched_getaffinity(0)) as load:
        await load.enroll(footage.photo)
    start_s = time.perf_counter()
    async with loaded(SERVE, environment, os.sched_getaffinity(0)) as load:
        ready_s = time.perf_counter()
        await load.add(packets)
        while time.perf_counter() < ready_s + 10:
            if any(each["verdict"] != "undecided" for each in await load.participants()):
                break
            await asyncio.sleep(0.03)
        decided_s = time.perf_counter()
    yield Figure("start of `serve` to listening", ready_s - start_s, "s")
    yield Figure("start of `serve` to a stream's first verdict", decided_s - start_s, "s")
    replay = ["replay", str(footage.photo), "--reference", str(footage.photo)]
    for name, flags in (("`--help`", ["--help"]), ("start of `replay` to a still's verdict", replay)):
        start_s, command = time.perf_counter(), [sys.executable, "-m", "monitor", *flags]
        await asyncio.to_thread(subprocess.run, command, env=environment, stdout=subprocess.DEVNULL)
        yield Figure(name, time.perf_counter() - start_s, "s")
