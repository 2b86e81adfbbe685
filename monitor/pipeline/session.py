"""One live video: takes its frames, has them analysed, and knows when the result is too old to trust."""

import math
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from enum import Enum, auto

import av

from models.alignment import Crop
from monitor.core.frames import Sampler
from monitor.core.pictures import data_url, thumbnail_jpeg
from monitor.core.streams import StreamSpec
from monitor.core.verdicts import Decision, Verdict
from monitor.decision.analyser import StreamAnalyser
from monitor.decision.face import NO_FACE, Face
from monitor.decision.score_history import Moment, ScoreHistory
from monitor.inference.batching import Arrival
from monitor.pipeline.desk import Desk
from monitor.pipeline.incidents import Incidents
from monitor.pipeline.timeline import Timeline
from monitor.pipeline.views import WHY_NO_VIDEO, FaceView, Link, ParticipantView
from monitor.vision.observation import Box

STALE_AFTER_S = 2.5
HISTORY_MOMENTS = 240
MOST_PIXELS = 4096 * 2304
_RECENT_MOMENTS = 4
_THUMBNAIL_LASTS_S = 0.9
_OVERLOADED = "The service is overloaded, and the last analysis is too old to trust."
_FAILED = Decision(Verdict.UNDECIDED, "The analysis failed.")


class Detail(Enum):
    VERDICTS = auto()
    FACES = auto()
    TIMELINES = auto()


@dataclass(frozen=True)
class Seen:
    """A face as the last analysis left it. The face itself changes under the next one, on another thread."""

    track: int
    decision: Decision
    box: Box
    crop: Crop
    alert_id: int | None


def withheld(decision: Decision, reason: str | None) -> Decision:
    """An alert stands, whatever has happened since."""
    if reason is None or decision.verdict.alerts:
        return decision
    return replace(decision, verdict=Verdict.UNDECIDED, reason=reason)


