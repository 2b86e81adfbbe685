"""How many workers there should be. Ray places them, and its autoscaler adds machines for those that wait."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

from monitor.pipeline.views import Report

_GROW_ABOVE, _SHRINK_BELOW, _SHRINK_AFTER_S = 0.65, 0.35, 120.0
_GROWTH = 0.25


@dataclass(frozen=True)
class Steps:
    start: list[int] = field(default_factory=list)
    drain: list[int] = field(default_factory=list)
    end: list[int] = field(default_factory=list)


class Scaler:
    """Workers are numbered from 1, so that nodes which see the same ask for the same."""

    def __init__(self) -> None:
        self._needed_at_s: float | None = None

    def steps(self, workers: Mapping[int, Report | None], least: int, most: int, at_s: float) -> Steps:
        """A worker that waits for a machine, or does not answer, has no report."""
        reported = {number: report for number, report in workers.items() if report}
        working = {number: report for number, report in reported.items() if not report.draining}
        load = sum(report.load if report.has_room else 1 for report in working.values())
        if self._needed_at_s is None or load >= _SHRINK_BELOW * (len(working) - 1):
            self._needed_at_s = at_s
        wanted = least
        if load >= _GROW_ABOVE * len(working) and len(reported) == len(workers) >= least:
            wanted = min(len(workers) + max(round(_GROWTH * len(working)), 1), most)
        free = (number for number in itertools.count(1) if number not in workers)
        start = list(itertools.islice(free, max(wanted - len(workers), 0)))
        spare = [number for number, report in reported.items() if report.draining and not report.streams]
        kept = most
        if at_s - self._needed_at_s >= _SHRINK_AFTER_S:
            self._needed_at_s, kept = at_s, min(max(len(working) - 1, least), most)
            spare += workers.keys() - reported.keys()
        return Steps(start, sorted(working)[kept:], sorted(spare, reverse=True)[: max(len(workers) - least, 0)])
