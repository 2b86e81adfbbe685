"""One open store: its database, and each kind of record in it."""

from datetime import timedelta

from monitor.core.settings import Settings
from monitor.store.attendees import Attendees
from monitor.store.audit import Audit
from monitor.store.claims import Claims
from monitor.store.customers import Customers
from monitor.store.database import Database
from monitor.store.erasure import Eraser
from monitor.store.evidence import EvidenceStore
from monitor.store.history import History
from monitor.store.people import People
from monitor.store.pulls import Pulls
from monitor.store.scratch import remove_leftovers
from monitor.store.tables import AlertRow, ApprovalRow, now
from monitor.store.watched import Watched


class Store:
    def __init__(self, settings: Settings, *, is_worker: bool = False) -> None:
        self.database = database = Database(settings.data, settings.database_url, is_worker=is_worker)
        self.people, self.watched = People(database), Watched(database)
        self.history, self.audit, self.eraser = History(database), Audit(database), Eraser(database)
        self.pulls, self.attendees = Pulls(database), Attendees(database)
        self.customers, self.claims = Customers(database), Claims(database)
        self._kept_for = timedelta(days=settings.evidence_days)

    def expire(self) -> None:
        evidence, until = EvidenceStore(self.database), now() - self._kept_for
        if evidence.forget(AlertRow.closed_at <= until) + evidence.forget_approvals(ApprovalRow.finished_at <= until):
            self.database.scrub()
        evidence.remove_strays()
        self.attendees.expire()
        if self.claims.expire():
            self.database.scrub()
        self.finish_erasures()

    def finish_erasures(self) -> None:
        """It is quick when nothing is due."""
        self.customers.expire()
        self.eraser.finish()
        remove_leftovers(self.database.folder)

    def close(self) -> None:
        self.database.close()
