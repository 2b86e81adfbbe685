"""What every participant shares."""

from collections.abc import Callable
from dataclasses import dataclass

from monitor.analysis.calibration import Limits
from monitor.analysis.face import Face
from monitor.inference.batching import Batcher
from monitor.live.herald import Herald
from monitor.live.metrics import Metrics
from monitor.store.directory import Directory
from monitor.tracing.leads import Leads, leads_of
from monitor.tracing.watchlist import Watchlist


@dataclass(frozen=True)
class Desk:
    batcher: Batcher
    directory: Callable[[], Directory]
    watchlist: Watchlist
    limits: Limits
    herald: Herald
    metrics: Metrics
    frames_per_second: float

    def leads_of(self, face: Face) -> Leads:
        return leads_of(face, self.limits, self.watchlist, lambda: self.directory().searchable)
