"""What every participant shares."""

from collections.abc import Callable
from dataclasses import dataclass

from monitor.analysis.calibration import Limits
from monitor.inference.batching import Batcher
from monitor.live.herald import Herald
from monitor.live.metrics import Metrics
from monitor.store.gallery import Gallery
from monitor.tracing.watchlist import Watchlist


@dataclass(frozen=True)
class Desk:
    batcher: Batcher
    gallery: Callable[[], Gallery]
    watchlist: Watchlist
    limits: Limits
    herald: Herald
    metrics: Metrics
    frames_per_second: float
