"""Where a session meets the store: it keeps its incidents' alerts up to date, and learns which are cleared."""

from dataclasses import replace

from monitor.alerts.incidents import Incidents
from monitor.alerts.records import Finding, FullFrame, finding_of
from monitor.alerts.uncleared import Accused
from monitor.alerts.writer import AlertWriter
from monitor.core.streams import StreamSpec, stream_name
from monitor.core.verdicts import Verdict
from monitor.decision.analyser import StreamAnalyser
from monitor.decision.calibration import Limits
from monitor.decision.face import Face
from monitor.decision.observations import IncidentKey, Reviewed
from monitor.decision.score_history import ScoreHistory
from monitor.inference.batching import Arrival
from monitor.pipeline.people_cache import PeopleCache

_UPDATE_EVERY_S, _FOLLOW_FOR_S = 5.0, 30.0  # an alert's timeline goes on this long; later only changes are stored


class SessionAlerts:
    def __init__(self, spec: StreamSpec, writer: AlertWriter, people: PeopleCache, limits: Limits) -> None:
        self._call, self._writer, self._people, self._limits = spec.call, writer, people, limits
        self._keeps_full_frames = writer.keeps_full_frames and not spec.gallery
        self.incidents = Incidents()
        self._last: dict[IncidentKey, tuple[Finding, float]] = {}
        """Each incident's latest finding, and its time."""
        self._due: dict[IncidentKey, tuple[Finding, float]] = {}

    def alert_id(self, face: Face) -> int | None:
        stored = self.incidents.stored.get(face.incident.key) if face.incident else None
        return stored.id if stored else None

    def uncleared(self, name: str) -> dict[int, Accused]:
        """The alerts of the stream of this name, by id."""
        return self._people.uncleared.of(self._call, name, self.incidents.origin)

    def is_against(self, name: str, accused: Accused) -> bool:
        """For a participant's own camera."""
        return accused.participant == name or (accused.origin is not None and accused.origin == self.incidents.origin)

    def reviews(self, analyser: StreamAnalyser, name: str) -> dict[int, Reviewed]:
        """For each participant in view. A gallery numbers its faces anew, so there an alert goes by its claim."""
        uncleared, stored = self._people.uncleared, dict(self.incidents.stored)
        revision, held = uncleared.revision, {each.key for each in analyser.incidents}
        own = {each.id for key, each in stored.items() if key in held}
        cleared = {
            key: Verdict(each.kind)
            for key, each in stored.items()
            if each.revision <= revision and each.id not in uncleared
        }
        others = [each for alert_id, each in self.uncleared(name).items() if alert_id not in own]
        others += [
            Accused(each.participant, each.claims)
            for each in self._writer.backlog.unstored
            if (each.severity, each.call, stream_name(each.participant)) == ("high", self._call, stream_name(name))
        ]
        if not analyser.is_gallery:
            return dict.fromkeys(
                analyser.states, Reviewed(cleared, any(self.is_against(name, each) for each in others))
            )
        claimed = {each.claims for each in others}
        return {
            analyser.participant_of(face): Reviewed(cleared, bool(face.claim and face.claim.name in claimed))
            for face in analyser.present()
        }

    def review(self, face: Face, participant: str, score_history: ScoreHistory, arrival: Arrival) -> None:
        """Traces a face that has alerted, and notes what `submit` must store. It runs on the analysis thread."""
        if not (incident := face.incident) or (key := incident.key) in self._due:
            return
        at_s = arrival.at_s
        last, last_s = self._last.get(key, (None, at_s))
        if last and last.kind.value == incident.decision.verdict and at_s - last_s < _UPDATE_EVERY_S:
            return
        leads, timeline = self._people.leads_of(face), list(score_history.moments)
        finding = replace(finding_of(face, self._call, participant, timeline, leads, self._limits), incident=key)
        stored = self.incidents.stored.get(key)
        if self._keeps_full_frames and not (stored and stored.kind.severity >= finding.kind.severity):
            finding = replace(finding, full_frame=FullFrame.of(arrival.picture.to_ndarray(format="rgb24"), at_s))
        is_young = at_s - incident.at_s <= _FOLLOW_FOR_S and key not in self.incidents.resumed
        is_same = last and (last.kind, last.matches) == (finding.kind, finding.matches)
        (self._last if is_same and not is_young and self.alert_id(face) else self._due)[key] = finding, at_s

    async def submit(self, present: list[Face]) -> None:
        due, self._due = self._due, {}
        for key, (finding, at_s) in due.items():
            if await self._writer.backlog.submit(finding, self.incidents):
                self._last[key] = finding, at_s
        for face in present:
            self._writer.see(self.alert_id(face))
