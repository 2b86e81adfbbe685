"""One live video: takes its frames, has them analysed, and knows when the result is too old to trust."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import av

from models.alignment import Crop
from monitor.alerts.writer import AlertWriter
from monitor.core.errors import NotFoundError
from monitor.core.frames import Frame, Sampler
from monitor.core.metrics import Metrics
from monitor.core.pictures import data_url, thumbnail_jpeg
from monitor.core.streams import ConnectionState, StreamSpec
from monitor.decision.analyser import CAMERA, StreamAnalyser
from monitor.decision.face import Face
from monitor.decision.features import Picture
from monitor.decision.observations import Interrupted
from monitor.decision.policy import State, step
from monitor.decision.score_history import Moment, ScoreHistory
from monitor.inference.batching import Arrival, Batcher
from monitor.inference.engine import Engine
from monitor.pipeline.challenges import CLAIM_CHANGED, CONNECTION_CHANGED, ChallengeStatus, LiveChallenge
from monitor.pipeline.lag import Lag
from monitor.pipeline.load import LoadMonitor
from monitor.pipeline.people_cache import CUT_OFF, PeopleCache
from monitor.pipeline.session_alerts import SessionAlerts
from monitor.pipeline.timeline import Timeline
from monitor.pipeline.views import WHY_NO_VIDEO, Detail, FaceView, ParticipantView
from monitor.sources.events import VideoEvent
from monitor.store.claims import ClaimDraft, Claims
from monitor.vision.detection import Detection
from monitor.vision.observation import Box

STALE_AFTER_S = 2.5
HISTORY_MOMENTS = 240
_RECENT_MOMENTS = 4
_THUMBNAIL_LASTS_S = 0.9
_CHALLENGE_KEPT_S = 1200.0  # longer than a pass may be set to last
_OVERLOADED = "The service is overloaded, and the last analysis is too old to trust."
_LATE = "The video arrives too late to trust."
_FAILED = "The analysis failed."


@dataclass(frozen=True)
class Snapshot:
    """A face as the last analysis left it. The face itself changes under the next one, on another thread."""

    track: int
    state: State
    """Of its participant."""
    box: Box
    crop: Crop
    alert_id: int | None


@dataclass(eq=False, repr=False)
class StreamSession(ABC):
    spec: StreamSpec
    _frames_per_second: float
    _engine: Engine
    _people: PeopleCache
    _stored_claims: Claims
    _writer: AlertWriter
    _batcher: Batcher
    _load: LoadMonitor
    _metrics: Metrics

    def __post_init__(self) -> None:
        self.name, self.state, self.is_steady = self.spec.participant, ConnectionState.CONNECTING, False
        self.asked_at_s = -math.inf
        """When a system last asked whether it is verified."""
        self._timeline, self._sampler = Timeline(), Sampler(self._frames_per_second)
        self._alerts = SessionAlerts(self.spec, self._writer, self._people, self._engine.limits)
        self._state, self._has_failed = State(), False
        self._seen: list[Snapshot] = []
        self._thumbnails: dict[int, tuple[float, str]] = {}
        self._lag, self._lags_s = Lag(), WeakKeyDictionary[Arrival, float]()
        self._fresh_lag_s = 0.0
        self._analysed = self._dropped = 0
        self._received_s = self._offered_s = self._fresh_s = -math.inf
        self._connected_s = math.inf
        """When the present connection's first picture came."""
        self.challenges: dict[str, LiveChallenge] = {}
        """Each participant's last. It is replaced and never changed, since the analysis thread reads it."""
        self.analyser = self._start_analysis()
        self.analyser.is_posing = self._is_posing

    @abstractmethod
    def _start_analysis(self) -> StreamAnalyser:
        """Sets up the state of this kind of session."""

    @abstractmethod
    def _set_claims(self) -> None:
        """Gives the analyser the present claims."""

    @abstractmethod
    def draft_claim(self, participant: str) -> ClaimDraft:
        """For an analyst's word on one of the participants in this video. It counts once it is stored."""

    @abstractmethod
    def follow_claims(self) -> None:
        """Takes on what analysts have stored."""

    @property
    @abstractmethod
    def claim_ids(self) -> list[int]:
        """Of the stored claims that it uses."""

    @abstractmethod
    def _alerts_against(self, claims: str | None, seen: list[Snapshot]) -> list[int]:
        """The ids of one participant's alerts that no analyst has cleared."""

    @abstractmethod
    def views(self, detail: Detail) -> list[ParticipantView]: ...

    @abstractmethod
    def _note(self, present: list[Face], at_s: float) -> None:
        """Keeps what `views` needs of a finished analysis."""

    @abstractmethod
    def _account_of(self, face: Face) -> tuple[str, ScoreHistory]:
        """The participant under whom a face's alert is stored, and their scores over time."""

    @property
    def origin(self) -> str | None:
        """A meeting's own id of the participant, which outlasts a change of name."""
        return self._alerts.incidents.origin

    @origin.setter
    def origin(self, origin: str) -> None:
        self._alerts.incidents.origin = origin

    def alerted_as(self, view: ParticipantView) -> set[str]:
        """The names under which a participant's alerts are stored."""
        uncleared = self._alerts.uncleared(self.name)
        names = {uncleared[each].participant for each in view.alerts}
        return names | {view.participant} if view.verdict.alerts else names  # the newest may not be listed yet

    def _end_challenge_of(self, participant: str) -> None:
        if challenge := self.challenges.get(participant):
            challenge.end(CLAIM_CHANGED)

    def rename(self, name: str) -> None:
        self.name = name

    def connect(self, state: ConnectionState = ConnectionState.CONNECTING) -> None:
        self._timeline.reconnect()
        self._interrupt_challenges(CONNECTION_CHANGED)
        self.state, self._connected_s, self._lag = state, math.inf, Lag()

    def forget_pictures(self) -> bool:
        """For one that has gone and is only remembered. False while a frame of it is still being analysed."""
        if self._offered_s > self._fresh_s:
            return False
        self.analyser.forget_pictures()
        if self.state is ConnectionState.LEFT:  # one that is lost is still listed, with its faces
            self._seen, self._thumbnails = [], {}
        return True

    async def follow(self, source: AsyncGenerator[VideoEvent, None]) -> None:
        """Until the source ends."""
        async with aclosing(source):
            async for event in source:
                if isinstance(event, av.VideoFrame):
                    self._receive(event)
                elif not event.is_reachable:
                    self.state = ConnectionState.LOST
                    self._interrupt_challenges(CONNECTION_CHANGED)
                elif self.state is ConnectionState.LOST or event.is_camera_off:
                    self.state = ConnectionState.STALLED

    def _receive(self, picture: av.VideoFrame) -> None:
        self.state, self._received_s = ConnectionState.LIVE, time.monotonic()
        self._connected_s = min(self._connected_s, self._received_s)
        at_s = self._timeline.time_of(picture.time or 0.0, self._received_s)
        lag_s = self._lag.of(picture.time or 0.0, self._received_s)
        if not self._sampler.takes(at_s):
            return
        self._offered_s = self._received_s
        self._lags_s[arrival := Arrival(picture, at_s, self._received_s)] = lag_s
        if not self._batcher.offer(self, arrival):
            self._dropped += 1
            self._metrics.frames.labels("dropped").inc()

    def prepare(self, arrival: Arrival) -> bool:
        self._set_claims()
        for participant, review in self._alerts.reviews(self.analyser, self.name).items():
            self.analyser.review_with(participant, review)
        self.analyser.eased = self._load.is_eased
        if self.analyser.wants(arrival.at_s) or self._has_failed:
            return True
        self._offered_s = self._fresh_s = self._fresh_s if self._seen else arrival.received_s
        return False

    def review(self, arrival: Arrival) -> None:
        present = self.analyser.present()
        for face in present:
            self._alerts.review(face, *self._account_of(face), arrival)
        for participant, challenge in self.challenges.items():
            own = [face for face in present if self._account_of(face)[0] == participant]
            if arrival.received_s >= self._connected_s:  # a frame of the last connection begins nothing
                challenge.review(own, arrival.at_s, arrival.received_s)

    def _is_posing(self, face: Face, detection: Detection, frame: Frame) -> bool:
        return sum(each.is_posing(face, detection, frame) for each in self.challenges.values()) > 0

    def _interrupt_challenges(self, reason: str) -> None:
        for each in self.challenges.values():
            each.interrupt(reason)

    def start_challenge(self, participant: str, person: str, approval_id: int) -> None:
        now_s = time.monotonic()
        kept = {name: each for name, each in self.challenges.items() if now_s - each.asked_s < _CHALLENGE_KEPT_S}
        self.challenges = kept | {participant: LiveChallenge(approval_id, person, self._engine, now_s)}

    def challenge(self, participant: str, approval_id: int | None = None) -> LiveChallenge:
        own = self.challenges.get(participant)
        if not own or approval_id not in (None, own.approval_id):
            raise NotFoundError("The participant's present stream has had no such challenge.")
        return own

    def challenge_status(self, view: ParticipantView, approval_id: int, *, with_pictures: bool) -> ChallengeStatus:
        own = self.challenge(view.participant, approval_id)
        if doubt := self._why_undecided() or (self._people.is_cut_off and CUT_OFF):
            own.interrupt(doubt)
        return own.status(view, time.monotonic(), with_pictures=with_pictures)

    def pictures(self, view: ParticipantView) -> list[Picture]:
        """The participant's faces as they were last seen."""
        tracks = {face.track for face in view.faces}
        return [Picture(each.crop.head, 1, each.state.at_s) for each in self._seen if each.track in tracks]

    async def analysed(self, arrival: Arrival, *, failed: bool) -> None:
        self._metrics.frames.labels("failed" if failed else "analysed").inc()
        analyser, present = self.analyser, [] if failed else self.analyser.present()
        if failed:
            self._interrupt_challenges(_FAILED)
        for challenge in self.challenges.values():
            self._batcher.examiner.submit(challenge, challenge.take_examinations())
        await self._alerts.submit(present)
        self._state = State() if failed else analyser.states.get(CAMERA, State())
        self._has_failed, self._fresh_s, self._fresh_lag_s = failed, arrival.received_s, self._lags_s[arrival]
        self._seen = [
            Snapshot(
                face.track,
                analyser.states[analyser.participant_of(face)],
                own.box,
                own.crop,
                self._alerts.alert_id(face),
            )
            for face in present
            if (own := face.observation)
        ]
        self._note(present, arrival.at_s)
        self.is_steady = not failed and self.analyser.is_steady
        self._thumbnails = {each.track: kept for each in self._seen if (kept := self._thumbnails.get(each.track))}
        self._analysed += not failed
        self._metrics.verdict_s.observe(time.monotonic() - arrival.received_s)

    @property
    def shown_state(self) -> ConnectionState:
        is_stalled = self.state is ConnectionState.LIVE and time.monotonic() - self._received_s > STALE_AFTER_S
        return ConnectionState.STALLED if is_stalled else self.state

    @property
    def is_starved(self) -> bool:
        return self._why_undecided() in (_OVERLOADED, WHY_NO_VIDEO[ConnectionState.REFUSED])

    def _why_undecided(self) -> str | None:
        state, now_s = self.shown_state, time.monotonic()
        if state is not ConnectionState.LIVE:
            return WHY_NO_VIDEO[state]
        if self._fresh_s < self._connected_s and now_s - self._connected_s <= STALE_AFTER_S:
            return WHY_NO_VIDEO[ConnectionState.CONNECTING]
        if now_s - self._fresh_s > STALE_AFTER_S:
            # Where the video has just stopped, the last frame was analysed and the state is about to say so.
            return _OVERLOADED if self._offered_s > self._fresh_s else WHY_NO_VIDEO[ConnectionState.STALLED]
        if now_s - self._fresh_s + self._fresh_lag_s > STALE_AFTER_S:
            return _LATE
        return _FAILED if self._has_failed else None

    def _now(self, state: State, doubt: str | None) -> State:
        """What the policy says at this moment, which may be long after its last frame."""
        return step(state, Interrupted(doubt), self._engine.limits) if doubt else state

    def _view(
        self, name: str, claims: str | None, state: State, seen: list[Snapshot], doubt: str | None, detail: Detail
    ) -> ParticipantView:
        doubt = self._why_undecided() or doubt
        decision = self._now(state, doubt).decision
        view = ParticipantView(name, claims, self.shown_state, decision.verdict, decision.reason, decision.scores)
        faces = [] if detail is Detail.VERDICTS else [self._face_view(each, doubt) for each in seen]
        prompt = self.challenges[name].prompt if name in self.challenges else None
        view = replace(view, faces=faces, prompt=prompt, alerts=sorted(self._alerts_against(claims, seen)))
        return replace(view, frames_analysed=self._analysed, frames_dropped=self._dropped)

    def _face_view(self, seen: Snapshot, doubt: str | None) -> FaceView:
        now_s, own = time.monotonic(), self._now(seen.state, doubt).faces[seen.track].decision
        if now_s - self._thumbnails.get(seen.track, (-math.inf,))[0] > _THUMBNAIL_LASTS_S:
            self._thumbnails[seen.track] = now_s, data_url(thumbnail_jpeg(seen.crop.head))
        thumbnail = self._thumbnails[seen.track][1]
        return FaceView(seen.track, own.verdict, own.reason, own.scores, seen.box, thumbnail, seen.alert_id)


def moments_of(score_history: ScoreHistory, detail: Detail) -> list[Moment]:
    moments = [] if detail is Detail.VERDICTS else list(score_history.moments)
    return moments if detail is Detail.TIMELINES else moments[-_RECENT_MOMENTS:]
