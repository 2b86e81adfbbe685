"""Measures the pipeline and its baselines in one run, on one 720p call."""

import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from monitor.analysis.evidence import Claim
from monitor.demo.cast import Cast
from monitor.demo.encoding import write_video
from monitor.evaluation.baseline import OpenCvPipeline
from monitor.inference.engine import Engine
from monitor.references import read_portrait
from monitor.replay import Replayer
from monitor.sources.recordings import Recording
from monitor.tracing.suspects import suspect_of
from monitor.tracing.watchlist import Watchlist

_WATCHLIST_ENTRIES = 1000


@dataclass(frozen=True)
class Timings:
    identity_model: str
    device: str
    verdict: str
    video_s: float
    analysed_frames: int
    unmask_cpu_ms_a_frame: float
    opencv_cpu_ms_a_frame: float | None
    replay_times_real_time: float
    replay_cpu_s: float
    decoding_cpu_s: float


def render_call(folder: Path, engine: Engine, seconds: float) -> tuple[Path, Path]:
    """A genuine call in H.264 at 30 frames a second, and its reference."""
    actor = Cast(engine.detector).astronaut
    clip, reference, puppet = folder / "call.mkv", folder / "reference.png", actor.puppet((1280, 720))
    write_video(
        clip, (puppet.frame(count / 30) for count in range(round(seconds * 30))), per_second=30, bit_rate=1_500_000
    )
    cv2.imwrite(str(reference), actor.photo[..., ::-1])
    return clip, reference


def measure(clip: Path, photo: Path, engine: Engine, peer: OpenCvPipeline | None, per_second: float) -> Timings:
    portrait = read_portrait(photo, engine)
    reference = engine.reference(portrait.head, portrait.quality)
    strangers = np.random.default_rng(0).normal(size=(_WATCHLIST_ENTRIES, len(reference.close_look.driver)))
    watchlist = Watchlist(
        engine.tracer, engine.limits.rates.false_trace, [(str(number), each) for number, each in enumerate(strangers)]
    )
    analyser = engine.analyser(Claim(photo.stem, (reference,)))
    costs_s: list[tuple[float, float]] = []
    # The two take turns on each frame, so that a change in the machine's speed hits both alike.
    for frame in Recording(clip).frames(per_second):
        bgr = cv2.cvtColor(frame.image, cv2.COLOR_RGB2BGR)
        start_s = time.thread_time()
        engine.analyse([(analyser, frame)])
        if not len(costs_s) % round(per_second):  # once a second; the service traces only a face that has alerted
            for face, _ in analyser.present():
                watchlist.trace(suspect_of(face, engine.limits))
        middle_s = time.thread_time()
        if peer:
            peer.embed(bgr)
        costs_s.append((middle_s - start_s, time.thread_time() - middle_s))
    own_ms, peer_ms = (1000 * np.mean(costs_s, axis=0)).tolist()

    start_cpu_s, start_s = time.process_time(), time.perf_counter()
    report = Replayer(engine, frames_per_second=per_second, workers=1).replay(clip.stem, clip, [photo])
    replayed_cpu_s, replay_s = time.process_time(), time.perf_counter() - start_s
    for _ in Recording(clip).frames(per_second=1e-9):
        pass
    return Timings(
        identity_model=engine.identity.name,
        device=engine.device,
        verdict=report.verdict,
        video_s=report.seconds,
        analysed_frames=len(costs_s),
        unmask_cpu_ms_a_frame=own_ms,
        opencv_cpu_ms_a_frame=peer_ms if peer else None,
        replay_times_real_time=report.seconds / replay_s,
        replay_cpu_s=replayed_cpu_s - start_cpu_s,
        decoding_cpu_s=time.process_time() - replayed_cpu_s,
    )
