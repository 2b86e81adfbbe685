"""Runs recordings through the pipeline."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from models.arrays import Image
from monitor.alerts.reports.exhibits import Exhibit, exhibits
from monitor.core.errors import InputError
from monitor.core.pictures import to_png
from monitor.core.threads import mapped
from monitor.decision.face import Face
from monitor.decision.features import Claim
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.inference.engine import Engine
from monitor.pipeline.call_reports import AlertReport, CallReport, Details, FaceReport
from monitor.pipeline.following import Claims, Followed, OnFrame, follow
from monitor.pipeline.references import embed_portraits, read_portrait, read_watched_folder
from monitor.sources.batch import Row
from monitor.sources.recordings import Recording
from monitor.tracing.leads import leads_of, most_blended
from monitor.tracing.suspects import suspect_of
from monitor.tracing.watchlist import Watchlist

BATCH_COLUMNS = ("id", "clip", "reference")
_MOST_CALLS_AHEAD = 1000  # of a long one that holds up the order
PhotoOf: TypeAlias = Callable[[Claim, int], bytes | None]
"""The PNG of one of a claim's references."""


@dataclass
class Replayer:
    engine: Engine
    frames_per_second: float
    workers: int
    detailed: bool = False
    every_frame: bool = False

    def __post_init__(self) -> None:
        self.watchlist = Watchlist(self.engine.tracer, self.engine.limits.rates.false_trace)
        self.refused_photos: list[str] = []
        self._replays: set[object] = set()
        self.claim = lru_cache(1024)(self.read_claim)

    def watch(self, folder: Path) -> None:
        entries = [
            (name, self.engine.tracer.embed(portrait.head[None])[0])
            for name, portrait in read_watched_folder(folder, self.engine, self.workers, self.refused_photos.append)
        ]
        self.watchlist = Watchlist(self.engine.tracer, self.engine.limits.rates.false_trace, entries)

    def read_claim(self, *references: Path) -> tuple[Claim, list[Image]]:
        portraits = [read_portrait(path, self.engine) for path in references]
        # Named by its whole path, since a file's stem says nothing of whom it shows.
        claim = Claim(str(references[0]), tuple(embed_portraits(portraits, self.engine)))
        return claim, [each.head for each in portraits]

    def replay(
        self, call_id: str, clip: Path, references: Sequence[Path], on_frame: OnFrame | None = None
    ) -> CallReport:
        claim, heads = self.claim(*references) if references else (None, [])
        return self.replay_claiming(call_id, clip, claim, lambda _, at: to_png(heads[at]), on_frame)

    def replay_gallery(
        self, call_id: str, clip: Path, assigner: GalleryAssigner, photo_of: PhotoOf, on_frame: OnFrame | None = None
    ) -> CallReport:
        report = self.replay_claiming(call_id, clip, assigner, photo_of, on_frame)
        if absent := assigner.named.keys() - {face.track for face in report.faces}:
            raise InputError(f"{clip}: it has no face {min(absent)}. Replay it without --claim to see the numbers.")
        return report

    def replay_claiming(
        self, call_id: str, clip: Path, claims: Claims, photo_of: PhotoOf | None = None, on_frame: OnFrame | None = None
    ) -> CallReport:
        recording = Recording(clip)
        with self._running() as engine:
            followed = follow(recording, claims, engine, self.frames_per_second, on_frame, self.every_frame)
        report = self.report(call_id, followed, recording.seconds, with_names=isinstance(claims, GalleryAssigner))
        details = self._details(followed, photo_of) if self.detailed and photo_of else None
        return replace(report, warning=recording.warning, details=details)

    @contextmanager
    def _running(self) -> Iterator[Engine]:
        """A replay that begins alone takes a second core. In a batch, the other replays fill the cores."""
        self._replays.add(token := object())
        try:
            is_alone = self.workers > 1 and len(self._replays) == 1
            with self.engine.on_two_cores() if is_alone else nullcontext(self.engine) as engine:
                yield engine
        finally:
            self._replays.remove(token)

    def report(self, call_id: str, followed: Followed, seconds: float, *, with_names: bool = False) -> CallReport:
        faces = [self._report(face, followed, with_name=with_names) for face in followed.faces]
        suspect = suspect_of(followed.faces[0], self.engine.limits) if followed.faces else None
        suspect, decision = suspect and replace(suspect, heads=()), followed.decision
        public = call_id, round(seconds, 3), decision.verdict, decision.reason, faces
        return CallReport(*public, suspect=suspect, examinations=followed.examinations)

    def _report(self, face: Face, followed: Followed, *, with_name: bool) -> FaceReport:
        decision, incident = face.decision, face.incident if face in followed.alerting else None
        alerts = [AlertReport(incident.decision.verdict, round(incident.at_s, 2))] if incident else []
        leads, claim = leads_of(face, self.engine.limits, self.watchlist), face.last_claim
        decided = decision.verdict, decision.reason, decision.scores
        person = claim.name if claim and with_name else None
        seen = face.box, followed.stretches.get(face.track, [])
        return FaceReport(face.track, *decided, alerts, leads.traced, bool(claim), leads.contributor, person, *seen)

    def _details(self, followed: Followed, photo_of: PhotoOf) -> Details:
        def shown(face: Face) -> list[Exhibit]:
            pictures = face.incident.pictures if face.incident else filter(None, [face.picture])
            reference = photo_of(face.last_claim, most_blended(face, self.engine.limits)) if face.last_claim else None
            frames = [(each.at_s, to_png(each.head)) for each in pictures]
            return exhibits(face.decision.verdict, reference, frames, self.engine)

        pictures = {face.track: shown(face) for face in followed.faces}
        return Details(followed.timeline, pictures, {face.track: face.decision.checks for face in followed.faces})

    def replay_rows(self, rows: Sequence[Row]) -> Iterator[CallReport]:
        """In the rows' order. A bad row gets an error, and the rest go on."""
        return mapped(self._replay_row, rows, self.workers, _MOST_CALLS_AHEAD)

    def replay_clips(self, clips: Mapping[str, Path], references: Sequence[Path]) -> Iterator[CallReport]:
        """Each by its id, and all against one person. A bad clip gets an error, but a bad reference stops them all."""
        if references:
            self.claim(*references)
        return mapped(lambda id_: self._try(id_, clips[id_], references), clips, self.workers, _MOST_CALLS_AHEAD)

    def _replay_row(self, row: Row) -> CallReport:
        call_id, clip, reference = row.cells["id"] or f"line {row.line}", row.path("clip"), row.path("reference")
        if row.fault or clip is None:
            return _unread(call_id, row.fault or f"{row.file}, line {row.line}: the clip is empty.")
        return self._try(call_id, clip, [reference] if reference else [])

    def _try(self, call_id: str, clip: Path, references: Sequence[Path]) -> CallReport:
        try:
            return self.replay(call_id, clip, references)
        except InputError as error:
            return _unread(call_id, str(error))


def _unread(call_id: str, error: str) -> CallReport:
    return CallReport(call_id, reason="The call could not be read.", error=error)
