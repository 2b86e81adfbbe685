"""A store with the parts that write to it, put together as the service does."""

from types import SimpleNamespace

from monitor.alerts.incidents import Incidents
from monitor.alerts.outbox import Outbox
from monitor.alerts.writer import AlertWriter
from monitor.core.metrics import Metrics
from monitor.pipeline.enrolment import Enroller
from monitor.pipeline.watchlist import StoredWatchlist
from monitor.store.store import Store


class WiredStore(Store):
    def __init__(self, settings, engine):
        super().__init__(settings)
        self.outbox = Outbox(self.database, settings)
        self.alerts = AlertWriter(self.database, engine, self.outbox, Metrics())
        self.enroller, self.watchlist = Enroller(self.people, engine), StoredWatchlist(self.watched, engine)


def updating(alert_id):
    """The incidents of a stream whose first has this alert already."""
    return Incidents({(0, 0): SimpleNamespace(id=alert_id)})
