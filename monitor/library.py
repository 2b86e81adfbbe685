"""Unmask from Python: replay a file, or feed frames as they come. `monitor` exports these names."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from models.arrays import Image
from monitor.core.errors import InputError
from monitor.core.frames import Frame, Sampler
from monitor.core.settings import load_settings
from monitor.core.verdicts import Scores, Verdict
from monitor.decision.features import Claim
from monitor.decision.observations import Ended, IncidentKey
from monitor.inference.engine import Engine
from monitor.pipeline.call_reports import AlertReport, CallReport
from monitor.pipeline.following import VideoAnalysis
from monitor.pipeline.replay import Replayer
from monitor.sources.photos import check_size

File: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Update:
    """What a live call would show after a frame."""

    at_s: float
    verdict: Verdict
    reason: str
    scores: Scores
    alerts: list[AlertReport]
    """Those that this frame raised, or made more severe."""


class Call:
    """One participant's video. Use it from one thread at a time."""

    def __init__(self, replayer: Replayer, claim: Claim | None) -> None:
        self._replayer, self._sampler = replayer, Sampler(replayer.frames_per_second)
        self._analysis = VideoAnalysis(replayer.engine, replayer.engine.analyser(claim))
        self._alerted: dict[IncidentKey, Verdict] = {}
        self._first_s, self._last_s = math.nan, -math.inf
        self._report: CallReport | None = None

    def feed(self, image: Image, at_s: float) -> Update:
        """`image` is RGB: (height, width, 3) of uint8. `at_s` is its time in seconds, on any clock that goes forward.

        Give it every frame. It picks those that it needs, and the others cost almost nothing.
        """
        if self._report:
            raise InputError("This call is finished. Start another.")
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise InputError("A frame must be a NumPy array of (height, width, 3) uint8 in RGB.")
        if not math.isfinite(at_s) or at_s < self._last_s:
            raise InputError(f"A frame's time must be finite and must not go back, but it is {at_s}.")
        check_size(image.shape[1], image.shape[0], "A frame")
        self._first_s, self._last_s = at_s if math.isnan(self._first_s) else self._first_s, at_s
        analyser, call_s = self._analysis.analyser, at_s - self._first_s
        if self._sampler.takes(call_s) and analyser.wants(call_s):
            self._analysis.add(Frame(image.copy(), call_s))  # the caller may fill the same array again
        new = [each for each in analyser.incidents if self._alerted.get(each.key) is not each.decision.verdict]
        self._alerted |= {each.key: each.decision.verdict for each in new}
        alerts = [AlertReport(each.decision.verdict, round(call_s, 2)) for each in new]
        decision = analyser.decision
        return Update(call_s, decision.verdict, decision.reason, decision.scores, alerts)

    def finish(self) -> CallReport:
        """The verdict on the whole call, as `Analyzer.replay` would give it."""
        if self._report is None:
            seconds = 0 if math.isnan(self._first_s) else self._last_s - self._first_s
            self._report = self._replayer.report("", self._analysis.finish(Ended(seconds)), seconds)
        return self._report


class Analyzer:
    """Loads the networks once. Threads may share it. It stores nothing, and needs no running service."""

    def __init__(
        self,
        *,
        models: str | None = None,
        identity_model: File | None = None,
        watchlist: File | None = None,
        config: File | None = None,
    ) -> None:
        """Each is the flag of `unmask replay` that has its name. `UNMASK_*` variables apply too."""
        model = identity_model and os.fspath(identity_model)
        settings = load_settings(Path(config) if config else None, models=models, identity_model=model)
        self._replayer = Replayer(Engine.from_settings(settings), settings.frames_per_second, settings.workers)
        if watchlist:
            self._replayer.watch(Path(watchlist))
        if self._replayer.refused_photos:
            raise InputError(min(self._replayer.refused_photos))

    def _claim(self, references: Sequence[File]) -> Claim | None:
        """Read afresh each time, since a program may put the next person's photo under the same name."""
        files = [references] if isinstance(references, str | os.PathLike) else references
        return self._replayer.read_claim(*map(Path, files))[0] if files else None

    def replay(self, video: File, references: Sequence[File] = ()) -> CallReport:
        """Checks a recording or a still against photos of the claimed person. With none, it looks for swaps alone."""
        return self._replayer.replay_claiming(Path(video).stem, Path(video), self._claim(references))

    def start(self, references: Sequence[File] = ()) -> Call:
        return Call(self._replayer, self._claim(references))
