"""What the passive liveness check makes of clips."""

from collections.abc import Iterable, Sequence
from statistics import median
from typing import TypeAlias

from monitor.core.frames import Frame, Sampler
from monitor.evaluation.following import LargestFace
from monitor.vision.detection import Detector
from monitor.vision.liveness import Liveness, LivenessDetector
from monitor.vision.quality import crop_head

FirstTimes: TypeAlias = dict[Liveness, float]
"""When a clip first reached each state. It is empty if the clip has no usable face."""


def watch(frames: Iterable[Frame], detector: Detector, per_second: float = 5) -> FirstTimes:
    face, sampler, watcher = LargestFace(detector), Sampler(per_second), LivenessDetector()
    firsts: FirstTimes = {}
    for frame in frames:
        if sampler.takes(frame.at_s) and (detection := face.find(frame)):
            crop, _, quality = crop_head(frame.image, detection)
            if not quality.flaw:
                watcher.add(crop, frame.at_s)
                firsts.setdefault(watcher.liveness(frame.at_s), frame.at_s)
    return firsts


def summarise(clips: Sequence[FirstTimes]) -> str:
    parts = [f"{sum(map(bool, clips))} of {len(clips)} clips with a usable face"]
    for state in (Liveness.LIVE, Liveness.PICTURE):
        times_s = [each[state] for each in clips if state in each]
        parts.append(f"{len(times_s)} {state.name.lower()}" + (f" (median {median(times_s):.1f} s)" if times_s else ""))
    return ", ".join(parts)
