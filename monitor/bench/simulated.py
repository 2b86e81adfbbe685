"""Workers without video. They answer the API over Ray and write to the store, as real ones do."""

import asyncio
import itertools
import time
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

from monitor.alerts.records import Finding
from monitor.alerts.resuming import Resumable
from monitor.core.settings import Settings
from monitor.core.verdicts import Scores, Verdict
from monitor.inference.engine import Engine
from monitor.pipeline.recorder import Recorder
from monitor.pipeline.routines import keep_running
from monitor.pipeline.session import Detail
from monitor.pipeline.storage import Store
from monitor.pipeline.views import FaceView, Link, ParticipantStatus, ParticipantView, Report

A_WORKER, _A_CALL = 16, 8
_CHANGES_EVERY_S, _REASON = 60.0, "The face matches the claimed person's, and shows no sign of a swap."


class Stage:
    """One process plays all the workers. Each participant's verdict changes once a minute."""

    def __init__(self, settings: Settings, participants: int, finding: Finding, thumbnail: str) -> None:
        engine = Engine.from_settings(settings)
        self._store, self._finding, self._started_at = Store(settings, engine), finding, time.time()
        scores = Scores(0.9, 0.1, 0.1)
        face = FaceView(1, Verdict.VERIFIED, _REASON, scores, (0.3, 0.2, 0.7, 0.8), thumbnail, None)
        everyone = [
            (
                f"Call {at // _A_CALL}",
                ParticipantView(f"Caller {at}", "Someone", Link.LIVE, face.verdict, _REASON, scores, faces=[face]),
            )
            for at in range(participants)
        ]
        self._floors = [
            {(call, view.participant): view for call, view in everyone[start : start + A_WORKER]}
            for start in range(0, participants, A_WORKER)
        ]
        self._recorders = [Recorder(self._store.history, engine.id) for _ in self._floors]
        self._turns = itertools.cycle(
            [(floor, key) for at in range(A_WORKER) for floor in self._floors for key in list(floor)[at : at + 1]]
        )
        self._a_second, self._rounds, self._changed_s = participants / _CHANGES_EVERY_S, 0, time.monotonic()
        self._task = asyncio.create_task(keep_running((0.5, self._record)))

    async def _record(self) -> None:
        changes = int(self._a_second * (time.monotonic() - self._changed_s))
        self._changed_s += changes / self._a_second
        for floor, key in itertools.islice(self._turns, changes):
            other = Verdict.UNDECIDED if floor[key].verdict is Verdict.VERIFIED else Verdict.VERIFIED
            floor[key] = replace(floor[key], verdict=other)
        for floor, recorder in zip(self._floors, self._recorders, strict=True):
            recorder.observe((call, view) for (call, _), view in floor.items())
            if recorder.has_news:
                await asyncio.to_thread(recorder.save)
            await asyncio.sleep(0)
        self._rounds += 1

    async def report(self, worker: int) -> tuple[Report, list[object]]:
        standings = [
            ParticipantStatus(*key, view.claims, view.link, view.verdict) for key, view in self._floors[worker].items()
        ]
        return Report(standings, len(standings), 0.7, True, False, False, started_at=self._started_at), []

    async def call(self, worker: int, method: str, asked: Any, _: Detail | None = None) -> object:
        floor = self._floors[worker]
        return floor[asked] if method == "ask_about" else {key: floor[key] for key in asked}

    async def alert(self, call: str) -> None:
        await asyncio.to_thread(self._store.alerts.resume_or_save, replace(self._finding, call=call), Resumable())

    async def progress(self) -> tuple[int, float]:
        """How often every worker's history has been saved, and the CPU so far."""
        return self._rounds, time.process_time()


def one_of(stage: Any, worker: int) -> Any:
    """Looks like the handle of one worker's actor."""
    return SimpleNamespace(
        report=SimpleNamespace(remote=partial(stage.report.remote, worker)),
        call=SimpleNamespace(remote=partial(stage.call.remote, worker)),
    )
