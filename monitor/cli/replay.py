"""`unmask replay`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from monitor.alerts.reports.pages import render
from monitor.alerts.reports.video import annotated_video
from monitor.cli.terminal import BAD_INPUT, err, out, progress
from monitor.core.errors import InputError
from monitor.core.frames import Frame
from monitor.core.names import printable
from monitor.core.settings import Settings
from monitor.core.verdicts import Verdict
from monitor.decision.analyser import StreamAnalyser
from monitor.inference.engine import Engine
from monitor.pipeline.call_reports import CallReport, FaceReport
from monitor.pipeline.following import OnFrame
from monitor.pipeline.replay import BATCH_COLUMNS, Replayer
from monitor.sources.batch import read_batch
from monitor.sources.photos import visible_files
from monitor.sources.recordings import VIDEO_SUFFIXES, Recording


@dataclass(frozen=True)
class Outputs:
    page: Path | None
    video: Path | None
    as_json: bool
    requires_verified: bool


def replayer_for(
    settings: Settings, watchlist: Path | None, *, detailed: bool = False, every_frame: bool = False
) -> Replayer:
    engine = Engine.from_settings(settings)
    replayer = Replayer(engine, settings.frames_per_second, settings.workers, detailed, every_frame)
    if watchlist:
        replayer.watch(watchlist)
    for refusal in sorted(replayer.refused_photos):
        err.print(printable(refusal))
    return replayer


@contextmanager
def _following(video: Path | None) -> Iterator[OnFrame]:
    with progress() as bars, annotated_video(video) if video else nullcontext() as write:
        bar = bars.add_task("Replaying", total=None)

        def on_frame(read: Recording, frame: Frame, analyser: StreamAnalyser) -> None:
            bars.update(bar, total=read.progress and 1, completed=read.progress)
            if write:
                write(frame, analyser)

        yield on_frame


def replay_one(clip: Path, references: list[Path], watchlist: Path | None, settings: Settings, outputs: Outputs) -> int:
    replayer = replayer_for(settings, watchlist, detailed=bool(outputs.page), every_frame=bool(outputs.video))
    with _following(outputs.video) as on_frame:
        report = replayer.replay(printable(clip.stem), clip, references, on_frame)
    return _show([report], replayer, outputs)


def replay_gallery(
    clip: Path, references: list[Path], claims: list[str], watchlist: Path | None, settings: Settings, outputs: Outputs
) -> int:
    from monitor.cli.gallery import expected_people  # the store is slow to import

    replayer = replayer_for(settings, watchlist, detailed=bool(outputs.page), every_frame=bool(outputs.video))
    expected = expected_people(references, claims, replayer, settings)
    with expected as (assigner, photo_of), _following(outputs.video) as on_frame:
        report = replayer.replay_gallery(printable(clip.stem), clip, assigner, photo_of, on_frame)
    return _show([report], replayer, outputs)


def replay_batch(file: Path, watchlist: Path | None, settings: Settings, outputs: Outputs) -> int:
    rows = read_batch(file, BATCH_COLUMNS)
    replayer = replayer_for(settings, watchlist, detailed=bool(outputs.page))
    return _show(with_progress(replayer.replay_rows(rows), len(rows)), replayer, outputs)


def clips_in(given: Sequence[Path]) -> list[Path]:
    """A folder stands for the videos in it and in its subfolders."""
    clips = []
    for path in given:
        files = visible_files(path) if path.is_dir() else []
        videos = [each for each in files if each.suffix.lower() in VIDEO_SUFFIXES]
        if path.is_dir() and not videos:
            raise InputError(f"{path}: there is no video in this folder.")
        if others := sorted(set(files) - set(videos)):
            err.print(
                printable(f"{path}: {len(others)} of its files are not videos and are left out, as {others[0]} is.")
            )
        clips += videos or [path]
    return list(dict.fromkeys(clips))


def replay_many(
    clips: Sequence[Path], references: list[Path], watchlist: Path | None, settings: Settings, outputs: Outputs
) -> int:
    replayer = replayer_for(settings, watchlist, detailed=bool(outputs.page))
    stems = Counter(each.stem for each in clips)
    by_id = {printable(each.stem if stems[each.stem] == 1 else str(each)): each for each in clips}
    return _show(with_progress(replayer.replay_clips(by_id, references), len(clips)), replayer, outputs)


def with_progress(reports: Iterable[CallReport], total: int) -> Iterator[CallReport]:
    with progress() as bars:
        yield from bars.track(reports, total=total, description="Replaying")


def _show(reports: Iterable[CallReport], replayer: Replayer, outputs: Outputs) -> int:
    """Returns the exit status. Bad input outranks an alert: an unchecked call must not pass for a checked one."""
    status, outcomes = BAD_INPUT if replayer.refused_photos else 0, Counter[str]()
    page, as_json, kept = outputs.page, outputs.as_json, []
    for report in reports:
        kept += [report] if page else []
        if problem := report.error or report.warning:
            err.print(printable(problem))
        if as_json:
            print(report.to_json(), flush=True)
        elif not report.error:
            _describe(report)
        fails = report.verdict is not Verdict.VERIFIED if outputs.requires_verified else report.verdict.alerts
        status = max(status, BAD_INPUT if report.error else int(fails))
        outcomes["unreadable" if report.error else report.verdict] += 1
    if page:
        page.write_text(render("replay", calls=kept, models=replayer.engine.versions), encoding="utf-8")
    if not as_json and outcomes.total() > 1:
        counts = ", ".join(f"{count} {name}" for name, count in outcomes.most_common())
        out.print(f"\n{outcomes.total()} calls: {counts}")
    return status


def _describe(report: CallReport) -> None:
    length = f"{report.seconds:.1f} s" if report.seconds else "a still"
    style = "bold red" if report.verdict.alerts else "bold"
    out.print(f"{printable(report.id)} ({length}): {report.verdict.upper()}. {report.reason}", style=style)
    for face in report.faces:
        out.print(f"  Face {face.track}: {', '.join(_details(face))}")


def _details(face: FaceReport) -> Iterator[str]:
    yield f"{face.verdict}, against {printable(face.person)}" if face.person else face.verdict
    yield from (f"alert at {alert.at_s:.1f} s" for alert in face.alerts)
    yield from (f"{name} {score:.2f}" for name, score in vars(face.scores).items() if score is not None)
    if face.traced:
        best = face.traced[0]
        yield (
            f"watchlist lead {printable(best.person)} ({best.score:.2f})" if best.match else "no match on the watchlist"
        )
    if face.contributor and face.contributor.match:
        yield f"the reference seems blended with {printable(face.contributor.person)}"
