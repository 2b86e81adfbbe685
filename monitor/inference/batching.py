"""Shares the engine among live streams, off the event loop."""

import asyncio
import itertools
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import av

from monitor.analysis.sampling import Frame
from monitor.analysis.stream import StreamAnalyser
from monitor.inference.engine import Engine

log = logging.getLogger(__name__)
_MOST_IN_BATCH = {"cpu": 4, "cuda": 64}


@dataclass(frozen=True)
class Arrival:
    picture: av.VideoFrame
    at_s: float
    """On the stream's own timeline."""
    received_s: float
    """On the event loop's clock."""


class Stream(Protocol):
    analyser: StreamAnalyser

    def prepare(self) -> None:
        """Called before each analysis, while no thread uses the analyser."""

    async def analysed(self, arrival: Arrival, *, failed: bool) -> None:
        """Called after it. The stream's next frame waits until this returns."""


class Batcher:
    """Holds one frame a stream: a newer one replaces it and keeps its place in the queue."""

    def __init__(self, engine: Engine, workers: int) -> None:
        self._engine, self._workers = engine, workers
        self._waiting: dict[Stream, Arrival] = {}
        self._busy: set[Stream] = set()
        self._has_work = asyncio.Event()

    def offer(self, stream: Stream, arrival: Arrival) -> bool:
        """False if an older frame was dropped for this one."""
        kept_up = stream not in self._waiting
        self._waiting[stream] = arrival
        self._has_work.set()
        return kept_up

    async def run(self) -> None:
        with ThreadPoolExecutor(self._workers, "analysis") as pool:
            async with asyncio.TaskGroup() as tasks:
                for _ in range(self._workers):
                    tasks.create_task(self._work(pool))

    async def _work(self, pool: ThreadPoolExecutor) -> None:
        while True:
            free = (stream for stream in self._waiting if stream not in self._busy)
            streams = list(itertools.islice(free, _MOST_IN_BATCH[self._engine.device]))
            if not streams:
                self._has_work.clear()
                await self._has_work.wait()
                continue
            self._busy.update(streams)
            await self._serve({stream: self._waiting.pop(stream) for stream in streams}, pool)
            self._busy.difference_update(streams)
            self._has_work.set()

    async def _serve(self, batch: dict[Stream, Arrival], pool: ThreadPoolExecutor) -> None:
        for stream in batch:
            stream.prepare()
        failed = await asyncio.get_running_loop().run_in_executor(pool, self._analyse, batch)
        for stream, arrival in batch.items():
            try:
                await stream.analysed(arrival, failed=stream in failed)
            except Exception:
                log.exception("A stream's result could not be recorded.")
                await stream.analysed(arrival, failed=True)

    def _analyse(self, batch: dict[Stream, Arrival]) -> set[Stream]:
        """The streams that could not be analysed. One of them must not fail the others."""
        try:
            self._engine.analyse(
                [
                    (stream.analyser, Frame(each.picture.to_ndarray(format="rgb24"), each.at_s))
                    for stream, each in batch.items()
                ]
            )
        except Exception:
            if len(batch) > 1:
                return {failed for stream, each in batch.items() for failed in self._analyse({stream: each})}
            log.exception("A frame could not be analysed.")
            return set(batch)
        return set()
