"""The live calls' alerts that no analyst has cleared, in memory. They keep their participants from being verified."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import exists, select

from monitor.alerts.records import REVISION, Kind, Status
from monitor.alerts.triage import CLAIM_CORRECTED, REST_ON_THE_CLAIM
from monitor.core.streams import Key, stream_name
from monitor.store.database import Database, counter
from monitor.store.tables import AlertRow, NoteRow

_IS_CORRECTED = (
    AlertRow.kind.in_(REST_ON_THE_CLAIM)
    & (AlertRow.status != Status.CONFIRMED)
    & exists().where(NoteRow.alert_id == AlertRow.id, NoteRow.action == CLAIM_CORRECTED)
)
_IS_UNCLEARED = AlertRow.closed_at.is_(None) & ~_IS_CORRECTED


class Accused(NamedTuple):
    participant: str
    claims: str | None


class UnclearedAlerts:
    """One thread may refresh it while others read. Read `revision` first: the alerts are at least as new."""

    def __init__(self, database: Database) -> None:
        self._database, self.revision = database, 0
        self._by_stream: dict[Key, Mapping[int, Accused]] = {}
        self._streams: dict[int, Key] = {}

    def __contains__(self, alert_id: int) -> bool:
        return alert_id in self._streams

    def of(self, call: str, participant: str) -> Mapping[int, Accused]:
        """Those of a participant's whole stream, by id."""
        return self._by_stream.get((call, stream_name(participant)), {})

    def refresh(self) -> None:
        query = select(AlertRow.id, AlertRow.call, AlertRow.participant, AlertRow.claims, _IS_UNCLEARED).where(
            AlertRow.revision > self.revision, AlertRow.kind != Kind.UNVERIFIED, AlertRow.recording_id.is_(None)
        )
        with self._database.read() as session:
            revision, rows = counter(session, REVISION), session.execute(query).all()
        changed: dict[Key, dict[int, Accused]] = {}
        for alert_id, call, participant, claims, is_uncleared in rows:
            key = call, stream_name(participant)
            for each in {key, self._streams.get(alert_id, key)}:  # a meeting may have renamed them
                changed.setdefault(each, dict(self._by_stream.get(each, {}))).pop(alert_id, None)
            if is_uncleared:
                changed[key][alert_id], self._streams[alert_id] = Accused(participant, claims), key
            else:
                self._streams.pop(alert_id, None)
        self._by_stream = {key: each for key, each in (self._by_stream | changed).items() if each}
        self.revision = revision
