"""Tracing on labelled calls, through the whole pipeline, beside the two controls."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from rich.progress import track

from monitor.core.errors import InputError
from monitor.core.rolling import unit
from monitor.core.settings import Settings
from monitor.evaluation.figures import read_labelled_calls, truth_of
from monitor.evaluation.statistics import share
from monitor.inference.engine import Engine
from monitor.pipeline.following import follow
from monitor.pipeline.references import read_watched_folder
from monitor.pipeline.replay import Replayer
from monitor.sources.batch import Row
from monitor.sources.recordings import Recording
from monitor.tracing.suspects import Suspect, suspect_of
from monitor.tracing.watchlist import Watchlist
from training.report import Section, percent
from training.tracing.filtering import COLUMNS, naming
from training.tracing.ranking import controls
from training.tracing.trials import Trial


def _suspect(row: Row, replayer: Replayer, settings: Settings) -> Suspect | None:
    clip, reference = row.path("clip"), row.path("reference")
    try:
        claim = replayer.claim(reference)[0] if reference else None
        faces = follow(Recording(clip), claim, replayer.engine, settings.frames_per_second).faces if clip else []
    except InputError:
        return None
    return suspect_of(faces[0], replayer.engine.limits) if faces else None


def calls_section(file: Path, engine: Engine, settings: Settings) -> Section:
    """The watchlist is the `people` folder beside the file. A call that cannot be read counts as a miss."""
    replayer = Replayer(engine, frames_per_second=settings.frames_per_second, workers=1)
    portraits = list(read_watched_folder(file.parent / "people", engine, settings.workers, lambda _: None))
    gallery = {name: each.head for name, each in portraits}
    embedded = [(name, engine.tracer.embed(each.head[None])[0]) for name, each in portraits]
    watchlist = Watchlist(engine.tracer, engine.limits.rates.false_trace, embedded)
    entries = list(dict(embedded).items())
    rows = [
        row
        for row in read_labelled_calls(file)
        if row.cells.get("driver") in gallery and truth_of(row) in ("swap", "genuine")
    ]
    with ThreadPoolExecutor(settings.workers) as pool:
        suspects = list(track(pool.map(lambda row: _suspect(row, replayer, settings), rows), "Calls", len(rows)))
    groups: dict[str, list[tuple[Row, Suspect | None]]] = {}
    for row, suspect in zip(rows, suspects, strict=True):
        groups.setdefault(f"{row.cells.get('set') or 'calls'}: {truth_of(row)}", []).append((row, suspect))

    def cells(group: Sequence[tuple[Row, Suspect | None]]) -> list[str]:
        drivers = [row.cells["driver"] for row, _ in group]
        traced = [[lead.person for lead in watchlist.trace(each)] for _, each in group]
        shares = [
            percent(share([name in leads[:k] for name, leads in zip(drivers, traced, strict=True)], drivers))
            for k in (1, 5)
        ]
        seen = [(row, each) for row, each in group if each and each.heads]
        trials = [
            Trial(
                each.heads[0], row.cells["driver"], None, row.cells.get("claimed") if truth_of(row) == "swap" else None
            )
            for row, each in seen
        ]
        for reader in controls(engine):
            means = unit(np.array([reader.read(each.heads).mean(axis=0) for _, each in seen])) if seen else None
            shares.append(f"{(reader.ranks(gallery, trials, means) == 1).sum() / len(group):.1%}" if seen else "–")
        return [str(len(group)), *shares, *naming(engine, entries, [(row.cells["driver"], each) for row, each in seen])]

    columns = ("", "calls", "top-1", "top-5", *(each.name for each in controls(engine)), *COLUMNS)
    note = f"Among {len(gallery)} people. For a swap, the controls are told to leave the claimed person out."
    return Section("Labelled calls", note, columns, [(name, *cells(group)) for name, group in sorted(groups.items())])
