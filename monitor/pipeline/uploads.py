"""Reviews uploaded recordings, one at a time. The video lies in a file with no name, which ends with its review."""

import asyncio
import logging
import threading
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO, Literal

from pydantic import TypeAdapter
from sqlalchemy import select, update
from sqlalchemy.exc import SQLAlchemyError

from monitor.alerts.records import finding_of
from monitor.alerts.writer import AlertWriter
from monitor.core.errors import FullError, InputError, NotFoundError
from monitor.core.verdicts import Scores, Verdict
from monitor.decision.features import Claim
from monitor.decision.score_history import Moment
from monitor.inference.engine import Engine
from monitor.pipeline.people_cache import PeopleCache
from monitor.pipeline.replay import Claims, Followed, follow
from monitor.sources.recordings import Recording
from monitor.store.database import Database
from monitor.store.tables import RecordingRow, now

log = logging.getLogger(__name__)
MOST_WAITING = 4
_SILENT_AFTER = timedelta(seconds=15)


@dataclass(frozen=True)
class Outcome:
    status: Literal["waiting", "running", "done", "failed"]
    reason: str = ""
    progress: float | None = None
    verdict: Verdict | None = None
    scores: Scores = field(default_factory=Scores)
    seconds: float = 0
    timeline: list[Moment] = field(default_factory=list)


@dataclass(frozen=True)
class Review(Outcome):
    id: int = 0
    name: str = ""
    claims: str | None = None
    created_at: datetime | None = None


_OUTCOME = TypeAdapter(Outcome)
_CUT_OFF = Outcome("failed", "The service stopped before the review ended. Upload the recording again.")


class Uploads:
    def __init__(
        self, database: Database, engine: Engine, people: PeopleCache, writer: AlertWriter, frames_per_second: float
    ) -> None:
        self._database, self._engine, self._people, self._writer = database, engine, people, writer
        self._frames_per_second = frames_per_second
        self._waiting: asyncio.Queue[tuple[RecordingRow, IO[bytes], Claims]] = asyncio.Queue(MOST_WAITING)
        self._unfinished: dict[int, Outcome] = {}
        self._stopping = threading.Event()

    def check_room(self) -> None:
        if self._waiting.full():
            raise FullError(f"{MOST_WAITING} recordings are waiting already. Try again when one is done.")

    async def add(self, name: str, file: IO[bytes], claim: Claims) -> Review:
        """It owns `file` from here on."""
        claims = claim.name if isinstance(claim, Claim) else None
        row = RecordingRow(name=name, claims=claims, **self._progress(Outcome("waiting")))
        row = await asyncio.to_thread(self._write, row)
        self._unfinished[row.id] = Outcome("waiting")
        await self._waiting.put((row, file, claim))
        return self._review(row)

    def _write(self, row: RecordingRow) -> RecordingRow:
        with self._database.write() as session:
            return session.merge(row)

    def _progress(self, outcome: Outcome) -> dict[str, object]:
        interim = _OUTCOME.dump_python(outcome, mode="json")
        return {"interim": interim, "heard_at": now()} if self._database.is_shared else {}

    async def share_progress(self) -> None:
        def write(recording_id: int, progress: dict[str, object]) -> None:
            with self._database.write(in_turn=False) as session:
                session.execute(update(RecordingRow).where(RecordingRow.id == recording_id).values(progress))

        for recording_id, outcome in list(self._unfinished.items()):
            if outcome.status in ("waiting", "running") and (progress := self._progress(outcome)):
                await asyncio.to_thread(write, recording_id, progress)

    def _review(self, row: RecordingRow) -> Review:
        is_recent = row.id not in self._unfinished and row.heard_at and now() - row.heard_at < _SILENT_AFTER
        stored = row.outcome or (row.interim if is_recent else None)
        outcome = _OUTCOME.validate_python(stored) if stored else self._unfinished.get(row.id, _CUT_OFF)
        return Review(**vars(outcome), id=row.id, name=row.name, claims=row.claims, created_at=row.created_at)

    def newest(self, limit: int, before: int | None) -> list[Review]:
        query = select(RecordingRow).order_by(RecordingRow.id.desc()).limit(limit)
        with self._database.read() as session:
            rows = session.scalars(query.where(RecordingRow.id < before) if before else query)
            return [replace(self._review(row), timeline=[]) for row in rows]

    def review(self, recording_id: int) -> Review:
        with self._database.read() as session:
            if row := session.get(RecordingRow, recording_id):
                return self._review(row)
        raise NotFoundError("There is no such recording.")

    async def run(self) -> None:
        self._stopping.clear()
        try:
            while True:
                row, file, claim = await self._waiting.get()
                try:
                    outcome = await self._examine(row, file, claim)
                except InputError as error:
                    outcome = Outcome("failed", str(error))
                except Exception:
                    log.exception("Recording %d could not be reviewed.", row.id)
                    outcome = Outcome("failed", "The review failed. The service's log has the cause.")
                self._unfinished[row.id], row.outcome = outcome, _OUTCOME.dump_python(outcome, mode="json")
                try:
                    await asyncio.to_thread(self._write, row)
                except SQLAlchemyError:
                    log.exception("The outcome of recording %d could not be stored.", row.id)
                else:
                    self._unfinished[row.id] = replace(outcome, timeline=[])  # for a reader who saw the row before
        finally:
            self._stopping.set()

    async def _examine(self, row: RecordingRow, file: IO[bytes], claim: Claims) -> Outcome:
        recording = Recording(Path(row.name), file)

        def on_frame(*_: object) -> None:
            if self._stopping.is_set():
                raise InputError(_CUT_OFF.reason)
            share = min(recording.seconds / recording.stated_seconds, 1) if recording.stated_seconds else None
            self._unfinished[row.id] = Outcome("running", progress=share)

        def analyse() -> Followed:
            with file:
                return follow(recording, claim, self._engine, self._frames_per_second, on_frame)

        followed = await asyncio.to_thread(analyse)
        for face in followed.alerting:
            leads = await asyncio.to_thread(self._people.leads_of, face)
            finding = finding_of(face, row.name, f"Face {face.track}", followed.timeline, leads, self._engine.limits)
            await self._writer.write(replace(finding, recording_id=row.id))
        decision = followed.decision
        reason = f"{decision.reason} {recording.warning or ''}".strip()
        return Outcome("done", reason, 1, decision.verdict, decision.scores, recording.seconds, followed.timeline)
