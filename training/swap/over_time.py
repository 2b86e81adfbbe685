"""What `unmask-train over-time` measures: labelled clips that are joined, frozen or repeated, and then replayed."""

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import median

import cv2

from models.arrays import Image
from models.video import write_video
from monitor.core.verdicts import Verdict
from monitor.evaluation.figures import read_labelled_calls, truth_of
from monitor.pipeline.call_reports import CallReport
from monitor.pipeline.replay import Replayer
from monitor.sources.recordings import Recording
from training.report import Section

_RATE, _SIDE_PX = 5, 320
_GENUINE_S, _SWAPPED_S, _IN_TIME_S, _MOST_LOOPS = 20, 6, 3, 15


def _fitted(clip: Path, seconds: int) -> list[Image]:
    """Slowed or hurried to that length."""
    images = [cv2.resize(each.image, (_SIDE_PX, _SIDE_PX)) for each in Recording(clip).frames(30)]
    return [images[at * len(images) // (_RATE * seconds)] for at in range(_RATE * seconds)]


def _replayed(images: Iterable[Image], references: Sequence[Path], replayer: Replayer) -> CallReport:
    with tempfile.TemporaryDirectory() as scratch:
        write_video(file := Path(scratch, "call.mkv"), images, per_second=_RATE, bit_rate=600_000)
        return next(replayer.replay_clips({"": file}, references))


def _alerted_s(report: CallReport) -> float | None:
    return min((alert.at_s for face in report.faces for alert in face.alerts), default=None)


def _median(times_s: Sequence[float]) -> str:
    return f"{median(times_s):.1f}" if times_s else "–"


def _switches(pairs: Sequence[tuple[Path, Path]], replayer: Replayer) -> Section:
    reports = [_replayed(_fitted(real, _GENUINE_S) + _fitted(swap, _SWAPPED_S), [], replayer) for real, swap in pairs]
    delays_s = [at_s - _GENUINE_S for at_s in map(_alerted_s, reports) if at_s is not None]
    in_time_s = [each for each in delays_s if 0 <= each <= _IN_TIME_S]
    row = str(len(pairs)), str(len(in_time_s)), _median(in_time_s), str(sum(each < 0 for each in delays_s))
    columns = ("calls", f"alerted within {_IN_TIME_S} s", "median, s", "alerted before the switch")
    return Section(
        "A swap that is switched on", f"After {_GENUINE_S} s of the real face, with no claim.", columns, [row]
    )


def _loops(clips: Sequence[Path], replayer: Replayer) -> Iterator[tuple[str, ...]]:
    kinds: dict[str, Callable[[Path], list[Image]]] = {
        "frozen on its first frame": lambda clip: _fitted(clip, 1)[:1] * (10 * _RATE),
        "4 s, repeated for 20 s": lambda clip: _fitted(clip, 4) * 5,
        "20 s, played three times": lambda clip: _fitted(clip, 20) * 3,
    }
    for name, footage in kinds.items():
        reports = (_replayed(footage(clip), [], replayer) for clip in clips)
        times_s = [_alerted_s(each) or 0 for each in reports if each.verdict is Verdict.LOOP]
        yield name, str(len(clips)), str(len(times_s)), _median(times_s)


def evaluate_over_time(calls: Path, method: str, replayer: Replayer) -> list[Section]:
    """Each swap made by `method` follows a genuine clip of its driver."""
    rows = [row for row in read_labelled_calls(calls) if row.cells.get("driver")]
    real = {row.cells["driver"]: clip for row in rows if truth_of(row) == "genuine" and (clip := row.path("clip"))}
    swaps = ((real.get(row.cells["driver"]), row.path("clip")) for row in rows if row.cells.get("method") == method)
    pairs = [(own, swap) for own, swap in swaps if own and swap]
    loops = _loops(list(itertools.islice(dict(pairs), _MOST_LOOPS)), replayer)
    columns = ("footage", "calls", "called a loop", "median, s")
    return [_switches(pairs, replayer), Section("Loops", "Of the same genuine clips.", columns, list(loops))]
