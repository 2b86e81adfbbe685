"""`unmask bench`."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from pathlib import Path

from pydantic_core import to_json

from monitor.bench import alerts, crowd, inputs, live, memory, networks, pipeline, watchlist, workers
from monitor.bench.baselines import OpenCvPipeline
from monitor.bench.figure import Figure
from monitor.bench.footage import Footage
from monitor.cli.terminal import err, out
from monitor.core.errors import InputError
from monitor.core.names import printable
from monitor.core.settings import Settings
from monitor.inference.engine import Engine

_USUAL = ("analysis", "replay", "gallery", "networks", "inputs", "start", "streams", "overload", "churn")
_NEED_LINUX = {"start", "streams", "overload", "churn", "workers"}


def _peer(baseline: Path | None) -> OpenCvPipeline | None:
    try:
        return OpenCvPipeline(baseline)
    except InputError as error:
        if baseline:
            raise
        err.print(f"{printable(str(error))} Measuring without that baseline.")
    return None


async def _collected(figures: AsyncIterator[Figure]) -> list[Figure]:
    return [each async for each in figures]


def _show(part: str, figures: Sequence[Figure]) -> None:
    out.print(f"\n{part}", style="bold")
    for each in figures:
        value = f"{float(f'{each.value:.3g}'):,g}" if isinstance(each.value, float) else each.value
        out.print(f"  {each.name:<58} " + ("not measured" if value is None else f"{value} {each.unit}".strip()))


def bench(
    parts: Sequence[str],
    size: int | None,
    call: tuple[Path, Path] | None,
    seconds: float,
    baseline: Path | None,
    database: str | None,
    settings: Settings,
    *,
    as_json: bool,
) -> None:
    engine, results = Engine.from_settings(settings), {}
    with tempfile.TemporaryDirectory(prefix="unmask-bench-") as scratch:
        footage = Footage(Path(scratch), engine, seconds, call)
        measures: dict[str, Callable[[], Iterator[Figure] | AsyncIterator[Figure]]] = {
            "analysis": lambda: pipeline.analysis(footage, engine, settings, peer),
            "replay": lambda: pipeline.replays(footage, engine, settings),
            "gallery": lambda: pipeline.gallery(footage, engine, settings),
            "networks": lambda: networks.networks(engine),
            "inputs": lambda: inputs.inputs(footage, engine, settings),
            "start": lambda: live.start(footage, settings),
            "streams": lambda: live.streams(footage, settings, baseline, has_peer=peer is not None),
            "overload": lambda: live.overload(footage, settings),
            "churn": lambda: memory.churn(footage, settings, size or 200),
            "workers": lambda: workers.workers(footage, settings),
            "crowd": lambda: crowd.crowd(engine, settings, size or 10_000, database, seconds),
            "watchlist": lambda: watchlist.measure_watchlist(engine, size or 1_000_000),
            "desk": lambda: alerts.measure_alerts(engine, settings, size or 100_000),
        }
        if unknown := set(parts) - measures.keys():
            raise InputError(f"{min(unknown)}: the parts are {', '.join(measures)}.")
        peer = _peer(baseline) if {"analysis", "streams"} & set(parts or _USUAL) else None
        if not as_json:
            out.print(f"Identity model {engine.identity.name}, {engine.size} networks, on {engine.device}")
        for part in parts or _USUAL:
            if part in _NEED_LINUX and not hasattr(os, "sched_setaffinity"):
                err.print(f"{part}: it binds processes to cores, which needs Linux.")
                continue
            measured = measures[part]()
            figures = list(measured) if isinstance(measured, Iterator) else asyncio.run(_collected(measured))
            results[part] = {each.name: each.value for each in figures}
            if not as_json:
                _show(part, figures)
    if as_json:
        models = {"identity_model": engine.identity.name, "models": engine.size, "device": engine.device}
        print(to_json(models | results, inf_nan_mode="null").decode())