class StreamSession(ABC):
    def __init__(self, place: StreamSpec, analyser: StreamAnalyser, desk: Desk) -> None:
        self.place, self.name, self.analyser, self._desk = place, place.participant, analyser, desk
        self.link, self.is_steady = Link.CONNECTING, False
        self.origin: str | None = None
        """A meeting's own id of the participant, which outlasts a change of name."""
        self.asked_at_s = -math.inf
        """When a system last asked whether it is verified."""
        self._timeline, self._sampler = Timeline(), Sampler(desk.frames_per_second)
        self._incidents = Incidents(place.call, desk)
        self._decision = NO_FACE
        self._seen: list[Seen] = []
        self._thumbnails: dict[int, tuple[float, str]] = {}
        self._analysed = self._dropped = 0
        self._received_s = self._offered_s = self._fresh_s = -math.inf
        self._connected_s = math.inf
        """When the present connection's first picture came."""

    @abstractmethod
    def _set_claims(self) -> None:
        """Gives the analyser the present claims."""

    @abstractmethod
    def claim(self, participant: str, name: str | None) -> None:
        """An analyst's word on whom one of the participants in this video claims to be."""

    @abstractmethod
    def views(self, detail: Detail) -> list[ParticipantView]: ...

    @abstractmethod
    def _note(self, present: list[tuple[Face, Decision]], at_s: float) -> None:
        """Keeps what `views` needs of a finished analysis."""

    @abstractmethod
    def _account_of(self, face: Face) -> tuple[str, ScoreHistory]:
        """The participant under whom a face's alert is stored, and their trail."""

    def connect(self, link: Link = Link.CONNECTING) -> None:
        self._timeline.reconnect()
        self.link, self._connected_s = link, math.inf

    def receive(self, picture: av.VideoFrame) -> None:
        self.link, self._received_s = Link.LIVE, time.monotonic()
        self._connected_s = min(self._connected_s, self._received_s)
        at_s = self._timeline.place(picture.time or 0.0, self._received_s)
        if not self._sampler.takes(at_s):
            return
        self._offered_s = self._received_s
        if not self._desk.batcher.offer(self, Arrival(picture, at_s, self._received_s)):
            self._dropped += 1
            self._desk.metrics.frames.labels("dropped").inc()

    def prepare(self, arrival: Arrival) -> bool:
        self._set_claims()
        self.analyser.eased = self._desk.strain.is_eased
        if self.analyser.wants(arrival.at_s) or self._decision is _FAILED:
            return True
        self._offered_s = self._fresh_s = self._fresh_s if self._seen else arrival.received_s
        return False

    async def analysed(self, arrival: Arrival, *, failed: bool) -> None:
        self._desk.metrics.frames.labels("failed" if failed else "analysed").inc()
        decision, present = (_FAILED, []) if failed else (self.analyser.decision(), self.analyser.present())
        for face, _ in present:
            if face.incident:
                await self._incidents.keep(face, *self._account_of(face), arrival.at_s)
        self._decision, self._fresh_s = decision, arrival.received_s
        self._seen = [
            Seen(face.track, own, face.observation.box, face.observation.crop, self._incidents.alert_id(face))
            for face, own in present
            if face.observation
        ]
        self._note(present, arrival.at_s)
        self.is_steady = not failed and self.analyser.is_steady
        self._thumbnails = {each.track: kept for each in self._seen if (kept := self._thumbnails.get(each.track))}
        self._analysed += not failed
        self._desk.metrics.verdict_s.observe(time.monotonic() - arrival.received_s)

    @property
    def shown_link(self) -> Link:
        is_stalled = self.link is Link.LIVE and time.monotonic() - self._received_s > STALE_AFTER_S
        return Link.STALLED if is_stalled else self.link

    @property
    def is_starved(self) -> bool:
        return self._why_undecided() in (_OVERLOADED, WHY_NO_VIDEO[Link.REFUSED])

    def _why_undecided(self) -> str | None:
        link, now_s = self.shown_link, time.monotonic()
        if link is not Link.LIVE:
            return WHY_NO_VIDEO[link]
        if self._fresh_s < self._connected_s and now_s - self._connected_s <= STALE_AFTER_S:
            return WHY_NO_VIDEO[Link.CONNECTING]
        if now_s - self._fresh_s > STALE_AFTER_S:
            # Where the video has just stopped, the last frame was analysed and the link is about to say so.
            return _OVERLOADED if self._offered_s > self._fresh_s else WHY_NO_VIDEO[Link.STALLED]
        return None

    def _view(
        self, name: str, claims: str | None, decision: Decision, seen: list[Seen], doubt: str | None, detail: Detail
    ) -> ParticipantView:
        doubt = self._why_undecided() or doubt
        decision = withheld(decision, doubt)
        return ParticipantView(
            name,
            claims,
            self.shown_link,
            decision.verdict,
            decision.reason,
            decision.scores,
            faces=[] if detail is Detail.VERDICTS else [self._face_view(each, doubt) for each in seen],
            frames_analysed=self._analysed,
            frames_dropped=self._dropped,
        )

    def _face_view(self, seen: Seen, doubt: str | None) -> FaceView:
        now_s, own = time.monotonic(), withheld(seen.decision, doubt)
        if now_s - self._thumbnails.get(seen.track, (-math.inf,))[0] > _THUMBNAIL_LASTS_S:
            self._thumbnails[seen.track] = now_s, data_url(thumbnail_jpeg(seen.crop.head))
        thumbnail = self._thumbnails[seen.track][1]
        return FaceView(seen.track, own.verdict, own.reason, own.scores, seen.box, thumbnail, seen.alert_id)


def moments_of(score_history: ScoreHistory, detail: Detail) -> list[Moment]:
    return (
        []
        if detail is Detail.VERDICTS
        else list(score_history.moments)[0 if detail is Detail.TIMELINES else -_RECENT_MOMENTS :]
    )
