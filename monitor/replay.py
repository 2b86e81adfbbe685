"""Runs recordings through the pipeline."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from models.arrays import Floats
from monitor.analysis.evidence import Claim
from monitor.analysis.face import NO_FACE, Face
from monitor.analysis.verdicts import Decision, Scores, Verdict
from monitor.errors import InputError
from monitor.inference.engine import Engine
from monitor.references import embed_portraits, find_portrait, read_portrait
from monitor.sources.batch import Row
from monitor.sources.photos import read_photo
from monitor.sources.recordings import Recording
from monitor.store.watchlist import Lead, Watchlist

BATCH_COLUMNS = ("id", "clip", "reference")
_LEAST_WATCHED_PX = 40  # a watchlist photo verifies nobody, and a better one is seldom to be had
_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif", ".bmp", ".tif", ".tiff"}


@dataclass(frozen=True)
class AlertReport:
    kind: Verdict
    at_s: float


@dataclass(frozen=True)
class FaceReport:
    track: int
    verdict: Verdict
    reason: str
    scores: Scores
    alerts: list[AlertReport]
    traced: list[Lead]
    claims: bool
    """Whether the face was checked against the reference."""


@dataclass(frozen=True)
class CallReport:
    id: str
    seconds: float = 0.0
    verdict: Verdict = NO_FACE.verdict
    reason: str = NO_FACE.reason
    faces: list[FaceReport] = field(default_factory=list)
    warning: str | None = None
    error: str | None = None


class Replayer:
    def __init__(self, engine: Engine, *, frames_per_second: float, workers: int) -> None:
        self._engine, self._frames_per_second, self._workers = engine, frames_per_second, workers
        self.watchlist = Watchlist([], engine.limits)
        self.refused_photos: list[str] = []
        self._claim = lru_cache(1024)(self._read_claim)

    def watch(self, folder: Path) -> None:
        """Traces against the photos in `folder`, each named by its file."""
        if not folder.is_dir():
            raise InputError(f"{folder}: not a folder. A watchlist is a folder with one photo a person.")
        photos = sorted(
            each for each in folder.iterdir() if each.suffix.lower() in _PHOTO_SUFFIXES and each.name[0] != "."
        )
        if not photos:
            raise InputError(f"{folder}: there is no photo in it. A watchlist is a folder with one photo a person.")
        with ThreadPoolExecutor(self._workers) as pool:
            self.watchlist = Watchlist([each for each in pool.map(self._entry, photos) if each], self._engine.limits)

    def _entry(self, photo: Path) -> tuple[str, Floats] | None:
        try:
            portrait = find_portrait(
                read_photo(photo, str(photo)), str(photo), self._engine.detector, _LEAST_WATCHED_PX
            )
        except InputError as error:
            self.refused_photos.append(f"{error} It is left off the watchlist.")
            return None
        return photo.stem, self._engine.reference(portrait.head, portrait.quality).close_look.driver

    def _read_claim(self, *references: Path) -> Claim:
        portraits = [read_portrait(path, self._engine) for path in references]
        return Claim(references[0].stem, tuple(embed_portraits(portraits, self._engine)))

    def replay(
        self,
        call_id: str,
        clip: Path,
        references: Sequence[Path],
        on_frame: Callable[[Recording], None] = lambda _: None,
    ) -> CallReport:
        analyser = self._engine.analyser(self._claim(*references) if references else None)
        recording = Recording(clip)
        for frame in recording.frames(self._frames_per_second):
            self._engine.analyse([(analyser, frame)])
            on_frame(recording)
        concluded = analyser.conclude()
        # Faces that share an incident report its one alert once.
        reporters = {face.incident: face for face, _ in reversed(concluded)}
        faces = [self._report(face, decision, reporters[face.incident] is face) for face, decision in concluded]
        if not faces:
            return CallReport(call_id, round(recording.seconds, 3), warning=recording.warning)
        gravest = max(
            (face for face in faces if face.claims or face.verdict.alerts),
            key=lambda face: face.verdict.gravity,
            default=faces[0],
        )
        return CallReport(
            call_id, round(recording.seconds, 3), gravest.verdict, gravest.reason, faces, recording.warning
        )

    def _report(self, face: Face, decision: Decision, with_alert: bool) -> FaceReport:
        alerts = [AlertReport(decision.verdict, round(face.incident.at_s, 2))] if face.incident and with_alert else []
        traced = self.watchlist.trace(face.whole.driver, face.whole.quality)
        claims = bool(face.claim or face.former_claim)
        return FaceReport(face.track, decision.verdict, decision.reason, decision.scores, alerts, traced, claims)

    def replay_rows(self, rows: Sequence[Row]) -> Iterator[CallReport]:
        """In the rows' order. A bad row gets an error, and the rest go on."""
        pool = ThreadPoolExecutor(self._workers)
        try:
            yield from pool.map(self._replay_row, rows)
        finally:
            pool.shutdown(cancel_futures=True)

    def _replay_row(self, row: Row) -> CallReport:
        call_id, clip, reference = row.cells["id"] or f"line {row.line}", row.path("clip"), row.path("reference")
        try:
            if row.fault or clip is None:
                raise InputError(row.fault or f"{row.file}, line {row.line}: the clip is empty.")
            return self.replay(call_id, clip, [reference] if reference else [])
        except InputError as error:
            return CallReport(call_id, reason="The call could not be read.", error=str(error))
