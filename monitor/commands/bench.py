"""`unmask bench`."""

import tempfile
from pathlib import Path

from pydantic_core import to_json

from monitor.commands.terminal import err, out, plain
from monitor.errors import InputError
from monitor.evaluation.baseline import OpenCvPipeline
from monitor.evaluation.bench import measure, render_call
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
