"""Shares the engine among live streams, off the event loop."""

import asyncio
import heapq
import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, TypeVar
from weakref import WeakKeyDictionary

import av
from av.video.reformatter import VideoReformatter

from monitor.core.frames import Frame
from monitor.decision.analyser import StreamAnalyser
from monitor.decision.face import Examination
from monitor.inference.engine import Engine
from monitor.inference.examiner import Examiner

log = logging.getLogger(__name__)
T = TypeVar("T")
_MOST_IN_BATCH = {"cpu": 2, "cuda": 64}
_STEADY_WAITS_S = 0.3


@dataclass(frozen=True)
class Arrival:
    picture: av.VideoFrame
    at_s: float
    """On the stream's own timeline."""
    received_s: float
    """On the event loop's clock."""


class Stream(Protocol):
    analyser: StreamAnalyser
    is_steady: bool
    """Nothing in it is new or changing, so its frames can wait a little."""

    def prepare(self, arrival: Arrival) -> bool:
        """Called while no thread uses the analyser. False if this frame need not be analysed."""

    def review(self, arrival: Arrival) -> None:
        """Called on the analysis thread, straight after the analysis."""

    async def analysed(self, arrival: Arrival, *, failed: bool) -> None:
        """Called after that, on the event loop. The stream's next frame waits until this returns."""


def _each(streams: Iterable[Stream], work: Callable[[Stream], T]) -> dict[Stream, T]:
    """Those whose work fails are left out."""
    done = {}
    for stream in streams:
        try:
            done[stream] = work(stream)
        except Exception:
            log.exception("A frame could not be analysed.")
    return done


class Batcher:
    """Holds one frame a stream: a newer one replaces it and keeps its place. Steady streams go last."""

    def __init__(self, engine: Engine, workers: int) -> None:
        self._engine, self._workers = engine, workers
        self._waiting: dict[Stream, Arrival] = {}
        self._since_s: dict[Stream, float] = {}
        self._busy: set[Stream] = set()
        self._converters: WeakKeyDictionary[Stream, VideoReformatter] = WeakKeyDictionary()
        self._has_work = asyncio.Event()
        self.examiner = Examiner(engine, max(workers // 2, 1))

    def offer(self, stream: Stream, arrival: Arrival) -> bool:
        """False if an older frame was dropped for this one."""
        kept_up = stream not in self._waiting
        if not kept_up or stream in self._busy or stream.prepare(arrival):
            self._waiting[stream] = arrival
            self._since_s.setdefault(stream, arrival.received_s)
            self._has_work.set()
        return kept_up

    def longest_wait_s(self, now_s: float) -> float:
        return now_s - min(self._since_s.values(), default=now_s)

    async def run(self) -> None:
        with ThreadPoolExecutor(self._workers, "analysis") as pool:
            async with asyncio.TaskGroup() as tasks:
                for _ in range(self._workers):
                    tasks.create_task(self._work(pool))

    async def _work(self, pool: ThreadPoolExecutor) -> None:
        while True:
            free = (stream for stream in self._waiting if stream not in self._busy)
            streams = heapq.nsmallest(
                _MOST_IN_BATCH[self._engine.device],
                free,
                key=lambda each: self._since_s[each] + each.is_steady * _STEADY_WAITS_S,
            )
            if not streams:
                self._has_work.clear()
                await self._has_work.wait()
                continue
            self._busy.update(streams)
            try:
                await self._serve({stream: self._waiting.pop(stream) for stream in streams}, pool)
            finally:
                self._busy.difference_update(streams)
            self._has_work.set()

    async def _serve(self, batch: dict[Stream, Arrival], pool: ThreadPoolExecutor) -> None:
        for stream in batch:
            del self._since_s[stream]
            self._converters.setdefault(stream, VideoReformatter())  # setting one up costs more than a conversion
        if not (batch := {stream: arrival for stream, arrival in batch.items() if stream.prepare(arrival)}):
            return
        analysed = await asyncio.get_running_loop().run_in_executor(pool, self._analyse, batch)
        for stream, arrival in batch.items():
            self.examiner.submit(stream, analysed.get(stream, ()))
            try:
                await stream.analysed(arrival, failed=stream not in analysed)
            except Exception:
                log.exception("A stream's result could not be recorded.")
                await stream.analysed(arrival, failed=True)

    def _frame(self, stream: Stream, arrival: Arrival) -> Frame:
        picture = self._converters[stream].reformat(arrival.picture, format="rgb24", threads=1)
        return Frame(picture.to_ndarray(), arrival.at_s)

    def _analyse(self, batch: dict[Stream, Arrival]) -> dict[Stream, list[Examination]]:
        """The streams that could be analysed, with what they want examined.

        One must not fail the others, and none may see its frame twice.
        """

        def absorb(stream: Stream) -> list[Examination]:
            wanted = stream.analyser.absorb(seen[stream], readings[stream])
            stream.review(batch[stream])
            return wanted

        seen = _each(batch, lambda stream: stream.analyser.observe(self._frame(stream, batch[stream])))
        try:
            readings = dict(zip(seen, self._engine.read_faces(list(seen.values())), strict=True))
        except Exception:
            readings = _each(seen, lambda stream: self._engine.read_faces([seen[stream]])[0])
        return _each(readings, absorb)
