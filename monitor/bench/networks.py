"""The networks alone, from unaligned crops in memory to their outputs."""

import time
from collections.abc import Iterator

import numpy as np

from models.alignment import Crop
from monitor.bench.figure import Figure
from monitor.demo.cast import Cast
from monitor.inference.engine import Engine

_SECONDS = 2.0


def networks(engine: Engine) -> Iterator[Figure]:
    actor, on_gpu = Cast(engine.detector).astronaut, engine.device != "cpu"
    crop = Crop.at(actor.photo, actor.points)[0]
    yield Figure("device", engine.device)
    for size in (16, 64, 256) if on_gpu else (4,):
        times_s: list[float] = []
        while sum(times_s) < _SECONDS:
            crops, start_s = [Crop(crop.window, crop.matrix) for _ in range(size)], time.perf_counter()
            engine.reader.full_pass(crops)
            times_s.append(time.perf_counter() - start_s)
        yield Figure(f"all networks, in batches of {size}", size * len(times_s) / sum(times_s), "faces a second")
        yield Figure(f"a batch of {size}, p99", 1000 * float(np.percentile(times_s, 99)), "ms")
