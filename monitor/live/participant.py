"""One participant of a live call: takes their frames, and keeps their verdict and alerts up to date."""

import math
import time
from dataclasses import replace

import av

from monitor.analysis.face import NO_FACE
from monitor.analysis.sampling import Sampler
from monitor.analysis.stream import StreamAnalyser
from monitor.analysis.trail import Trail
from monitor.analysis.verdicts import Decision, Verdict
from monitor.inference.batching import Arrival
from monitor.live.desk import Desk
from monitor.live.incidents import Incidents
from monitor.live.timeline import Timeline
from monitor.live.views import FaceView, Link, ParticipantView
from monitor.pictures import data_url, thumbnail_jpeg

STALE_AFTER_S = 2.5
_OVERLOADED = "The service is overloaded, and the last analysis is too old to trust."
_TRAIL_MOMENTS, _RECENT_MOMENTS = 240, 4
_WHY_NO_VIDEO = {
    Link.CONNECTING: "Waiting for video.",
    Link.STALLED: "No video is arriving. The camera may be off.",
    Link.LOST: "The connection to the sender is lost.",
    Link.LEFT: "The participant has left.",
}


class Participant:
    def __init__(self, call: str, name: str, claims: str | None, analyser: StreamAnalyser, desk: Desk) -> None:
        """Without `claims`, the display name is the claim, where it fits one enrolled person."""
        self.call, self.name, self.offered, self.analyser, self._desk = call, name, claims, analyser, desk
        fitting = [claims] if claims else desk.directory().candidates(name)
        self.claims = fitting[0] if len(fitting) == 1 else None
        self._could_be = [] if self.claims else fitting
        self._timeline, self._sampler, self.trail = Timeline(), Sampler(desk.frames_per_second), Trail(_TRAIL_MOMENTS)
        self._incidents = Incidents(call, name, self.trail, desk)
        self._judged_claim, self._is_corrected = analyser.claims.claim, False
        self._decision = NO_FACE
        self._faces: list[FaceView] = []
        self._analysed = self._dropped = 0
        self._connected_s = self._received_s = self._offered_s = self._fresh_s = -math.inf
        self.link = Link.CONNECTING

    def claim(self, name: str | None) -> None:
        self._is_corrected |= name != self.claims
        self.claims, self._could_be = name, []

    def connect(self) -> None:
        self._timeline.reconnect()
        self.link, self._connected_s = Link.CONNECTING, time.monotonic()

    def receive(self, picture: av.VideoFrame) -> None:
        self.link, self._received_s = Link.LIVE, time.monotonic()
        at_s = self._timeline.place(picture.time or 0.0, self._received_s)
        if not self._sampler.takes(at_s):
            return
        self._offered_s = self._received_s
        if not self._desk.batcher.offer(self, Arrival(picture, at_s, self._received_s)):
            self._dropped += 1
            self._desk.metrics.frames.labels("dropped").inc()

    def prepare(self) -> None:
        if self._is_corrected:
            self.analyser.drop_claim()
            self._is_corrected = False
        self.analyser.claims.claim = self._desk.directory().claim(self.claims)

    async def analysed(self, arrival: Arrival, *, failed: bool) -> None:
        self._desk.metrics.frames.labels("failed" if failed else "analysed").inc()
        decision, faces = Decision(Verdict.UNDECIDED, "The analysis failed."), []
        if not failed:
            decision = self.analyser.decision()
            self.trail.add(decision, arrival.at_s)
            for face, own in self.analyser.present():
                assert face.head is not None
                if face.incident:
                    await self._incidents.keep(face, face.incident, arrival.at_s)
                thumbnail, alert_id = data_url(thumbnail_jpeg(face.head)), self._incidents.alert_id(face)
                faces.append(FaceView(face.track, own.verdict, own.reason, own.scores, thumbnail, alert_id))
            self._analysed += 1
        self._decision, self._faces, self._judged_claim = decision, faces, self.analyser.claims.claim
        self._fresh_s = arrival.received_s
        self._desk.metrics.verdict_s.observe(time.monotonic() - arrival.received_s)

    def _link(self, now_s: float) -> Link:
        return Link.STALLED if self.link is Link.LIVE and now_s - self._received_s > STALE_AFTER_S else self.link

    @property
    def is_starved(self) -> bool:
        now_s = time.monotonic()
        return self._why_undecided(self._link(now_s), now_s) == _OVERLOADED

    def view(self, *, timeline: bool = False) -> ParticipantView:
        now_s = time.monotonic()
        link = self._link(now_s)
        decision, faces = self._decision, self._faces
        if reason := self._why_undecided(link, now_s):
            faces = [
                face if face.verdict.alerts else replace(face, verdict=Verdict.UNDECIDED, reason=reason)
                for face in faces
            ]
            if not decision.verdict.alerts:
                decision = replace(decision, verdict=Verdict.UNDECIDED, reason=reason)
        return ParticipantView(
            self.name,
            self.claims,
            self._could_be,
            link,
            decision.verdict,
            decision.reason,
            decision.scores,
            faces,
            self._analysed,
            self._dropped,
            list(self.trail.moments)[0 if timeline else -_RECENT_MOMENTS :],
        )

    def _why_undecided(self, link: Link, now_s: float) -> str | None:
        if link is not Link.LIVE:
            return _WHY_NO_VIDEO[link]
        if self._fresh_s < self._connected_s and now_s - self._connected_s <= STALE_AFTER_S:
            return _WHY_NO_VIDEO[Link.CONNECTING]
        if now_s - self._fresh_s > STALE_AFTER_S:
            # Where the video has just stopped, the last frame was analysed and the link is about to say so.
            return _OVERLOADED if self._offered_s > self._fresh_s else _WHY_NO_VIDEO[Link.STALLED]
        claim = self._desk.directory().claim(self.claims)
        if self.claims and not claim:
            return "The claimed person is no longer enrolled."
        return None if claim is self._judged_claim else "The claim has just changed."
