import asyncio
import threading
import weakref
from contextlib import asynccontextmanager

import av
import pytest

from monitor.inference.batching import Arrival, Batcher


class HeldEngine:
    device = "cpu"

    def __init__(self):
        self.batches, self.go = [], threading.Event()

    def read_faces(self, seen):
        self.go.wait(10)
        if any(name == "read" for name, _ in seen):
            raise RuntimeError("this stream breaks the engine")
        self.batches += [seen] if seen else []
        return seen


class Stream:
    """It is its own analyser. One that is named after a step fails at it."""

    def __init__(self, name, is_steady=False):
        self.name, self.analyser, self.outcomes, self.is_steady = name, self, asyncio.Queue(), is_steady
        self.steps = []

    def _take(self, step):
        self.steps.append(step)
        assert step != self.name

    def observe(self, frame):
        self._take("observe")
        return self.name, frame.at_s

    def absorb(self, observations, readings):
        self._take("absorb")
        return []

    def prepare(self, arrival):
        return True

    def review(self, arrival):
        self._take("review")

    async def analysed(self, arrival, *, failed):
        self.outcomes.put_nowait(failed)


def arrival(at_s, received_s=0):
    return Arrival(av.VideoFrame(64, 64, "yuv420p"), at_s, received_s)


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


@pytest.mark.parametrize("step", ["observe", "read", "absorb", "review"])
async def test_waiting_streams_share_a_batch_in_which_a_broken_one_fails_alone_and_no_frame_counts_twice(step):
    engine, streams = HeldEngine(), [Stream(name) for name in ("a", "b", step)]
    engine.go.set()
    async with running(engine, workers=1) as batcher:
        for chosen, failures in ((streams[:2], [False, False]), (streams[1:], [False, True])):
            for stream in chosen:
                batcher.offer(stream, arrival(0))
            assert [await stream.outcomes.get() for stream in chosen] == failures
    assert (engine.batches[0], streams[1].steps) == ([("a", 0), ("b", 0)], ["observe", "absorb", "review"] * 2)


async def test_doubtful_streams_go_before_steady_ones_but_do_not_starve_them():
    engine = HeldEngine()
    streams = {Stream("long waiting", True): 0, Stream("steady", True): 0.9, Stream("new"): 1, Stream("newer"): 1.1}
    engine.go.set()
    async with running(engine, workers=1) as batcher:
        for stream, received_s in streams.items():
            batcher.offer(stream, arrival(0, received_s))
        for stream in streams:
            await stream.outcomes.get()
    assert [name for batch in engine.batches for name, _ in batch] == ["long waiting", "new", "newer", "steady"]
