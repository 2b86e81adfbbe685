"""One participant of a live call: takes their frames, and keeps their verdict and alerts up to date."""

import logging
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import av
from sqlalchemy.exc import SQLAlchemyError

from monitor.alerts.log import Alert, Finding
from monitor.analysis.face import NO_FACE, Face, Incident
from monitor.analysis.sampling import Sampler
from monitor.analysis.stream import StreamAnalyser
from monitor.analysis.verdicts import Decision, Verdict
from monitor.inference.batching import Arrival, Batcher
from monitor.live.timeline import Timeline
from monitor.live.views import FaceView, Link, ParticipantView
from monitor.names import name_key
from monitor.store.people import Gallery
from monitor.thumbnails import data_url, thumbnail_jpeg

log = logging.getLogger(__name__)
STALE_AFTER_S = 2.5
_UPDATE_ALERT_EVERY_S = 10.0
_WHY_NO_VIDEO = {
    Link.CONNECTING: "Waiting for video.",
    Link.STALLED: "No video is arriving. The camera may be off.",
    Link.LOST: "The connection to the sender is lost.",
    Link.LEFT: "The participant has left.",
}


@dataclass(frozen=True)
class Desk:
    """What every participant shares."""

    batcher: Batcher
    gallery: Callable[[], Gallery]
    raise_alert: Callable[[Finding, int | None], Awaitable[Alert]]
    frames_per_second: float


@dataclass(frozen=True)
class _Stored:
    alert_id: int
    summary: tuple[Verdict, list[str]]
    at_s: float


class Participant:
    def __init__(self, call: str, name: str, claims: str | None, analyser: StreamAnalyser, desk: Desk) -> None:
        self.call, self.name, self.claims, self.analyser, self._desk = call, name, claims, analyser, desk
        self._claim_key = name_key(claims) if claims else None
        self._timeline, self._sampler = Timeline(), Sampler(desk.frames_per_second)
        self._stored: WeakKeyDictionary[Incident, _Stored] = WeakKeyDictionary()
        self._decision = NO_FACE
        self._faces: list[FaceView] = []
        self._analysed = self._dropped = 0
        self._connected_s = self._received_s = self._fresh_s = -math.inf
        self.link = Link.CONNECTING

    def connect(self) -> None:
        self._timeline.reconnect()
        self.link, self._connected_s = Link.CONNECTING, time.monotonic()

    def receive(self, picture: av.VideoFrame) -> None:
        self.link, self._received_s = Link.LIVE, time.monotonic()
        at_s = self._timeline.place(picture.time or 0.0, self._received_s)
        if self._sampler.takes(at_s):
            self._dropped += not self._desk.batcher.offer(self, Arrival(picture, at_s, self._received_s))

    def prepare(self) -> None:
        self.analyser.claim = self._desk.gallery().claims.get(self._claim_key) if self._claim_key else None

    async def analysed(self, arrival: Arrival, *, failed: bool) -> None:
        self._fresh_s = arrival.received_s
        if failed:
            self._decision, self._faces = Decision(Verdict.UNDECIDED, "The analysis failed."), []
            return
        faces = []
        for face, decision in self.analyser.present():
            assert face.head is not None
            jpeg = thumbnail_jpeg(face.head)
            if face.incident:
                await self._keep_alert(face, face.incident, jpeg, arrival.at_s)
            faces.append(FaceView(face.track, decision.verdict, decision.reason, decision.scores, data_url(jpeg)))
        self._decision, self._faces = self.analyser.decision(), faces
        self._analysed += 1

    async def _keep_alert(self, face: Face, incident: Incident, jpeg: bytes, at_s: float) -> None:
        stored = self._stored.get(incident)
        if stored and stored.summary[0] is incident.decision.verdict and at_s - stored.at_s < _UPDATE_ALERT_EVERY_S:
            return
        leads = self._desk.gallery().watchlist.trace(face.whole.driver, face.whole.quality)
        summary = incident.decision.verdict, [lead.person for lead in leads if lead.match]
        if stored and stored.summary == summary:
            self._stored[incident] = replace(stored, at_s=at_s)
            return
        finding = Finding(self.call, self.name, self.claims if face.claim else None, incident.decision, leads, jpeg)
        try:
            alert = await self._desk.raise_alert(finding, stored.alert_id if stored else None)
        except SQLAlchemyError:
            log.exception("An alert could not be stored; it is tried again with the next frame.")
        else:
            self._stored[incident] = _Stored(alert.id, summary, at_s)

    def view(self) -> ParticipantView:
        now_s = time.monotonic()
        link = Link.STALLED if self.link is Link.LIVE and now_s - self._received_s > STALE_AFTER_S else self.link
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
            link,
            decision.verdict,
            decision.reason,
            decision.scores,
            faces,
            self._analysed,
            self._dropped,
        )

    def _why_undecided(self, link: Link, now_s: float) -> str | None:
        if link is not Link.LIVE:
            return _WHY_NO_VIDEO[link]
        if self._fresh_s < self._connected_s and now_s - self._connected_s <= STALE_AFTER_S:
            return _WHY_NO_VIDEO[Link.CONNECTING]
        if now_s - self._fresh_s > STALE_AFTER_S:
            return "The service is overloaded, and the last analysis is too old to trust."
        if self._claim_key and self._claim_key not in self._desk.gallery().claims:
            return "The claimed person is no longer enrolled."
        return None
