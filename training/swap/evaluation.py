"""What `unmask-train evaluate` measures: swap detection on the test people, each figure beside a plain baseline."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rich.progress import track

from models.catalogue import Size
from monitor.cli.evaluate import replayed
from monitor.core.errors import InputError
from monitor.core.settings import load_settings
from monitor.core.verdicts import Verdict
from monitor.decision.checks import ratios_of
from monitor.evaluation.figures import TRUTHS, Case, read_labelled_calls, truth_of
from monitor.evaluation.redeciding import verdicts_of
from monitor.evaluation.statistics import share
from monitor.inference.engine import Engine
from monitor.pipeline.replay import Replayer
from monitor.sources.batch import Row
from monitor.vision.quality import cut_head
from training.calibration.calls import Call, pair_up
from training.calibration.fitting import staged
from training.calibration.readings import read_heads, read_identities, samples_for
from training.calibration.validation import few_of_each
from training.data.datasets import Photo
from training.data.packing import central_face, listed_photos, read_image
from training.data.workspace import Workspace
from training.report import Section, percent
from training.swap.roc import Scored, roc_section

_QUALITIES = {"poor": (0, 0.4), "fair": (0.4, 0.75), "good": (0.75, 1.01)}
_MATCHER = "the identity model alone"


def evaluate_swaps(workspace: Workspace, weights: Path, calls: Path | None, size: Size) -> list[Section]:
    rows = read_labelled_calls(calls) if calls else []
    photos = listed_photos(workspace, "test")
    if len({each.person for each in photos}) < 2:
        raise InputError(f"{workspace.folder}: it has fewer than two test people. Pack more people.")
    settings = load_settings(identity_model="builtin", models=size.value, weights=weights, device="cpu")
    engine = Engine.from_settings(settings)
    heads = staged(workspace, "test")
    met = pair_up(samples_for(heads, size), read_heads(heads, weights, size, read_identities(heads, engine.identity)))
    return [
        _by_method(few_of_each(photos), engine, settings.workers),
        _by_quality(met.genuine, met.swaps, engine),
        _by_group(met.genuine, engine),
        _labelled(rows, Replayer(engine, frames_per_second=settings.frames_per_second, workers=settings.workers)),
    ]


def _by_method(photos: Sequence[Photo], engine: Engine, workers: int) -> Section:
    def score(photo: Photo) -> Scored | None:
        image = read_image(photo.path)
        if not (face := central_face(image)):
            return None
        head, quality = cut_head(image, face)
        logit = engine.reference(head, quality.score).full.swap_logit
        return Scored(photo.person, bool(photo.method), logit, -quality.sharpness)

    with ThreadPoolExecutor(workers) as pool:
        scored = list(zip(track(photos, "Single frames"), pool.map(score, photos), strict=True))
    groups = {
        f"{source}: {method}": [
            case for photo, case in scored if case and photo.source == source and photo.method in ("", method)
        ]
        for source, method in sorted({(each.source, each.method) for each in photos if each.method})
    }
    return roc_section("One frame as it is, with no claim, by method", "the blurrier face is the swap", groups)


def _by_quality(genuine: list[Call], swaps: list[Call], engine: Engine) -> Section:
    groups = {
        name: [
            Scored(
                call.live.person, attack, ratios_of(last, engine.limits).scores.swap or 0, -last.comparisons[0].identity
            )
            for attack, group in ((False, genuine), (True, swaps))
            for call in group
            if low <= (last := call.evidence[-1]).quality < high
        ]
        for name, (low, high) in _QUALITIES.items()
    }
    return roc_section("Synthesised swaps of the claimed person, by the call's quality", _MATCHER, groups)


def _by_group(genuine: list[Call], engine: Engine) -> Section:
    rows: list[tuple[str, ...]] = []
    for group in sorted({group for call in genuine for group in call.live.groups}):
        calls = [call for call in genuine if group in call.live.groups]
        people, shown = (
            [call.live.person for call in calls],
            [verdicts_of(call.evidence, engine.limits) for call in calls],
        )
        outcomes = (
            [any(verdict.alerts for verdict in each) for each in shown],
            [any(verdict.passes for verdict in each) for each in shown],
            [engine.limits.face_passes(call.evidence[-1].comparisons[0].identity) for call in calls],
        )
        rows.append((group, str(len(set(people))), *(percent(share(hits, people)) for hits in outcomes)))
    columns = ("", "people", "false alerts", "passed", "passed by the baseline")
    return Section("Genuine calls, by the group that people stated", f"Baseline: {_MATCHER}", columns, rows)


def _labelled(rows: Sequence[Row], replayer: Replayer) -> Section:
    """Each tool's swaps against the genuine calls of their own set."""
    rows = [row for row in rows if TRUTHS[truth_of(row)] in (None, Verdict.SWAP)]
    cases = replayed(replayer, rows)

    def kind(case: Case) -> tuple[str, str]:
        return case.row.cells.get("set") or "calls", case.row.cells.get("method") or case.truth

    groups = {
        f"{name}: {method}": [
            Scored(case.person, case.truth != "genuine", case.score("swap"), -case.score("identity"))
            for case in cases
            if kind(case)[0] == name and (case.truth == "genuine" or kind(case)[1] == method)
        ]
        for name, method in sorted({kind(case) for case in cases if case.truth != "genuine"})
    }
    return roc_section("Labelled calls, by method", f"{_MATCHER}, which knows nothing without a claim", groups)
