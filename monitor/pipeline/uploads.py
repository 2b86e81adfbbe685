"""Reviews uploaded recordings, which take turns. The video lies in a file with no name, which ends with its review."""

import asyncio
import logging
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO, Any, Literal

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from monitor.alerts.records import FullFrame, finding_of
from monitor.alerts.wording import label
from monitor.alerts.writer import AlertWriter
from monitor.core.errors import ConflictError, FullError, InputError, NotFoundError
from monitor.core.frames import Frame
from monitor.core.verdicts import Scores, Verdict
from monitor.decision.analyser import StreamAnalyser
from monitor.decision.face import Face
from monitor.decision.features import Claim
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.decision.observations import IncidentKey
from monitor.decision.score_history import Moment
from monitor.inference.engine import Engine
from monitor.pipeline.following import Claims, Followed, follow
from monitor.pipeline.people_cache import PeopleCache
from monitor.pipeline.turns import Turns
from monitor.sources.recordings import Recording
from monitor.store.database import Database
from monitor.store.pages import NewestFirst, Page
from monitor.store.tables import RecordingRow, now
from monitor.vision.observation import Box

log = logging.getLogger(__name__)
MOST_AT_ONCE = 5
_TURN_S, _RETRY_S = 1.0, 5.0
_SILENT_AFTER = timedelta(seconds=15)


@dataclass(frozen=True)
class FaceResult:
    participant: str
    """As its incident calls it."""
    person: str | None
    """Whom it was checked against."""
    verdict: Verdict
    reason: str
    scores: Scores
    box: Box | None
    """Where it was last seen."""


@dataclass(frozen=True)
class Outcome:
    status: Literal["waiting", "running", "done", "failed"]
    reason: str = ""
    progress: float | None = None
    verdict: Verdict | None = None
    scores: Scores = field(default_factory=Scores)
    seconds: float = 0
    timeline: list[Moment] = field(default_factory=list)
    faces: list[FaceResult] = field(default_factory=list)
    gallery: bool = False
    cancelled: bool = False

    @property
    def is_pending(self) -> bool:
        return self.status in ("waiting", "running")


@dataclass(frozen=True)
class Review(Outcome):
    id: int = 0
    name: str = ""
    claims: str | None = None
    created_at: datetime | None = None


@dataclass
class _Job:
    id: int
    name: str
    file: IO[bytes]
    claim: Claims
    outcome: Outcome
    is_stopped: bool = False


_OUTCOME = TypeAdapter(Outcome)
_CUT_OFF = Outcome("failed", "The service stopped before the review ended. Upload the recording again.")


