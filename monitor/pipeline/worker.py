"""Terminates streams and analyses them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar

from prometheus_client import Metric

from monitor.alerts.writer import AlertWriter
from monitor.core.errors import NotFoundError, UnreachableError
from monitor.core.memory import release_memory
from monitor.core.metrics import Metrics
from monitor.core.settings import Settings, usable_cores
from monitor.core.streams import Key, StreamSpec
from monitor.core.tasks import Job, StreamTasks
from monitor.decision.features import Picture
from monitor.inference.batching import Batcher
from monitor.inference.engine import Engine
from monitor.pipeline.bots import Bots, BotSocket
from monitor.pipeline.challenges import ChallengeStatus
from monitor.pipeline.gallery import Gallery
from monitor.pipeline.load import Clocks, LoadMonitor
from monitor.pipeline.notices import Notices
from monitor.pipeline.participant import Participant
from monitor.pipeline.people_cache import CUT_OFF, PeopleCache
from monitor.pipeline.pulls import Puller
from monitor.pipeline.recorder import Recorder
from monitor.pipeline.refusals import Refusals
from monitor.pipeline.session import StreamSession
from monitor.pipeline.session_registry import SessionRegistry
from monitor.pipeline.views import Detail, ParticipantStatus, ParticipantView, PromptView, Report
from monitor.pipeline.whip import Publications
from monitor.sources.ice import Network
from monitor.sources.whip import trickle
from monitor.store.claims import ClaimDraft
from monitor.store.store import Store

P = ParamSpec("P")
R = TypeVar("R")
Method: TypeAlias = Callable[Concatenate["Worker", P], Awaitable[R]]
_EVERY_S, _CLAIMS_EVERY_S, _NOTE_CLAIMS_EVERY_S, _FREE_EVERY_S = 0.5, 1.0, 600.0, 2.0
_UNSTORED = "The call has an alert that could not be stored yet."


class WorkerClient(Protocol):
    """How an API node reaches a worker, in its own process or over Ray."""

    async def report(self) -> Report: ...

    async def call(self, method: Method[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Runs a method of `Worker` there, as in `call(Worker.drain, True)`."""


