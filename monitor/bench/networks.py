"""The networks alone, from unaligned crops in memory to their outputs."""

import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from models.alignment import Crop
from models.catalogue import Size
from monitor.bench.figure import Figure
from monitor.core.threads import mapped
from monitor.demo.cast import Cast
from monitor.inference.engine import Engine
from monitor.inference.readers import Pass
from monitor.inference.staging import MOST_FACES, Buffers, stage

_SECONDS = 2.0
_NAMES = {Pass.FULL: "a full pass", Pass.EXAMINATION: "an examination"}


def _repeated(work: Callable[[], object], seconds: float) -> list[float]:
    times_s: list[float] = []
    while sum(times_s) < seconds:
        start_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - start_s)
    return times_s


def _throughput(engine: Engine, crop: Crop, kind: Pass, size: int, threads: int) -> Iterator[Figure]:
    def read() -> None:
        engine.reader.read([Crop(crop.window, crop.matrix) for _ in range(size)], kind)

    runs = list(mapped(partial(_repeated, read), [_SECONDS] * threads, threads, threads))
    rate, p99_s = sum(size * len(each) / sum(each) for each in runs), np.percentile(np.concatenate(runs), 99)
    yield Figure(f"{_NAMES[kind]}, in batches of {size}", rate, "faces a second")
    yield Figure(f"{_NAMES[kind]}, a batch of {size}, p99", 1000 * float(p99_s), "ms")


def networks(engine: Engine) -> Iterator[Figure]:
    """A GPU is fed by two threads, as in the service."""
    actor, on_gpu = Cast(engine.detector).astronaut, engine.device != "cpu"
    crop, buffers = Crop.at(actor.photo, actor.points)[0], Buffers.empty()
    yield Figure("device", engine.device)
    kinds = [Pass.FULL] + [Pass.EXAMINATION] * (engine.size != Size.SMALL)
    for kind, size in itertools.product(kinds, (16, 64, MOST_FACES) if on_gpu else (4,)):
        yield from _throughput(engine, crop, kind, size, threads=2 if on_gpu else 1)
    crops = [Crop(crop.window.copy(), crop.matrix) for _ in range(MOST_FACES)]
    staging_s = np.median(_repeated(lambda: list(stage(crops, buffers)), _SECONDS / 4))
    yield Figure(f"staging {MOST_FACES} faces for a GPU", 1000 * float(staging_s), "ms")
    if on_gpu:
        from monitor.inference.torch_runtime import TorchReader

        assert isinstance(engine.reader, TorchReader)
        for kind in kinds:
            for step, seconds in engine.reader.time_steps(crops, kind).items():
                yield Figure(f"{_NAMES[kind]} of {MOST_FACES} faces: {step}", 1000 * seconds, "ms")