class Uploads:
    def __init__(
        self, database: Database, engine: Engine, people: PeopleCache, writer: AlertWriter, frames_per_second: float
    ) -> None:
        self._database, self._engine, self._people, self._writer = database, engine, people, writer
        self._frames_per_second, self._turns = frames_per_second, Turns(_TURN_S)
        self._arrived: asyncio.Queue[_Job] = asyncio.Queue(MOST_AT_ONCE)
        self._jobs: dict[int, _Job] = {}
        """Those of this node whose outcome is not stored yet."""

    def check_room(self) -> None:
        if len(self._jobs) >= MOST_AT_ONCE:
            raise FullError(f"{MOST_AT_ONCE} recordings are under review. Wait for one to end, or cancel it.")

    async def add(self, name: str, file: IO[bytes], claim: Claims) -> Review:
        """It owns `file` from here on."""

        def write() -> None:
            with self._database.write() as session:
                session.add(row)

        self.check_room()
        waiting = Outcome("waiting", gallery=isinstance(claim, GalleryAssigner))
        row = RecordingRow(name=name, claims=claim.name if isinstance(claim, Claim) else None, heard_at=now())
        row.interim = _as_json(waiting)
        await asyncio.to_thread(write)
        self._jobs[row.id] = job = _Job(row.id, name, file, claim, waiting)
        await self._arrived.put(job)
        return self._review(row, self._jobs)

    def cancel(self, recording_id: int, by: str) -> Review:
        """The node that has the video stops within a few seconds."""
        with self._database.write() as session:
            row = _row(session, recording_id)
            if not (review := self._review(row, self._jobs)).is_pending:
                raise ConflictError("The review has ended already.")
            reason = f"{by} cancelled the review."
            row.outcome = _as_json(Outcome("failed", reason, gallery=review.gallery, cancelled=True))
        if job := self._jobs.get(recording_id):
            job.is_stopped = True
        return self._review(row, self._jobs)

    async def share_progress(self) -> None:
        """Tells the other nodes how far each review is, and learns which they have cancelled."""

        def share(job: _Job) -> None:
            with self._database.write(in_turn=False) as session:
                row = _row(session, job.id)
                row.interim, row.heard_at = _as_json(job.outcome), now()
                job.is_stopped |= bool(row.outcome)

        for job in list(self._jobs.values()):
            if self._database.is_shared and job.outcome.is_pending:
                await asyncio.to_thread(share, job)

    def _review(self, row: RecordingRow, jobs: Mapping[int, _Job]) -> Review:
        """`jobs` must be taken before the row is read, since a job is dropped once its outcome is stored."""
        if row.outcome:
            outcome = _OUTCOME.validate_python(row.outcome)
        elif row.id in jobs:
            outcome = jobs[row.id].outcome
        else:
            is_recent = row.interim and row.heard_at and now() - row.heard_at < _SILENT_AFTER
            outcome = _OUTCOME.validate_python(row.interim) if is_recent else _CUT_OFF
        return Review(**vars(outcome), id=row.id, name=row.name, claims=row.claims, created_at=row.created_at)

    def page(self, search: NewestFirst) -> Page[Review]:
        names, jobs = select(RecordingRow.id, RecordingRow.name, RecordingRow.claims), dict(self._jobs)
        with self._database.read() as session:
            return search.scan(session, RecordingRow, names, lambda row: replace(self._review(row, jobs), timeline=[]))

    def review(self, recording_id: int) -> Review:
        jobs = dict(self._jobs)
        with self._database.read() as session:
            return self._review(_row(session, recording_id), jobs)

    async def run(self) -> None:
        # A review holds its thread while it waits for its turn, so it must not use those of the event loop.
        threads = ThreadPoolExecutor(MOST_AT_ONCE, "review")
        try:
            async with asyncio.TaskGroup() as tasks:
                while True:
                    tasks.create_task(self._finish(await self._arrived.get(), threads))
        finally:
            for job in self._jobs.values():
                job.is_stopped = True
            self._jobs.clear()
            threads.shutdown(wait=False)

    async def _finish(self, job: _Job, threads: ThreadPoolExecutor) -> None:
        def write() -> None:
            with self._database.write() as session:
                row = _row(session, job.id)
                row.outcome = row.outcome or _as_json(outcome)

        try:
            outcome = await self._examine(job, threads)
        except InputError as error:
            outcome = Outcome("failed", str(error))
        except Exception:
            log.exception("Recording %d could not be reviewed.", job.id)
            outcome = Outcome("failed", "The review failed. The service's log has the cause.")
        job.outcome = outcome = replace(outcome, gallery=job.outcome.gallery)
        while job.id in self._jobs:
            try:
                await asyncio.to_thread(write)
                del self._jobs[job.id]
            except SQLAlchemyError as error:
                log.warning(
                    "Recording %d's outcome could not be stored (%s). It is tried again.", job.id, type(error).__name__
                )
                await asyncio.sleep(_RETRY_S)

    async def _examine(self, job: _Job, threads: ThreadPoolExecutor) -> Outcome:
        recording = Recording(Path(job.name), job.file)
        full_frames: dict[object, FullFrame] = {}

        def on_frame(_: Recording, frame: Frame, analyser: StreamAnalyser) -> None:
            if job.is_stopped:
                raise InputError(_CUT_OFF.reason)
            job.outcome = replace(job.outcome, status="running", progress=recording.progress)
            if self._writer.keeps_full_frames and not analyser.is_gallery:
                for key in map(_key_of, analyser.present()):
                    if key and key not in full_frames:
                        full_frames[key] = FullFrame.of(frame.image, frame.at_s)
            self._turns.share()

        def analyse() -> Followed:
            with job.file, self._turns.taken():
                return follow(recording, job.claim, self._engine, self._frames_per_second, on_frame)

        followed = await asyncio.get_running_loop().run_in_executor(threads, analyse)
        for face in followed.alerting:
            leads = await asyncio.to_thread(self._people.leads_of, face)
            finding = finding_of(face, job.name, _name_of(face), followed.timeline, leads, self._engine.limits)
            await self._writer.write(replace(finding, recording_id=job.id, full_frame=full_frames.get(_key_of(face))))
        decision, faces = (
            followed.decision,
            [_result_of(face) for face in sorted(followed.faces, key=lambda face: face.track)],
        )
        verdict, reason = decision.verdict, decision.reason
        if job.outcome.gallery and faces:
            verdict, reason = (
                max([verdict, *(each.verdict for each in faces)], key=lambda each: each.severity),
                _tally(faces),
            )
        reason = f"{reason} {recording.warning or ''}".strip()
        return Outcome("done", reason, 1, verdict, decision.scores, recording.seconds, followed.timeline, faces)


def _as_json(outcome: Outcome) -> dict[str, Any]:
    stored: dict[str, Any] = _OUTCOME.dump_python(outcome, mode="json")
    return stored


def _row(session: Session, recording_id: int) -> RecordingRow:
    if row := session.get(RecordingRow, recording_id):
        return row
    raise NotFoundError("There is no such recording.")


def _key_of(face: Face) -> tuple[IncidentKey, Verdict] | None:
    """It changes when the face's incident begins or grows more severe."""
    return (face.incident.key, face.incident.decision.verdict) if face.incident else None


def _name_of(face: Face) -> str:
    return f"Face {face.track}"


def _result_of(face: Face) -> FaceResult:
    decision, person = face.decision, face.last_claim.name if face.last_claim else None
    return FaceResult(_name_of(face), person, decision.verdict, decision.reason, decision.scores, face.box)


def _tally(faces: list[FaceResult]) -> str:
    counts = Counter(sorted((each.verdict for each in faces), key=lambda each: -each.severity))
    parts = ", ".join(f"{count} {label(verdict).lower()}" for verdict, count in counts.items())
    return f"{len(faces)} face{'s' * (len(faces) > 1)}: {parts}."