class Worker:
    def __init__(
        self,
        name: str,
        address: str,
        settings: Settings,
        engine: Engine,
        store: Store,
        people: PeopleCache,
        writer: AlertWriter,
        metrics: Metrics,
    ) -> None:
        """Media is received on `address`."""

        def new_session(spec: StreamSpec) -> StreamSession:
            kind = Gallery if spec.gallery else Participant
            parts = engine, people, store.claims, writer, self._batcher, self._load, metrics
            return kind(spec, settings.frames_per_second, *parts)

        self._people, self._metrics, self._started_at, self._address = people, metrics, time.time(), address
        self._claims, self._backlog = store.claims, writer.backlog
        self._claims.refresh()
        self._batcher = Batcher(engine, settings.workers)
        self._load = LoadMonitor(min(settings.workers, usable_cores()))
        refusals = Refusals(people, metrics)
        self._sessions = sessions = SessionRegistry(new_session, people, self._load, refusals, settings.max_streams)
        self._network, tasks = Network(settings, address), StreamTasks()
        self._whip, self._bots = (
            Publications(name, sessions, self._network, tasks),
            Bots(sessions, store.attendees, tasks),
        )
        self._puller = Puller(name, settings, sessions, self._network, store.pulls, tasks)
        self._recorder = Recorder(store.history, engine.id)
        notices = Notices(sessions, writer, settings.unverified_after_s)
        periodic = (self._measure, self._record, notices.check, self._puller.follow_store, self._bots.poll)
        self.jobs: list[Job] = [(each, None) for each in (self._batcher.run, self._batcher.examiner.run, tasks.run)]
        self.jobs += [(each, _EVERY_S) for each in periodic]
        self.jobs += [(self._follow_claims, _CLAIMS_EVERY_S), (self._note_claims, _NOTE_CLAIMS_EVERY_S)]
        self.jobs.append((self._free_memory, _FREE_EVERY_S))

    async def call(self, method: Method[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await method(self, *args, **kwargs)

    async def _measure(self) -> None:
        clocks = Clocks.now()
        self._sessions.measure_load(clocks, self._batcher.longest_wait_s(clocks.wall_s))

    async def _free_memory(self) -> None:
        if self._sessions.forget_pictures():
            await asyncio.to_thread(release_memory)

    async def _follow_claims(self) -> None:
        await asyncio.to_thread(self._claims.refresh)
        for session in self._sessions:
            session.follow_claims()

    async def _note_claims(self) -> None:
        if ids := [each for session in self._sessions for each in session.claim_ids]:
            await asyncio.to_thread(self._claims.note_used, ids)

    async def _record(self) -> None:
        self._sessions.forget()
        self._recorder.observe(self._sessions.views(Detail.VERDICTS))
        if self._recorder.has_news:
            await asyncio.to_thread(self._recorder.save)

    def _statuses(self) -> list[ParticipantStatus]:
        views = self._sessions.views(Detail.VERDICTS)
        return [
            ParticipantStatus(call, own.participant, own.claims, own.link, own.verdict, bool(own.alerts))
            for call, own in views
        ]

    async def statuses_in(self, call: str) -> list[ParticipantStatus]:
        statuses = [each for each in self._statuses() if each.call == call]
        if statuses and self._people.is_cut_off:  # it may hold alerts that it could not store
            raise UnreachableError(CUT_OFF)
        if any((each.call, each.severity) == (call, "high") for each in self._backlog.unstored):
            raise UnreachableError(_UNSTORED)
        return statuses

    async def report(self) -> Report:
        sessions = self._sessions
        return Report(
            self._statuses(),
            sessions.streams,
            sessions.load,
            not sessions.refusal(),
            sessions.draining,
            sessions.is_overloaded,
            self._load.is_eased and sessions.streams > 0,
            self._started_at,
            self._people.is_cut_off,
            self._address,
            self._whip.token_ids,
            self._backlog.unstored,
        )

    async def views(self, keys: set[Key], detail: Detail) -> dict[Key, ParticipantView]:
        return {(call, view.participant): view for call, view in self._sessions.views(detail, keys)}

    async def ask_about(self, key: Key) -> ParticipantView:
        """For a system that waits on the answer. Where participants take turns, this one is next."""
        with suppress(NotFoundError):  # a refused sender has no session
            self._sessions.session_of(key).asked_at_s = time.monotonic()
        return self._sessions.view_of(key, Detail.VERDICTS)

    async def draft_claim(self, key: Key) -> tuple[ClaimDraft, ParticipantView, set[str]]:
        """It changes nothing. With the participant now, and the names under which their alerts are stored."""
        session, view = self._sessions.session_of(key), self._sessions.view_of(key, Detail.FACES)
        return session.draft_claim(key[1]), view, session.alerted_as(view)

    async def follow_claim(self, key: Key) -> ParticipantView:
        """At once, where one has just been stored."""
        await self._follow_claims()
        return self._sessions.view_of(key, Detail.FACES)

    async def turn_away(self, spec: StreamSpec, cause: str) -> None:
        self._sessions.refusals.add(spec, cause)

    async def start_challenge(self, key: Key, person: str, approval_id: int) -> None:
        if (await self.ask_about(key)).claims != person:
            raise NotFoundError(f"They do not claim to be {person}.")
        self._sessions.session_of(key).start_challenge(key[1], person, approval_id)

    async def challenge_status(self, key: Key, approval_id: int, *, with_pictures: bool = False) -> ChallengeStatus:
        view = await self.ask_about(key)
        return self._sessions.session_of(key).challenge_status(view, approval_id, with_pictures=with_pictures)

    async def end_challenge(self, key: Key, approval_id: int) -> None:
        self._sessions.session_of(key).challenge(key[1], approval_id).end("The approval has ended.")

    async def skip_prompt(self, key: Key, prompt_id: str) -> None:
        self._sessions.session_of(key).challenge(key[1]).skip(prompt_id, time.monotonic())

    async def prompts(self, key: Key, session_id: str) -> dict[str, PromptView]:
        """Of those in a published stream, by participant."""
        challenges = self._whip.find(key, session_id).session.challenges
        return {name: prompt for name, each in challenges.items() if (prompt := each.prompt)}

    async def pictures(self, key: Key) -> tuple[str | None, list[Picture]]:
        """With the participant's claim."""
        session, view = self._sessions.session_of(key), self._sessions.view_of(key, Detail.FACES)
        return view.claims, session.pictures(view)

    async def reserve_pull(self, key: Key) -> None:
        self._puller.reserve(key)

    async def publish(self, spec: StreamSpec, offer: str, token_id: int) -> tuple[str, str]:
        await self._people.enrolled_name(spec.claims, spec.key)
        return await self._whip.publish(spec, offer, token_id)

    async def check_session(self, key: Key, session_id: str) -> None:
        self._whip.find(key, session_id)

    async def trickle(self, key: Key, session_id: str, fragment: str) -> None:
        await trickle(self._whip.find(key, session_id).video, fragment, self._network)

    async def hang_up(self, key: Key, session_id: str) -> None:
        self._whip.hang_up(key, session_id)

    async def revoke(self, token_id: int) -> None:
        self._whip.revoke(token_id)

    async def relay_bot(self, socket: BotSocket, message: str | bytes | None) -> None:
        """None says only that the socket is still open."""
        self._bots.receive(socket, message)

    async def close_bot(self, socket: BotSocket, has_left: bool) -> None:
        self._bots.close(socket, has_left=has_left)

    async def metrics(self) -> list[Metric]:
        return list(self._metrics.registry.collect())

    async def drain(self, draining: bool) -> None:
        self._sessions.draining = draining
