"""Groups the incidents of one driver, and names old ones when their driver joins the watchlist."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from models.arrays import Floats, Image
from monitor.alerts.outbox import Outbox
from monitor.alerts.records import Alert, Finding, Kind, Status, load_alert
from monitor.core.pictures import from_png
from monitor.core.rolling import unit
from monitor.core.verdicts import Verdict
from monitor.decision.features import Claim
from monitor.inference.engine import Engine
from monitor.store.database import Database, bump, counter
from monitor.store.evidence import EvidenceStore, StoredFrame
from monitor.store.revisions import touch
from monitor.store.tables import AlertRow, FindingRow, LikenessRow, from_blob, to_blob
from monitor.store.watched import Watched
from monitor.tracing.index import VectorIndex
from monitor.tracing.search import Search
from monitor.tracing.suspects import Suspect
from monitor.tracing.watchlist import Watchlist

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

    def load(self) -> None:
        self._embed_again()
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

    def _heads(self, frames: list[dict[str, Any]]) -> list[Image]:
        evidence, live = (
            EvidenceStore(self._database),
            (each for each in frames if each["at_s"] is not None and not each.get("is_full")),
        )
        return [from_png(png) for each in live if (png := evidence.read(StoredFrame(**each)))]

    def _embed_again(self) -> None:
        """What other models embedded, from the stored frames."""
        stale = LikenessRow.models != self._engine.id, LikenessRow.driver.is_not(None)
        with self._database.read() as session:
            rows = session.execute(select(LikenessRow.alert_id, LikenessRow.frames).where(*stale)).all()
        for alert_id, frames in rows:
            if heads := self._heads(frames):
                vectors = unit(self._engine.tracer.embed(np.stack(heads)).mean(axis=0)), self._engine.identify(heads[0])
                with self._database.write() as session:
                    if likeness := session.get(LikenessRow, alert_id):
                        self._fill(likeness, *vectors)

    def _fill(self, likeness: LikenessRow, driver: Floats, identity: Floats) -> None:
        likeness.driver, likeness.identity, likeness.models = to_blob(driver), to_blob(identity), self._engine.id
        likeness.embedding = None

    def record(self, session: Session, row: AlertRow, finding: Finding) -> None:
        likeness, suspect = session.get(LikenessRow, row.id), finding.leads.suspect
        if finding.kind not in _HAVE_DRIVERS or not likeness or not suspect or finding.identity is None:
            return
        self._catch_up(session)
        self._fill(likeness, driver := self._engine.tracer.searchable(suspect.embedding), finding.identity)
        likeness.quality = suspect.quality

        def groups(ids: Sequence[int]) -> dict[int, int]:
            query = _with_drivers().with_only_columns(AlertRow.id, AlertRow.link)
            found = session.execute(query.where(AlertRow.id.in_(ids), AlertRow.id != row.id))
            return {at: link or at for at, link in found}

        search = Search(self._engine.tracer, self._index, groups)
        near = search.nearest(driver) if row.link is None else []
        if near and search.false_rate(driver, near, suspect.quality) <= self._engine.limits.rates.false_trace:
            other = session.get_one(AlertRow, near[0].best.id)
            row.link = other.link = near[0].person
            touch(session, other)

    def drop_forgotten(self) -> None:
        with self._catching_up, self._database.read() as session:
            self._index.remove(np.setdiff1d(self._index.ids, session.scalars(select(LikenessRow.alert_id)).all()))

    def name(self, watchlist: Watchlist, last_id: int, claim_of: ClaimOf) -> Iterator[Alert]:
        """Traces the unnamed incidents again where the watchlist has gained a likely entry. Yields those now named."""
        with self._database.read() as session:
            if (done := counter(session, _NAMED_UP_TO)) >= last_id:
                return
            self._catch_up(session)
        for alert_id in self._candidates(done, last_id):
            with self._database.read() as session:
                query = _with_drivers().where(AlertRow.id == alert_id, AlertRow.lead.is_(None))
                found = session.execute(query).first()
            if not found:
                continue
            leads = watchlist.trace(self._suspect(*found, claim_of, with_heads=watchlist.needs_heads))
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

    def _candidates(self, done: int, last_id: int) -> list[int]:
        """It searches from whichever side is the shorter."""
        tracer, ids, found = self._engine.tracer, self._index.ids, set[int]()
        if last_id - done >= len(ids):
            return list(ids.tolist())
        least = tracer.least_cosine(self._engine.limits.rates.false_trace)
        for made_by, _, _, embeddings in Watched(self._database).entries(done):
            if made_by != tracer.id:
                return list(ids.tolist())
            for entry in tracer.searchable(embeddings):
                found |= {near.id for near in self._index.nearest(entry, _MOST_NEIGHBOURS) if near.cosine >= least}
        return sorted(found)

    def _suspect(self, row: AlertRow, likeness: LikenessRow, claim_of: ClaimOf, *, with_heads: bool) -> Suspect:
        assert likeness.driver
        claim, heads = claim_of(row.claims), tuple(self._heads(likeness.frames)) if with_heads else ()
        reference = claim.driver if claim else None
        return Suspect(from_blob(likeness.driver), likeness.quality, heads, row.claims, reference, Verdict(row.kind))
