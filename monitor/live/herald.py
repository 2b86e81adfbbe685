"""Raises and changes alerts. Dashboards hear of them from the store, so nothing is shown that is not stored."""

import asyncio

from monitor.alerts.casework import Change, amend
from monitor.alerts.messages import withhold
from monitor.alerts.records import Alert, Finding
from monitor.live.metrics import Metrics
from monitor.storage import Store
from monitor.store.audit import siem


class Herald:
    def __init__(self, store: Store, metrics: Metrics) -> None:
        self._store, self._metrics = store, metrics
        self.news = asyncio.Event()
        """Set when the store has alerts that the dashboards have not."""

    async def raise_alert(self, finding: Finding, alert_id: int | None = None) -> Alert:
        with self._metrics.alert_s.time():
            alert = await asyncio.to_thread(self._store.alerts.save, finding, alert_id)
        self.announce(alert, "alert.updated" if alert_id else "alert.created")
        if not alert_id:
            self._metrics.alerts.labels(alert.kind).inc()
        return alert

    async def change(self, alert_id: int, change: Change, author: str) -> Alert:
        alert = await asyncio.to_thread(amend, self._store.database, self._store.outbox, alert_id, change, author)
        self.announce(alert)
        return alert

    def announce(self, alert: Alert, event: str = "alert.updated") -> None:
        self.news.set()
        siem.info(event, extra={"fields": {"alert": withhold(alert)}})
