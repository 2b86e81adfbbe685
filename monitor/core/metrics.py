"""The Prometheus metrics. No label holds a person's name."""

from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector
from prometheus_client.registry import Collector

_VERDICT_BUCKETS_S = (0.01, 0.025, 0.05, 0.075, 0.1, 0.125, 0.15, 0.2, 0.3, 0.5, 0.75, 1, 2.5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        counter, gauge = partial(Counter, registry=registry), partial(Gauge, registry=registry)
        histogram, verdict_s = partial(Histogram, registry=registry), "From a frame's arrival to its verdict."
        self.frames = counter("unmask_frames", "Sampled frames, by what became of them.", ["outcome"])
        self.verdict_s = histogram("unmask_verdict_seconds", verdict_s, buckets=_VERDICT_BUCKETS_S)
        self.replica_faces = counter("unmask_replica_faces", "Read by a shared GPU replica.")
        self.alerts = counter("unmask_alerts", "Alerts raised.", ["kind"])
        self.alert_s = histogram("unmask_alert_seconds", "From an alert's decision until it is stored.")
        self.unstored = gauge("unmask_unstored_alerts", "Raised, and not yet taken by the store.")
        self.refused = counter("unmask_refused_senders", "Turned away, and so not checked.")
        self.ready = gauge("unmask_ready", "1 while /readyz answers 200.")
        self.participants = gauge("unmask_participants", "In calls now.", ["verdict"])
        self.dashboards = gauge("unmask_dashboards", "Open event sockets.")
        self.outbox = gauge("unmask_outbox_messages", "Not yet taken by their receiver.", ["webhook"])
        self.undelivered = gauge("unmask_outbox_failed_messages", "Given up, until sent again.", ["webhook"])
        self.watchlist = gauge("unmask_watchlist_entries", "In the index.")
        self.load = gauge("unmask_worker_load", "1 is full.", ["worker"])
        self.eased = gauge("unmask_worker_eased", "Steady faces are read half as often.", ["worker"])


class Merged(Collector):
    """This process's metrics, and those that workers in other processes have counted, labelled with their names."""

    def __init__(self, own: CollectorRegistry, remote: dict[str, list[Metric]]) -> None:
        self._families = {each.name: each for each in own.collect()}
        for worker, families in remote.items():
            for family in families:
                if family.name in self._families and (family.type != "gauge" or family.name.startswith("process_")):
                    labelled = (each._replace(labels=each.labels | {"worker": worker}) for each in family.samples)
                    self._families[family.name].samples += labelled

    def collect(self) -> list[Metric]:
        return list(self._families.values())
