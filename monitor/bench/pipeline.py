"""The cost of analysis and of replay."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from monitor.bench.baselines import OpenCvPipeline, facenet_ms
from monitor.bench.figure import Figure
from monitor.bench.footage import Footage
from monitor.core.settings import Settings
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.decision.identity_index import IdentityIndex
from monitor.inference.engine import Engine
from monitor.pipeline.following import follow
from monitor.pipeline.replay import Replayer
from monitor.sources.batch import Row
from monitor.sources.recordings import Recording
from monitor.tracing.suspects import suspect_of
from monitor.tracing.watchlist import Watchlist

_WATCHLIST_ENTRIES, _TRACE_EVERY_S = 1000, 5.0
_SETTLED_AFTER_S = 10.0
_SWITCHES_S = (14.0, 14.4, 14.8, 15.2, 15.6, 16.0)  # every place between two full passes


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """The seconds of CPU and of the clock."""
    cpu_s, start_s = time.process_time(), time.perf_counter()
    work()
    return time.process_time() - cpu_s, time.perf_counter() - start_s


def _replayer(engine: Engine, settings: Settings) -> Replayer:
    return Replayer(engine, settings.frames_per_second, settings.workers)


def analysis(footage: Footage, engine: Engine, settings: Settings, peer: OpenCvPipeline | None) -> Iterator[Figure]:
    strangers = np.random.default_rng(0).normal(size=(_WATCHLIST_ENTRIES, engine.tracer.width))
    entries = [(str(at), each) for at, each in enumerate(strangers)]
    watchlist = Watchlist(engine.tracer, engine.limits.rates.false_trace, entries)
    analyser, rate = engine.analyser(_replayer(engine, settings).claim(footage.photo)[0]), settings.frames_per_second
    rows, traced_s = [], -_TRACE_EVERY_S
    # The two take turns on each frame, so that a change in the machine's speed hits both alike.
    for frame in Recording(footage.call(720)).frames(rate):
        bgr, start_s = cv2.cvtColor(frame.image, cv2.COLOR_RGB2BGR), time.thread_time()
        if is_read := analyser.wants(frame.at_s):
            engine.examine(*engine.analyse([(analyser, frame)]))
        if frame.at_s - traced_s >= _TRACE_EVERY_S:  # as often as the service traces a face that has alerted
            traced_s = frame.at_s
            for face in analyser.present():
                watchlist.trace(suspect_of(face, engine.limits))
        middle_s = time.thread_time()
        if peer:
            peer.embed(bgr)
        rows.append((frame.at_s, is_read, 1000 * (middle_s - start_s), 1000 * (time.thread_time() - middle_s)))
    times_s, read, own_ms, peer_ms = np.array(rows).T
    settled = times_s >= min(_SETTLED_AFTER_S, times_s[-1])
    yield Figure("verdict", analyser.decision.verdict)
    yield Figure("frames read, of those sampled", read.mean())
    for name, own, theirs in (
        ("CPU a frame that is read", own_ms.sum() / read.sum(), peer_ms.mean()),
        ("CPU a sampled frame", own_ms.mean(), peer_ms.mean()),
        ("CPU a settled second", rate * own_ms[settled].mean(), rate * peer_ms[settled].mean()),
    ):
        yield Figure(name, own, "ms")
        yield Figure(f"{name}, OpenCV", theirs if peer else None, "ms")
        yield Figure(f"{name}, as a share of OpenCV's", own / theirs if peer else None)
    yield Figure("CPU a frame, facenet-pytorch", facenet_ms(frame.image), "ms")
    delays_s = []
    for at_s in _SWITCHES_S:
        alerting = follow(Recording(footage.swapped_at(at_s)), None, engine, rate).alerting
        delays_s.append(min((face.incident.at_s - at_s for face in alerting if face.incident), key=abs, default=np.inf))
    slowest_s = max(delays_s) if np.isfinite(delays_s).all() else "missed"
    yield Figure("slowest alert on a swap in a settled call", slowest_s, "s")


def replays(footage: Footage, engine: Engine, settings: Settings) -> Iterator[Figure]:
    clip, replayer = footage.call(720), _replayer(engine, settings)
    replayer.claim(footage.photo)
    decoding = Recording(clip)
    decoding_s, _ = timed(lambda: list(decoding.frames(per_second=1e-9)))
    cpu_s, clock_s = timed(lambda: replayer.replay("", clip, [footage.photo]))
    yield Figure("replay's CPU", cpu_s / decoding_s, "times decoding's")
    yield Figure("replay's speed", decoding.seconds / clock_s, "times real time")
    yield Figure("cores used on one file", cpu_s / clock_s, f"of {settings.workers}")
    cells = {"id": "", "clip": str(footage.call(360).resolve()), "reference": str(footage.photo.resolve())}
    cpu_s, clock_s = timed(lambda: list(replayer.replay_rows([Row(Path(), 0, cells, None)] * 2 * settings.workers)))
    yield Figure("cores used on a batch", cpu_s / clock_s, f"of {settings.workers}")


def gallery(footage: Footage, engine: Engine, settings: Settings) -> Iterator[Figure]:
    assigner = GalleryAssigner(IdentityIndex([_replayer(engine, settings).claim(footage.photo)[0]]))
    recording, counts, rate = Recording(footage.gallery()), list[int](), settings.frames_per_second
    cpu_s, _ = timed(
        lambda: follow(recording, assigner, engine, rate, lambda _, __, each: counts.append(len(each.present())))
    )
    yield Figure("faces followed in a 1080p gallery", float(np.median(counts)))
    yield Figure("cores for that gallery in real time, decoding included", cpu_s / recording.seconds)
