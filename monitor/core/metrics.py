"""The Prometheus metrics. No label holds a person's name."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector
from prometheus_client.registry import Collector

_VERDICT_BUCKETS_S = (0.01, 0.025, 0.05, 0.075, 0.1, 0.125, 0.15, 0.2, 0.3, 0.5, 0.75, 1, 2.5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.frames = Counter(
            "unmask_frames", "Sampled frames, by what became of them.", ["outcome"], registry=registry
        )
        self.verdict_s = Histogram(
            "unmask_verdict_seconds",
            "From a frame's arrival to its verdict.",
            buckets=_VERDICT_BUCKETS_S,
            registry=registry,
        )
        self.replica_faces = Counter("unmask_replica_faces", "Read by a shared GPU replica.", registry=registry)
        self.alerts = Counter("unmask_alerts", "Alerts raised.", ["kind"], registry=registry)
        self.alert_s = Histogram(
            "unmask_alert_seconds", "From an alert's decision until it is stored.", registry=registry
        )
        self.participants = Gauge("unmask_participants", "In calls now.", ["verdict"], registry=registry)
        self.dashboards = Gauge("unmask_dashboards", "Open event sockets.", registry=registry)
        self.outbox = Gauge(
            "unmask_outbox_messages", "Not yet taken by their receiver.", ["webhook"], registry=registry
        )
        self.watchlist = Gauge("unmask_watchlist_entries", "In the index.", registry=registry)
        self.load = Gauge("unmask_worker_load", "1 is full.", ["worker"], registry=registry)
        self.eased = Gauge("unmask_worker_eased", "Steady faces are read half as often.", ["worker"], registry=registry)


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
