import asyncio
import threading
import weakref
from contextlib import asynccontextmanager

import av

from monitor.inference.batching import Arrival, Batcher


class HeldEngine:
    device = "cpu"

    def __init__(self):
        self.batches, self.go = [], threading.Event()

    def analyse(self, work):
        self.go.wait(10)
        if any(analyser == "broken" for analyser, _ in work):
            raise RuntimeError("this stream breaks the engine")
        self.batches.append([(analyser, frame.at_s) for analyser, frame in work])


class Stream:
    def __init__(self, name):
        self.analyser, self.outcomes = name, asyncio.Queue()

    def prepare(self):
        pass

    async def analysed(self, arrival, *, failed):
        self.outcomes.put_nowait(failed)


def arrival(at_s):
    return Arrival(av.VideoFrame(64, 64, "yuv420p"), at_s, 0)


@asynccontextmanager
async def running(engine, workers):
    batcher = Batcher(engine, workers)
    async with asyncio.timeout(20), asyncio.TaskGroup() as tasks:
        task = tasks.create_task(batcher.run())
        yield batcher
        task.cancel()


async def test_stream_that_outruns_the_engine_keeps_one_frame_the_newest():
    engine, stream, alive = HeldEngine(), Stream("a"), weakref.WeakSet()
    async with running(engine, workers=2) as batcher:
        for at_s in range(500):
            alive.add(each := arrival(at_s))
            batcher.offer(stream, each)
            await asyncio.sleep(0.01 if at_s == 0 else 0)
        assert len(alive) == 2
        engine.go.set()
        await stream.outcomes.get(), await stream.outcomes.get()
    assert engine.batches == [[("a", 0)], [("a", 499)]]


async def test_waiting_streams_share_a_batch_and_a_broken_one_fails_alone():
    engine, streams = HeldEngine(), [Stream(name) for name in ("a", "b", "broken")]
    engine.go.set()
    async with running(engine, workers=1) as batcher:
        for chosen, failures in ((streams[:2], [False, False]), (streams, [False, False, True])):
            for stream in chosen:
                batcher.offer(stream, arrival(0))
            assert [await stream.outcomes.get() for stream in chosen] == failures
    assert engine.batches[0] == [("a", 0), ("b", 0)]
