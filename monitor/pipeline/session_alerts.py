"""Where a session meets the alert writer: it keeps the stored alerts of one stream's incidents up to date."""

import itertools
from dataclasses import replace
from weakref import WeakKeyDictionary

from monitor.alerts.incidents import Incidents
from monitor.alerts.records import Finding, finding_of
from monitor.alerts.writer import AlertWriter
from monitor.decision.calibration import Limits
from monitor.decision.face import Face, Incident
from monitor.decision.score_history import ScoreHistory
from monitor.pipeline.people_cache import PeopleCache

_UPDATE_EVERY_S, _FOLLOW_FOR_S = 5.0, 30.0  # an alert's timeline goes on this long; later only changes are stored


class SessionAlerts:
    def __init__(self, call: str, writer: AlertWriter, people: PeopleCache, limits: Limits) -> None:
        self._call, self._writer, self._people, self._limits = call, writer, people, limits
        self._incidents, self._numbers = Incidents(), itertools.count()
        self._last: WeakKeyDictionary[Incident, tuple[Finding, float]] = WeakKeyDictionary()
        """Each incident's latest finding, and its time."""
        self._due: dict[Incident, tuple[Finding, float]] = {}

    def alert_id(self, face: Face) -> int | None:
        last = self._last.get(face.incident) if face.incident else None
        return self._incidents.alert_ids.get(last[0].incident) if last else None

    def review(self, face: Face, participant: str, score_history: ScoreHistory, at_s: float) -> None:
        """Traces a face that has alerted, and notes what `submit` must store. It runs on the analysis thread."""
        if not (incident := face.incident) or incident in self._due:
            return
        last, last_s = self._last.get(incident, (None, at_s))
        if last and last.kind.value == incident.decision.verdict and at_s - last_s < _UPDATE_EVERY_S:
            return
        leads, timeline = self._people.leads_of(face), list(score_history.moments)
        finding = finding_of(face, self._call, participant, timeline, leads, self._limits)
        finding = replace(finding, incident=last.incident if last else next(self._numbers))
        is_young = at_s - incident.at_s <= _FOLLOW_FOR_S and finding.incident not in self._incidents.resumed
        is_same = last and (last.kind, last.matches) == (finding.kind, finding.matches)
        (self._last if is_same and not is_young and self.alert_id(face) else self._due)[incident] = finding, at_s

    async def submit(self, present: list[Face]) -> None:
        due, self._due = self._due, {}
        for incident, (finding, at_s) in due.items():
            if await self._writer.submit(finding, self._incidents):
                self._last[incident] = finding, at_s
        for face in present:
            self._writer.see(self.alert_id(face))
