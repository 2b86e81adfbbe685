"""The live calls' alerts that no analyst has cleared, in memory. They keep their participants from being verified."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from sqlalchemy import exists, select

from monitor.alerts.records import Kind, Status
from monitor.alerts.triage import CLAIM_CORRECTED, REST_ON_THE_CLAIM
from monitor.core.streams import stream_name
from monitor.store.counters import REVISION
from monitor.store.database import Database, counter
from monitor.store.tables import AlertRow, NoteRow

_Key: TypeAlias = tuple[str, str | None, str | None]
"""A call, and either a stream's name or a meeting's own id of a participant."""
_IS_CORRECTED = (
    AlertRow.kind.in_(REST_ON_THE_CLAIM)
    & (AlertRow.status != Status.CONFIRMED)
    & exists().where(NoteRow.alert_id == AlertRow.id, NoteRow.action == CLAIM_CORRECTED)
)
_IS_UNCLEARED = AlertRow.closed_at.is_(None) & ~_IS_CORRECTED


class Accused(NamedTuple):
    participant: str
    claims: str | None
    origin: str | None = None


def _keys(call: str, participant: str, origin: str | None) -> set[_Key]:
    return {(call, stream_name(participant), None), *([(call, None, origin)] if origin else [])}


class UnclearedAlerts:
    """One thread may refresh it while others read. Read `revision` first: the alerts are at least as new."""

    def __init__(self, database: Database) -> None:
        self._database, self.revision = database, 0
        self._by_key: dict[_Key, Mapping[int, Accused]] = {}
        self._keys: dict[int, set[_Key]] = {}

    def __contains__(self, alert_id: int) -> bool:
        return alert_id in self._keys

    def of(self, call: str, participant: str, origin: str | None = None) -> dict[int, Accused]:
        """Those of a participant's whole stream, and those under their earlier names in a meeting, by id."""
        found = (self._by_key.get(key, {}) for key in _keys(call, participant, origin))
        return {alert_id: accused for each in found for alert_id, accused in each.items()}

    def refresh(self) -> None:
        accused = AlertRow.participant, AlertRow.claims, AlertRow.origin
        query = select(AlertRow.id, AlertRow.call, *accused, _IS_UNCLEARED).where(
            AlertRow.revision > self.revision, AlertRow.kind != Kind.UNVERIFIED, AlertRow.recording_id.is_(None)
        )
        with self._database.read() as session:
            revision, rows = counter(session, REVISION), session.execute(query).all()
        changed: dict[_Key, dict[int, Accused]] = {}
        for alert_id, call, participant, claims, origin, is_uncleared in rows:
            keys = _keys(call, participant, origin)
            for key in keys | self._keys.get(alert_id, set()):  # a meeting may have renamed them
                if key not in changed:
                    changed[key] = dict(self._by_key.get(key, {}))
                changed[key].pop(alert_id, None)
                if is_uncleared and key in keys:
                    changed[key][alert_id] = Accused(participant, claims, origin)
            if is_uncleared:
                self._keys[alert_id] = keys
            else:
                self._keys.pop(alert_id, None)
        self._by_key = {key: each for key, each in (self._by_key | changed).items() if each}
        self.revision = revision
