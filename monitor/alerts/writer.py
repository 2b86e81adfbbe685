"""Raises and changes alerts. Dashboards hear of them from the store, so nothing is shown that is not stored."""

import asyncio
import logging
import time
from dataclasses import dataclass, field

from sqlalchemy.exc import SQLAlchemyError

from monitor.alerts.casework import Change, amend
from monitor.alerts.messages import withhold
from monitor.alerts.records import Alert, Finding
from monitor.alerts.resuming import RESUMES_WITHIN_S, Resumable
from monitor.pipeline.metrics import Metrics
from monitor.pipeline.storage import Store
from monitor.store.audit import siem

log = logging.getLogger(__name__)
_MOST_WAITING = 500
_PATIENCE_S, _RETRY_S = 0.5, 1.0


@dataclass(eq=False)
class Case:
    """A live incident's tie to its alert."""

    stream_alerts: set[int] = field(default_factory=set)
    """Shared by the cases of one stream, none of which resumes another's alert."""
    resumes_within_s: float = RESUMES_WITHIN_S
    alert_id: int | None = None
    is_resumed: bool = False
    stored: asyncio.Event = field(default_factory=asyncio.Event)


class AlertWriter:
    def __init__(self, store: Store, metrics: Metrics) -> None:
        self._store, self._metrics = store, metrics
        self.news = asyncio.Event()
        """Set when the store has alerts that the dashboards have not."""
        self._waiting: dict[Case, tuple[float, Finding]] = {}
        self._has_work, self._is_behind = asyncio.Event(), False
        self._seen: set[int] = set()

    async def raise_alert(self, finding: Finding, alert_id: int | None = None) -> Alert:
        with self._metrics.alert_s.time():
            alert = await asyncio.to_thread(self._store.alerts.save, finding, alert_id)
        self._tell(alert, is_new=not alert_id)
        return alert

    def _tell(self, alert: Alert, *, is_new: bool) -> None:
        self.announce(alert, "alert.created" if is_new else "alert.updated")
        if is_new:
            self._metrics.alerts.labels(alert.kind).inc()

    async def follow(self, case: Case, finding: Finding) -> bool:
        """Stores a live finding, however long the store is away. False if too many wait, and it must come again."""
        if case not in self._waiting and len(self._waiting) >= _MOST_WAITING:
            return False
        self._waiting[case] = self._waiting.get(case, (time.monotonic(),))[0], finding
        case.stored.clear()
        self._has_work.set()
        if not self._is_behind:  # frames must not wait for a store that is away
            try:
                await asyncio.wait_for(case.stored.wait(), _PATIENCE_S)
            except TimeoutError:
                self._is_behind = True
        return True

    def see(self, case: Case) -> None:
        """The incident goes on."""
        if case.alert_id:
            self._seen.add(case.alert_id)

    async def note_seen(self) -> None:
        if seen := set(self._seen):
            await asyncio.to_thread(self._store.alerts.note_seen, seen)
            self._seen -= seen

    async def run(self) -> None:
        while await self._has_work.wait():
            self._has_work.clear()
            while self._waiting:
                case, waiting = next(iter(self._waiting.items()))
                try:
                    await self._store_case(case, waiting[1])
                except (SQLAlchemyError, OSError) as error:
                    log.warning("An alert could not be stored (%s). It is tried again.", type(error).__name__)
                    self._is_behind, self._waiting[case] = True, self._waiting.pop(case)
                    await asyncio.sleep(_RETRY_S)
                    continue
                except Exception:
                    log.exception("An alert could not be stored.")
                self._metrics.alert_s.observe(time.monotonic() - waiting[0])
                if self._waiting[case] is waiting:
                    del self._waiting[case]
                    case.stored.set()
            self._is_behind = False

    async def _store_case(self, case: Case, finding: Finding) -> None:
        alerts, is_new = self._store.alerts, False
        if case.alert_id:
            alert = await asyncio.to_thread(alerts.save, finding, case.alert_id)
        else:
            resumable = Resumable(case.resumes_within_s, frozenset(case.stream_alerts))
            alert, is_new = await asyncio.to_thread(alerts.resume_or_save, finding, resumable)
            case.stream_alerts.add(alert.id)
            case.alert_id, case.is_resumed = alert.id, not is_new
        self._tell(alert, is_new=is_new)

    async def change(self, alert_id: int, change: Change, author: str) -> Alert:
        alert = await asyncio.to_thread(amend, self._store.database, self._store.outbox, alert_id, change, author)
        self.announce(alert)
        return alert

    def announce(self, alert: Alert, event: str = "alert.updated") -> None:
        self.news.set()
        siem.info(event, extra={"fields": {"alert": withhold(alert)}})
