"""Workers without video. They answer the API over Ray and write to the store, as real ones do."""

import asyncio
import itertools
import time
from dataclasses import replace
from typing import Any

from monitor.alerts.incidents import Incidents
from monitor.alerts.outbox import Outbox
from monitor.alerts.records import Finding
from monitor.alerts.writer import AlertWriter
from monitor.core.metrics import Metrics
from monitor.core.settings import Settings
from monitor.core.streams import ConnectionState
from monitor.core.tasks import supervise
from monitor.core.verdicts import Scores, Verdict
from monitor.inference.engine import Engine
from monitor.pipeline.recorder import Recorder
from monitor.pipeline.views import Detail, FaceView, ParticipantStatus, ParticipantView, Report
from monitor.pipeline.worker import Worker
from monitor.store.store import Store

A_WORKER, _A_CALL = 16, 8
_CHANGES_EVERY_S, _REASON = 60.0, "The face matches the claimed person's, and shows no sign of a swap."


class Simulation:
    """One process simulates all the workers. Each participant's verdict changes once a minute."""

    def __init__(self, settings: Settings, participants: int, finding: Finding, thumbnail: str) -> None:
        engine = Engine.from_settings(settings)
        self._store, self._finding, self._started_at = Store(settings), finding, time.time()
        scores = Scores(0.9, 0.1, 0.1)
        face = FaceView(1, Verdict.VERIFIED, _REASON, scores, (0.3, 0.2, 0.7, 0.8), thumbnail, None)
        view = ParticipantView("", "Someone", ConnectionState.LIVE, face.verdict, _REASON, scores, faces=[face])
        everyone = [(f"Call {at // _A_CALL}", replace(view, participant=f"Caller {at}")) for at in range(participants)]
        self._workers = [
            {(call, view.participant): view for call, view in everyone[start : start + A_WORKER]}
            for start in range(0, participants, A_WORKER)
        ]
        database = self._store.database
        self._writer = AlertWriter(database, engine, Outbox(database, settings), Metrics())
        self._recorders = [Recorder(self._store.history, engine.id) for _ in self._workers]
        turns = ((views, key) for at in range(A_WORKER) for views in self._workers for key in list(views)[at : at + 1])
        self._turns = itertools.cycle(turns)
        self._a_second, self._rounds, self._changed_s = participants / _CHANGES_EVERY_S, 0, time.monotonic()
        self._task = asyncio.create_task(supervise((self._record, 0.5)))

    async def _record(self) -> None:
        changes = int(self._a_second * (time.monotonic() - self._changed_s))
        self._changed_s += changes / self._a_second
        for views, key in itertools.islice(self._turns, changes):
            other = Verdict.UNDECIDED if views[key].verdict is Verdict.VERIFIED else Verdict.VERIFIED
            views[key] = replace(views[key], verdict=other)
        for views, recorder in zip(self._workers, self._recorders, strict=True):
            recorder.observe((call, view) for (call, _), view in views.items())
            if recorder.has_news:
                await asyncio.to_thread(recorder.save)
            await asyncio.sleep(0)
        self._rounds += 1

    async def report(self, worker: int) -> tuple[Report, list[object]]:
        views = self._workers[worker]
        statuses = [ParticipantStatus(*key, view.claims, view.link, view.verdict) for key, view in views.items()]
        return Report(statuses, len(statuses), 0.7, True, False, False, started_at=self._started_at), []

    async def call(self, worker: int, method: object, asked: Any, _: Detail | None = None) -> object:
        views = self._workers[worker]
        return views[asked] if method is Worker.ask_about else {key: views[key] for key in asked}

    async def alert(self, call: str) -> None:
        await asyncio.to_thread(self._writer.save, replace(self._finding, call=call), Incidents())

    async def progress(self) -> tuple[int, float]:
        """How often every worker's history has been saved, and the CPU so far."""
        return self._rounds, time.process_time()
