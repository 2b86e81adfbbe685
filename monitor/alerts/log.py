"""Stores what the analysis finds: the alert, its evidence, its link and its messages, all or none."""

from collections.abc import Collection
from dataclasses import asdict

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from monitor.alerts.drivers import Drivers
from monitor.alerts.outbox import Outbox
from monitor.alerts.records import Alert, Finding, Kind, Status, load_alert, touch
from monitor.alerts.resuming import Resumable, earlier
from monitor.core.pictures import thumbnail_jpeg, to_png
from monitor.inference.engine import Engine
from monitor.store.database import Database
from monitor.store.evidence import EvidenceStore
from monitor.store.tables import AlertRow, FindingRow, LikenessRow, NoteRow, PortraitRow, now

SYSTEM = "Unmask"


class AlertLog:
    def __init__(self, database: Database, engine: Engine, outbox: Outbox, drivers: Drivers) -> None:
        self._database, self._engine, self._outbox, self._drivers = database, engine, outbox, drivers
        self._evidence = EvidenceStore(database)

    def save(self, finding: Finding, alert_id: int | None = None) -> Alert:
        """A new alert, or the update of `alert_id`. It is on disk when this returns."""
        with self._database.write() as session:
            return self._save(session, finding, session.get_one(AlertRow, alert_id) if alert_id else None)

    def resume_or_save(self, finding: Finding, resumable: Resumable) -> tuple[Alert, bool]:
        """A live incident's alert, and whether it is new. One that is resumed changes only to become graver."""
        with self._database.write() as session:
            row = earlier(session, finding, resumable, self._engine)
            is_news = row is None or finding.kind.severity > Kind(row.kind).severity
            alert = load_alert(session, row.id) if row and not is_news else self._save(session, finding, row)
            session.execute(update(AlertRow).where(AlertRow.id == alert.id).values(seen_at=now()))
        return alert, row is None

    def note_seen(self, alert_ids: Collection[int]) -> None:
        with self._database.write() as session:
            session.execute(update(AlertRow).where(AlertRow.id.in_(alert_ids)).values(seen_at=now()))

    def _save(self, session: Session, finding: Finding, known: AlertRow | None) -> Alert:
        row = known or AlertRow(status=Status.OPEN, revision=0, words="")
        before = row.kind, row.lead
        rise = finding.kind.severity - Kind(row.kind).severity if known else 1
        if rise < 0 or (rise == 0 and Status(row.status).is_closed):
            return load_alert(session, row.id)
        row.call, row.participant, row.claims = finding.call, finding.participant, finding.claims
        row.kind, row.recording_id = finding.kind, finding.recording_id
        row.lead = next((lead.person for lead in finding.leads.traced if lead.match), None)
        session.add(row)
        session.flush()
        if known and rise:
            if Status(row.status).is_closed:
                row.status, row.closed_at = Status.OPEN, None
            session.add(NoteRow(alert_id=row.id, author=SYSTEM, action="raised", text=finding.reason))
        session.merge(self._finding_row(session, row.id, finding))
        self._keep_likeness(session, row, finding, with_pictures=rise > 0)
        touch(session, row)
        alert = load_alert(session, row.id)
        if (row.kind, row.lead) != before:
            self._outbox.post(session, alert, is_new=not known, is_news=True)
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

    def _keep_likeness(self, session: Session, row: AlertRow, finding: Finding, *, with_pictures: bool) -> None:
        likeness = session.get(LikenessRow, row.id)
        if with_pictures and finding.pictures:
            likeness = likeness or LikenessRow(alert_id=row.id, frames=[], models=self._engine.id, quality=0)
            frames = [self._evidence.write(session, to_png(each.head), each.at_s) for each in finding.pictures]
            if finding.kind is Kind.MORPH:
                reference = select(PortraitRow.head_png).where(PortraitRow.id == finding.portrait_id)
                frames += [self._evidence.write(session, png, None) for png in session.scalars(reference).all()]
            likeness.frames = [*map(asdict, frames), *likeness.frames]
            likeness.thumbnail_jpeg = thumbnail_jpeg(finding.pictures[0].head)
            session.add(likeness)
        if likeness and finding.leads.suspect and finding.identity is not None:
            self._drivers.record(session, row, likeness, finding.leads.suspect, finding.identity)
