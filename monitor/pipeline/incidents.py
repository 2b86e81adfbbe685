"""Keeps the stored alerts of one video's incidents up to date."""

import asyncio
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from monitor.alerts.records import finding_of
from monitor.alerts.writer import Case
from monitor.core.verdicts import Verdict
from monitor.decision.face import Face, Incident
from monitor.decision.score_history import ScoreHistory
from monitor.pipeline.desk import Desk

_UPDATE_EVERY_S, _FOLLOW_FOR_S = 5.0, 30.0  # an alert's timeline goes on this long; later only news is stored


@dataclass(frozen=True)
class _Stored:
    case: Case
    verdict: Verdict
    match: list[str]
    at_s: float


class Incidents:
    def __init__(self, call: str, desk: Desk) -> None:
        self._call, self._desk = call, desk
        self._stored: WeakKeyDictionary[Incident, _Stored] = WeakKeyDictionary()
        self._alert_ids: set[int] = set()

    def alert_id(self, face: Face) -> int | None:
        stored = self._stored.get(face.incident) if face.incident else None
        return stored.case.alert_id if stored else None

    async def keep(self, face: Face, participant: str, score_history: ScoreHistory, at_s: float) -> None:
        incident = face.incident
        assert incident
        desk, stored, verdict = self._desk, self._stored.get(incident), incident.decision.verdict
        if stored and stored.verdict is verdict and at_s - stored.at_s < _UPDATE_EVERY_S:
            return
        case, leads = stored.case if stored else Case(self._alert_ids), await asyncio.to_thread(desk.leads_of, face)
        desk.herald.see(case)
        match = [lead.person for lead in leads.traced if lead.match]
        is_followed = not case.alert_id or (at_s - incident.at_s <= _FOLLOW_FOR_S and not case.is_resumed)
        if stored and (stored.verdict, stored.match) == (verdict, match) and not is_followed:
            self._stored[incident] = replace(stored, at_s=at_s)
            return
        finding = finding_of(face, self._call, participant, list(score_history.moments), leads, desk.engine.limits)
        if await desk.herald.follow(case, finding):
            self._stored[incident] = _Stored(case, verdict, match, at_s)
