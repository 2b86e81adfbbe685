"""What `unmask-train morph` measures: the differential morph paper's figures, beside its baselines."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm
from sklearn.metrics import det_curve

from models.arrays import Floats
from models.catalogue import Size
from monitor.core.errors import InputError
from monitor.core.settings import Settings, load_settings
from monitor.core.verdicts import Verdict
from monitor.decision.checks import ratios_of
from monitor.evaluation.figures import read_labelled_calls, truth_of
from monitor.evaluation.redeciding import verdicts_of
from monitor.evaluation.statistics import equal_error_rate, separation, share
from monitor.inference.engine import Engine
from monitor.pipeline.replay import Replayer
from monitor.tracing.suspects import Suspect
from monitor.tracing.watchlist import Watchlist
from training.data.packing import listed_photos
from training.data.workspace import Workspace
from training.morph.baselines import DIFFERENCES, svm_scores
from training.morph.facemorpher import FaceMorpher
from training.morph.protocol import Pair, amsl_pairs, call_pair
from training.report import Section, as_label, panels, percent, with_legend

_DET_TICKS = np.array([0.5, 2, 5, 10, 20, 40])


def bpcer_at(apcer: float, morphs: Floats, bona_fide: Floats) -> float:
    """The share of bona fide pairs that is flagged at the highest limit which misses at most `apcer` of the morphs."""
    return float((bona_fide >= np.sort(morphs)[int(apcer * len(morphs))]).mean())


def evaluate_morphs(
    workspace: Workspace, weights: Path, calls: Sequence[Path], size: Size, facemorpher: Path | None = None
) -> list[Section]:
    settings = load_settings(identity_model="builtin", models=size.value, weights=weights, device="cpu")
    engine = Engine.from_settings(settings)
    tests = _both_kinds(
        dict(_labelled(calls, engine, settings)) | _protocols(workspace, "test", engine, settings.workers)
    )
    if facemorpher:
        studio = [each for each in listed_photos(workspace, "test") if each.source == "london"]
        tests |= _both_kinds(
            {"facemorpher": amsl_pairs(studio, engine, morphs_a_person=4, tool=FaceMorpher(facemorpher))}
        )
    trains = _both_kinds(_protocols(workspace, "train", engine, settings.workers))
    if not tests:
        raise InputError(f"{workspace.folder}: it has fewer than two test people with two photos. Pack more people.")
    scores = {name: dict(_ours(pairs, engine)) for name, pairs in tests.items()}
    for method, describe in DIFFERENCES.items():
        known, unknown = (
            {name: np.array(list(map(describe, pairs))) for name, pairs in sets.items()} for sets in (trains, tests)
        )
        for source, pairs in trains.items():
            for name in tests:
                scores[name][f"{method}, {source}"] = svm_scores(
                    known[source], [each.is_morph for each in pairs], unknown[name]
                )
    note = "D-EER / BPCER at 5% APCER / at 10%, in %. An SVM is named with its training set."
    rows = [
        (method, *(_measures(scores[name][method], pairs) for name, pairs in tests.items()))
        for method in scores[next(iter(tests))]
    ]
    return [
        Section("Within and across sets", note, ("", *tests), rows, _det(scores, tests)),
        _verdicts(tests, scores, engine),
    ]


def _both_kinds(sets: Mapping[str, list[Pair]]) -> dict[str, list[Pair]]:
    return {name: pairs for name, pairs in sets.items() if len({each.is_morph for each in pairs}) == 2}


def _protocols(workspace: Workspace, split: str, engine: Engine, workers: int) -> dict[str, list[Pair]]:
    photos = listed_photos(workspace, split)

    def pairs(source: str) -> list[Pair]:
        own = [each for each in photos if each.source == source]
        return amsl_pairs(own, engine, morphs_a_person=12 if split == "test" and own[0].groups else 1)

    sources = sorted({each.source for each in photos if each.person})
    with ThreadPoolExecutor(workers) as pool:
        return dict(zip(sources, pool.map(pairs, sources), strict=True))


def _labelled(files: Sequence[Path], engine: Engine, settings: Settings) -> Iterator[tuple[str, list[Pair]]]:
    replayer = Replayer(engine, frames_per_second=settings.frames_per_second, workers=1)
    rows = [row for file in files for row in read_labelled_calls(file) if truth_of(row) in ("genuine", "morph")]
    for name in sorted({row.cells.get("set", "") for row in rows if truth_of(row) == "morph"}):
        own = [row for row in rows if row.cells.get("set", "") == name]
        with ThreadPoolExecutor(settings.workers) as pool:
            pairs = pool.map(lambda row: call_pair(row, replayer, settings.frames_per_second), own)
            yield f"calls: {name}".removesuffix(": "), list(filter(None, pairs))


def _ours(pairs: Sequence[Pair], engine: Engine) -> Iterator[tuple[str, Floats]]:
    """Higher is more morphed. Alone, the three terms of equation 13 count alike."""
    compared = [each.evidence.comparisons[0] for each in pairs]
    alike = np.array([np.vecdot(np.asarray(each.live.morph), each.reference.full.morph[0]) for each in pairs])
    yield "Unmask", np.array([ratios_of(each.evidence, engine.limits).scores.morph for each in pairs])
    yield "equation 13, trusted image known", -np.array([each.morph for each in compared]).sum(axis=1)
    yield "equation 13, one instance", -alike.sum(axis=1)
    yield "the reference alone", np.array([each.reference.full.morph_logit for each in pairs])
    yield "embedding distance", -np.array([each.identity for each in compared])


def _measures(scores: Floats, pairs: Sequence[Pair]) -> str:
    is_morph = np.array([each.is_morph for each in pairs])
    both = scores[is_morph], scores[~is_morph]
    return " / ".join(
        f"{100 * each:.1f}" for each in (equal_error_rate(*both), bpcer_at(0.05, *both), bpcer_at(0.1, *both))
    )


def _det(scores: Mapping[str, Mapping[str, Floats]], tests: Mapping[str, Sequence[Pair]]) -> Figure:
    figure, grid = panels(list(tests), across=2)
    ticks, labels = norm.ppf(_DET_TICKS / 100), [f"{each:g}" for each in _DET_TICKS]
    for axes, (name, pairs) in zip(grid, tests.items(), strict=True):
        last_source = list(scores[name])[-1].rpartition(", ")[2]
        for method, each in scores[name].items():
            if "SVM" not in method or method.endswith(f", {last_source}"):
                bpcer, apcer = (
                    norm.ppf(rate.clip(1e-3, 0.999)) for rate in det_curve([pair.is_morph for pair in pairs], each)[:2]
                )
                axes.plot(apcer, bpcer, "--" if "SVM" in method else "-", label=as_label(method))
        axes.set(xlabel="APCER, %", ylabel="BPCER, %", xlim=(-3.2, 0.3), ylim=(-3.2, 0.3))
        axes.set_xticks(ticks, labels)
        axes.set_yticks(ticks, labels)
    return with_legend(figure)


def _verdicts(
    tests: Mapping[str, Sequence[Pair]], scores: Mapping[str, Mapping[str, Floats]], engine: Engine
) -> Section:
    rows = []
    for name, pairs in tests.items():
        decided = [(each, verdicts_of([each.evidence], engine.limits)) for each in pairs]
        rate = separation(
            equal_error_rate,
            scores[name]["Unmask"].tolist(),
            [each.is_morph for each in pairs],
            [each.person for each in pairs],
        )
        cells = []
        for is_morph, wanted in ((True, Verdict.MORPH), (True, Verdict.MATCHED), (False, Verdict.MORPH)):
            own = [(each.person, wanted in shown) for each, shown in decided if each.is_morph is is_morph]
            cells.append(percent(share([hit for _, hit in own], [person for person, _ in own])))
        morphs = sum(each.is_morph for each in pairs)
        rows.append((name, f"{morphs} + {len(pairs) - morphs}", percent(rate), *cells, *_contributors(pairs, engine)))
    columns = ("", "morphs + bona fide", "D-EER", "morphs named", "morphs passed", "bona fide called morphs")
    of_contributors = ("contributor first", "named", "another named")
    return Section(
        "At the calibrated limits", "Pairs that the product refuses are left out.", columns + of_contributors, rows
    )


def _contributors(pairs: Sequence[Pair], engine: Engine) -> list[str]:
    """The watchlist holds everyone's trusted face."""
    entries = {each.person: driver for each in pairs if (driver := each.live.driver) is not None}
    watchlist = Watchlist(engine.tracer, engine.limits.rates.false_trace, list(entries.items()))
    found = [
        (each, lead)
        for each in pairs
        if each.partner
        for lead in watchlist.contributors(
            each.reference.full.driver, Suspect(entries[each.person], each.live.quality, claims=each.person)
        )[:1]
    ]
    right, named = (
        np.array(hits, bool)
        for hits in ([lead.person == each.partner for each, lead in found], [lead.match for _, lead in found])
    )
    return [f"{hits.mean():.1%}" if found else "–" for hits in (right, right & named, ~right & named)]
