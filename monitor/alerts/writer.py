"""The one writer of alerts. It stores an alert with its evidence, driver group and webhook messages, all or none."""

import asyncio
from dataclasses import asdict, replace
from datetime import datetime

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from monitor.alerts.backlog import Backlog
from monitor.alerts.drivers import ClaimOf, Drivers
from monitor.alerts.incidents import Incidents
from monitor.alerts.messages import withhold
from monitor.alerts.outbox import Outbox
from monitor.alerts.records import Alert, Finding, Kind, Status, load_alert
from monitor.alerts.triage import Change, amend
from monitor.alerts.unstored import Spool
from monitor.core.metrics import Metrics
from monitor.core.pictures import thumbnail_jpeg, to_png
from monitor.core.tasks import Job
from monitor.inference.engine import Engine
from monitor.store.audit import siem
from monitor.store.database import Database
from monitor.store.evidence import EvidenceStore
from monitor.store.revisions import touch
from monitor.store.tables import AlertRow, FindingRow, LikenessRow, NoteRow, PortraitRow, now
from monitor.tracing.watchlist import Watchlist

SYSTEM = "Unmask"
_NOTE_SEEN_EVERY_S = 5.0


def _log(alert: Alert, event: str = "alert.updated") -> None:
    siem.info(event, extra={"fields": {"alert": withhold(alert)}})


class AlertWriter:
    def __init__(
        self, database: Database, engine: Engine, outbox: Outbox, metrics: Metrics, *, keeps_full_frames: bool = False
    ) -> None:
        self.keeps_full_frames = keeps_full_frames
        self._database, self._engine, self._outbox, self._metrics = database, engine, outbox, metrics
        self._evidence, self.drivers = EvidenceStore(database), Drivers(database, engine, outbox)
        self.changed = asyncio.Event()
        """Set when the store has alerts that the dashboards have not."""
        self.backlog = Backlog(self.write, Spool(database))
        self._seen: set[int] = set()
        self.jobs: list[Job] = [(self.backlog.run, None), (self.note_seen, _NOTE_SEEN_EVERY_S)]

    async def write(
        self, finding: Finding, incidents: Incidents | None = None, found_at: datetime | None = None
    ) -> Alert:
        found_at = found_at or now()
        alert = await asyncio.to_thread(self.save, finding, incidents, found_at)
        self._metrics.alert_s.observe((now() - found_at).total_seconds())
        self.changed.set()
        return alert

    async def change(self, alert_id: int, change: Change, author: str) -> Alert:
        _log(alert := await asyncio.to_thread(amend, self._database, self._outbox, alert_id, change, author))
        self.changed.set()
        return alert

    async def name_drivers(self, watchlist: Watchlist, last_id: int, claim_of: ClaimOf) -> None:
        for alert in await asyncio.to_thread(list, self.drivers.name(watchlist, last_id, claim_of)):
            _log(alert)
            self.changed.set()

    def see(self, alert_id: int | None) -> None:
        """Its incident goes on, so another worker may still resume it."""
        if alert_id:
            self._seen.add(alert_id)

    async def note_seen(self) -> None:
        def write() -> None:
            with self._database.write() as session:
                session.execute(update(AlertRow).where(AlertRow.id.in_(seen)).values(seen_at=now()))

        if seen := set(self._seen):
            await asyncio.to_thread(write)
            self._seen -= seen

    def save(self, finding: Finding, incidents: Incidents | None = None, found_at: datetime | None = None) -> Alert:
        """It is on disk when this returns. Without a live stream's `incidents`, it is always a new alert."""
        is_first = incidents is not None and finding.incident not in incidents.stored
        with self._database.write() as session:
            row = incidents.alert_of(session, finding, self._engine) if incidents else None
            if row and is_first and finding.kind.severity <= Kind(row.kind).severity:
                alert = load_alert(session, row.id)  # a resumed alert changes only to become more severe
            else:
                alert = self._write(session, finding, row, found_at or now())
            if incidents and is_first:
                stored = session.get_one(AlertRow, alert.id)
                stored.seen_at, stored.origin = now(), incidents.origin or stored.origin
        if incidents:
            incidents.resumed |= {finding.incident} if row and is_first else set()
            incidents.stored[finding.incident] = alert
        _log(alert, "alert.updated" if row else "alert.created")
        if not row:
            self._metrics.alerts.labels(alert.kind).inc()
        return alert

    def _write(self, session: Session, finding: Finding, known: AlertRow | None, found_at: datetime) -> Alert:
        row = known or AlertRow(status=Status.OPEN, revision=0, words="", created_at=found_at)
        before = row.kind, row.lead
        rise = finding.kind.severity - Kind(row.kind).severity if known else 1
        if rise < 0 or (rise == 0 and Status(row.status).is_closed):
            return load_alert(session, row.id)
        row.call, row.participant, row.claims = finding.call, finding.participant, finding.claims
        row.kind, row.recording_id = finding.kind, finding.recording_id
        row.lead = next(iter(finding.matches), None)
        session.add(row)
        session.flush()
        if known and rise:
            if Status(row.status).is_closed:
                row.status, row.closed_at = Status.OPEN, None
            session.add(NoteRow(alert_id=row.id, author=SYSTEM, action="raised", text=finding.reason))
        session.merge(self._finding_row(session, row.id, finding))
        if rise and finding.pictures:
            self._add_evidence(session, row.id, finding)
        self.drivers.record(session, row, finding)
        touch(session, row)
        alert = load_alert(session, row.id)
        if (row.kind, row.lead) != before:
            self._outbox.enqueue(session, alert, is_new=not known, is_news=True)
        return alert

    def _finding_row(self, session: Session, alert_id: int, finding: Finding) -> FindingRow:
        leads = finding.leads
        return FindingRow(
            alert_id=alert_id,
            reason=finding.reason,
            scores=asdict(finding.scores),
            checks=[asdict(each) for each in finding.checks],
            traced=[asdict(each) for each in leads.traced],
            contributor=asdict(leads.contributor) if leads.contributor else None,
            models=self._engine.versions,
            # The reference may have been erased since the frame was analysed.
            portrait_id=session.scalar(select(PortraitRow.id).where(PortraitRow.id == finding.portrait_id)),
            at_s=finding.at_s,
            timeline=[vars(each) for each in finding.timeline],
        )

    def _add_evidence(self, session: Session, alert_id: int, finding: Finding) -> None:
        likeness = session.get(LikenessRow, alert_id)
        likeness = likeness or LikenessRow(alert_id=alert_id, frames=[], models=self._engine.id, quality=0)
        frames = [self._evidence.write(session, to_png(each.head), each.at_s) for each in finding.pictures]
        if finding.kind is Kind.MORPH:
            reference = select(PortraitRow.head_png).where(PortraitRow.id == finding.portrait_id)
            frames += [self._evidence.write(session, png, None) for png in session.scalars(reference).all()]
        if full := finding.full_frame:
            frames.append(replace(self._evidence.write(session, full.png, full.at_s), is_full=True))
        likeness.frames = [*map(asdict, frames), *likeness.frames]
        likeness.thumbnail_jpeg = thumbnail_jpeg(finding.pictures[0].head)
        session.add(likeness)
