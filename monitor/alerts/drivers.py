"""Groups the incidents of one driver, and names old ones when their driver joins the watchlist."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import TypeAlias

import numpy as np
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from models.arrays import Floats
from monitor.alerts.outbox import Outbox
from monitor.alerts.records import Alert, Finding, Kind, Status, load_alert, touch
from monitor.core.pictures import from_png
from monitor.core.rolling import unit
from monitor.decision.features import Claim
from monitor.inference.engine import Engine
from monitor.store.database import Database, bump, counter
from monitor.store.evidence import EvidenceStore, StoredFrame
from monitor.store.tables import AlertRow, FindingRow, LikenessRow, from_blob, to_blob
from monitor.store.watched import Watched
from monitor.tracing.index import VectorIndex
from monitor.tracing.suspects import Suspect
from monitor.tracing.watchlist import Watchlist, is_same_driver

ClaimOf: TypeAlias = Callable[[str | None], Claim | None]
_NAMED_UP_TO = "incidents named up to"
_HAVE_DRIVERS = (Kind.SWAP, Kind.IMPOSTOR)
_MOST_NEIGHBOURS = 1000


def _with_drivers() -> Select[AlertRow, LikenessRow]:
    query = select(AlertRow, LikenessRow).join(LikenessRow)
    return query.where(LikenessRow.driver.is_not(None), AlertRow.status != Status.FALSE_ALERT)


class Drivers:
    """The index only proposes. What it finds is read again from the store."""

    def __init__(self, database: Database, engine: Engine, outbox: Outbox) -> None:
        self._database, self._engine, self._outbox = database, engine, outbox
        self._index, self._revision, self._catching_up = VectorIndex(), 0, threading.Lock()

    def load(self, claim_of: ClaimOf) -> None:
        self._embed_again(claim_of)
        with self._database.read() as session:
            self._catch_up(session)

    def _catch_up(self, session: Session) -> None:
        """With the incidents that any process has stored."""
        with self._catching_up:
            query = select(LikenessRow.alert_id, AlertRow.revision, LikenessRow.driver).join(AlertRow)
            wanted = AlertRow.revision > self._revision, LikenessRow.models == self._engine.id
            found = session.execute(query.where(*wanted))
            rows = [(at, revision, from_blob(blob)) for at, revision, blob in found if blob]
            if rows:
                ids, revisions, drivers = map(np.array, zip(*rows, strict=True))
                self._index.remove(ids)
                self._index.add(ids, drivers)
                self._revision = int(revisions.max())

    def _embed_again(self, claim_of: ClaimOf) -> None:
        """What other models embedded, from the stored frames."""
        stale = LikenessRow.models != self._engine.id, LikenessRow.driver.is_not(None)
        with self._database.read() as session:
            query = select(AlertRow.id, AlertRow.claims, LikenessRow.frames, LikenessRow.quality).join(LikenessRow)
            rows = session.execute(query.where(*stale)).all()
        evidence, tracer = EvidenceStore(self._database), self._engine.tracer
        for alert_id, claims, frames, quality in rows:
            live = (StoredFrame(**each) for each in frames if each["at_s"] is not None)
            if heads := [from_png(png) for each in live if (png := evidence.read(each))]:
                suspect = _suspect(unit(tracer.embed(np.stack(heads)).mean(axis=0)), quality, claims, claim_of)
                vectors = tracer.disentangle(suspect.embedding, suspect.reference), self._engine.identify(heads[0])
                with self._database.write() as session:
                    if likeness := session.get(LikenessRow, alert_id):
                        self._fill(likeness, suspect, *vectors)

    def _fill(self, likeness: LikenessRow, suspect: Suspect, driver: Floats, identity: Floats) -> None:
        likeness.embedding, likeness.driver, likeness.identity = map(to_blob, (suspect.embedding, driver, identity))
        likeness.models, likeness.quality = self._engine.id, suspect.quality

    def driver_of(self, finding: Finding) -> Floats | None:
        """It runs a network, so call it before the transaction."""
        suspect = finding.leads.suspect if finding.kind in _HAVE_DRIVERS else None
        return self._engine.tracer.disentangle(suspect.embedding, suspect.reference) if suspect else None

    def record(self, session: Session, row: AlertRow, finding: Finding, driver: Floats) -> None:
        likeness, suspect = session.get(LikenessRow, row.id), finding.leads.suspect
        if not likeness or not suspect or finding.identity is None:
            return
        self._catch_up(session)
        self._fill(likeness, suspect, driver, finding.identity)
        allowed = self._engine.limits.rates.false_trace / max(int((self._index.ids != row.id).sum()), 1)
        for near in self._index.nearest(driver, 6) if row.link is None else []:
            found = session.execute(_with_drivers().where(AlertRow.id == near.id, AlertRow.id != row.id)).first()
            if found and found[1].driver:
                other, quality = found[0], min(suspect.quality, found[1].quality)
                if is_same_driver(driver, from_blob(found[1].driver), quality, self._engine.tracer.bystanders, allowed):
                    row.link = other.link = other.link or other.id
                    touch(session, other)
                    break

    def drop_forgotten(self) -> None:
        with self._catching_up, self._database.read() as session:
            self._index.remove(np.setdiff1d(self._index.ids, session.scalars(select(LikenessRow.alert_id)).all()))

    def name(self, watchlist: Watchlist, last_id: int, claim_of: ClaimOf) -> Iterator[Alert]:
        """Traces the unnamed incidents again where the watchlist has gained a likely entry. Yields those now named."""
        with self._database.read() as session:
            if (done := counter(session, _NAMED_UP_TO)) >= last_id:
                return
            self._catch_up(session)
        for alert_id in self._candidates(watchlist, done, last_id):
            with self._database.read() as session:
                query = _with_drivers().where(AlertRow.id == alert_id, AlertRow.lead.is_(None))
                found = session.execute(query).first()
            if not found or not found[1].embedding:
                continue
            suspect = _suspect(from_blob(found[1].embedding), found[1].quality, found[0].claims, claim_of)
            leads = watchlist.trace(suspect)
            if leads and leads[0].match:
                with self._database.write() as session:
                    row = session.get_one(AlertRow, alert_id)
                    row.lead = leads[0].person
                    session.get_one(FindingRow, alert_id).traced = [asdict(each) for each in leads]
                    touch(session, row)
                    alert = load_alert(session, alert_id)
                    self._outbox.enqueue(session, alert, is_new=False, is_news=False)
                yield alert
        with self._database.write() as session:
            bump(session, _NAMED_UP_TO, last_id)

    def _candidates(self, watchlist: Watchlist, done: int, last_id: int) -> list[int]:
        """It searches from whichever side is the shorter."""
        tracer, ids = self._engine.tracer, self._index.ids
        if last_id - done >= len(ids):
            return list(ids.tolist())
        allowed = self._engine.limits.rates.false_trace / max(len(watchlist), 1)
        return sorted(
            {
                near.id
                for made_by, _, _, embeddings in Watched(self._database).entries(done)
                if made_by == tracer.id
                for entry in tracer.disentangle(embeddings)
                for near in self._index.nearest(entry, _MOST_NEIGHBOURS)
                if tracer.bystanders.whole.rate(near.cosine, 1) <= allowed
            }
        )


def _suspect(embedding: Floats, quality: float, claims: str | None, claim_of: ClaimOf) -> Suspect:
    claim = claim_of(claims)
    return Suspect(embedding, quality, claims=claims, reference=claim.driver if claim else None)
