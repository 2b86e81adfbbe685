"""The findings of live calls on their way into the store. One that it does not take is made known, and tried again."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeAlias

from sqlalchemy.exc import OperationalError

from monitor.alerts.incidents import RESUMES_WITHIN_S, Incidents
from monitor.alerts.records import Finding, Kind
from monitor.alerts.unstored import Spool, UnstoredAlert
from monitor.decision.observations import IncidentKey
from monitor.store.audit import siem
from monitor.store.tables import now

log = logging.getLogger(__name__)
Write: TypeAlias = Callable[[Finding, Incidents, datetime], Awaitable[object]]
_MOST_WAITING, _MOST_BEFORE_A_NOTICE = 500, 100
_PATIENCE_S, _RETRY_S = 0.5, 1.0
_MOST_WHOLE_TRIES = 3


@dataclass(eq=False)
class _Waiting:
    finding: Finding
    """The incident's latest."""
    incidents: Incidents
    found_at: datetime = field(default_factory=now)
    stored: asyncio.Event = field(default_factory=asyncio.Event)
    unstored: UnstoredAlert | None = None
    is_spooled: bool = False
    faults: int = 0
    """Failures that were not the store's."""

    @property
    def is_news(self) -> bool:
        known = self.unstored or self.incidents.stored.get(self.finding.incident)
        return not known or self.finding.kind.severity > known.kind.severity


def _bare(finding: Finding) -> Finding:
    reason = f"{finding.reason} Its evidence could not be stored."
    return Finding(finding.call, finding.participant, finding.claims, finding.kind, reason, incident=finding.incident)


class Backlog:
    def __init__(self, write: Write, spool: Spool) -> None:
        self._write, self._spool = write, spool
        self._waiting: dict[tuple[Incidents, IncidentKey], _Waiting] = {}
        self._has_work, self._is_behind = asyncio.Event(), False
        for alert, finding in spool:
            # Its own worker may have stored it meanwhile.
            incidents = Incidents(resumes_within_s=RESUMES_WITHIN_S + (now() - alert.created_at).total_seconds())
            entry = _Waiting(finding, incidents, alert.created_at, unstored=alert, is_spooled=True)
            self._waiting[incidents, finding.incident] = entry

    @property
    def unstored(self) -> list[UnstoredAlert]:
        """For the worker's report, from which the API nodes show and send them."""
        return [each.unstored for each in self._waiting.values() if each.unstored]

    async def submit(self, finding: Finding, incidents: Incidents) -> bool:
        """Stores it, however long the store is away. False if too many wait, and it must come again."""
        most = _MOST_BEFORE_A_NOTICE if finding.kind is Kind.UNVERIFIED else _MOST_WAITING
        if (key := (incidents, finding.incident)) not in self._waiting and len(self._waiting) >= most:
            return False
        entry = self._waiting.setdefault(key, _Waiting(finding, incidents))
        entry.finding = finding
        self._has_work.set()
        if not self._is_behind:  # frames must not wait for a store that is away
            try:
                await asyncio.wait_for(entry.stored.wait(), _PATIENCE_S)
            except TimeoutError:
                self._is_behind = True
        return True

    async def run(self) -> None:
        try:
            while True:
                self._has_work.clear()
                self._is_behind = not await self._store_all()
                await (asyncio.sleep(_RETRY_S) if self._is_behind else self._has_work.wait())
        finally:
            await self._store_all()  # what a stopping service cannot store goes into the spool

    async def _store_all(self) -> bool:
        """Notices go last. False if any is left."""
        is_done = True
        for entry in sorted(self._waiting.values(), key=lambda each: each.finding.kind is Kind.UNVERIFIED):
            try:
                await self._store(entry)
            except OperationalError:
                await self._announce(list(self._waiting.values()))
                return False
            except Exception:
                entry.faults, is_done = entry.faults + 1, False
                if entry.faults in (1, _MOST_WHOLE_TRIES + 1):
                    log.exception("An alert could not be stored. It is tried again.")
                await self._announce([entry])
        return is_done

    async def _store(self, entry: _Waiting) -> None:
        """An alert without its evidence is better than none."""
        finding = entry.finding
        await self._write(
            finding if entry.faults < _MOST_WHOLE_TRIES else _bare(finding), entry.incidents, entry.found_at
        )
        self._withdraw(entry)
        entry.stored.set()
        if entry.finding is finding:
            del self._waiting[entry.incidents, finding.incident]

    def _withdraw(self, entry: _Waiting) -> None:
        if entry.unstored:
            self._spool.remove(entry.unstored)
            entry.unstored, entry.is_spooled = None, False

    async def _announce(self, entries: list[_Waiting]) -> None:
        for entry in entries:
            if entry.is_news:
                self._withdraw(entry)
                entry.unstored = alert = UnstoredAlert.of(entry.finding, entry.found_at)
                said = alert.kind.headline, alert.participant, alert.call, alert.claims, alert.reason
                log.error("An alert is not stored yet. %s: %r in %r, claims %r. %s", *said)
                siem.info("alert.unstored", extra={"fields": {"alert": alert}})
        for entry in entries:
            if entry.unstored and not entry.is_spooled:
                try:
                    await asyncio.to_thread(self._spool.put, entry.unstored, entry.finding)
                except OSError:  # its disk may be the one that is full
                    return
                except Exception:
                    log.exception("An alert could not be put into the spool.")
                entry.is_spooled = True
