"""`unmask bench`."""

import asyncio
import tempfile
from pathlib import Path

from pydantic_core import to_json

from monitor.commands.terminal import err, out, plain
from monitor.errors import InputError
from monitor.evaluation.baseline import OpenCvPipeline
from monitor.evaluation.bench import measure, render_call
from monitor.evaluation.desk import measure_desk
from monitor.evaluation.watchlist import measure_watchlist
from monitor.inference.engine import Engine
from monitor.settings import Settings


def bench(
    call: tuple[Path, Path] | None, seconds: float, baseline: Path | None, settings: Settings, *, as_json: bool
) -> None:
    engine, peer = Engine.from_settings(settings), None
    try:
        peer = OpenCvPipeline(baseline)
    except InputError as error:
        if baseline:
            raise
        err.print(f"{plain(str(error))} Measuring without the baseline.")
    with tempfile.TemporaryDirectory() as scratch:
        timings = measure(
            *(call or render_call(Path(scratch), engine, seconds)), engine, peer, settings.frames_per_second
        )
    if as_json:
        print(to_json(timings).decode())
        return
    over_decoding = timings.replay_cpu_s / timings.decoding_cpu_s
    own_ms, peer_ms = timings.unmask_cpu_ms_a_frame, timings.opencv_cpu_ms_a_frame
    out.print(f"{timings.video_s:.0f} s of video, {timings.analysed_frames} frames analysed, verdict {timings.verdict}")
    out.print(f"Identity model {timings.identity_model}, on {timings.device}\n")
    out.print(f"CPU a frame, Unmask, all four checks      {own_ms:5.1f} ms")
    if peer_ms:
        out.print(
            f"CPU a frame, YuNet + SFace, identity only {peer_ms:5.1f} ms   Unmask costs {own_ms / peer_ms:.2f} of it"
        )
    out.print(f"Replay                                    {timings.replay_times_real_time:5.1f} times real time")
    out.print(f"Replay's CPU                              {over_decoding:5.1f} times decoding's")


def bench_watchlist(settings: Settings, size: int | None, *, as_json: bool) -> None:
    timings = measure_watchlist(Engine.from_settings(settings), size or 1_000_000)
    if as_json:
        print(to_json(timings).decode())
        return
    out.print(f"{timings.entries:,} entries, indexed in {timings.build_s:.1f} s")
    out.print(f"One search        {timings.search_ms:6.1f} ms, and exact search {timings.exact_ms:.1f} ms")
    out.print(f"One whole trace   {timings.trace_ms:6.1f} ms")
    out.print(f"The same first entry as exact search: {timings.recall:.1%}")


def bench_desk(settings: Settings, size: int | None, *, as_json: bool) -> None:
    timings = asyncio.run(measure_desk(settings, size or 100_000))
    if as_json:
        print(to_json(timings).decode())
        return
    out.print(f"From decision to dashboard, with {timings.dashboards} open and one of them stalled:")
    out.print(f"  median {timings.push_median_ms:.0f} ms, p99 {timings.push_p99_ms:.0f} ms")
    out.print(f"A page of {timings.alerts:,} alerts, over HTTP:")
    for search, milliseconds in timings.search_ms.items():
        out.print(f"  {milliseconds:4.0f} ms  {search}")
