"""The networks alone, from unaligned crops in memory to their outputs."""

import itertools
import time
from collections.abc import Iterator

import numpy as np

from models.alignment import Crop
from models.catalogue import Size
from monitor.bench.figure import Figure
from monitor.demo.cast import Cast
from monitor.inference.engine import Engine
from monitor.inference.readers import Pass

_SECONDS = 2.0


def networks(engine: Engine) -> Iterator[Figure]:
    actor, on_gpu = Cast(engine.detector).astronaut, engine.device != "cpu"
    crop = Crop.at(actor.photo, actor.points)[0]
    yield Figure("device", engine.device)
    passes = {Pass.FULL: "a full pass"} | ({Pass.EXAMINATION: "an examination"} if engine.size != Size.SMALL else {})
    for (kind, name), size in itertools.product(passes.items(), (16, 64, 256) if on_gpu else (4,)):
        times_s: list[float] = []
        while sum(times_s) < _SECONDS:
            crops, start_s = [Crop(crop.window, crop.matrix) for _ in range(size)], time.perf_counter()
            engine.reader.read(crops, kind)
            times_s.append(time.perf_counter() - start_s)
        yield Figure(f"{name}, in batches of {size}", size * len(times_s) / sum(times_s), "faces a second")
        yield Figure(f"{name}, a batch of {size}, p99", 1000 * float(np.percentile(times_s, 99)), "ms")
