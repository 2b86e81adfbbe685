"""Keeps one worker connected to the streams that the store gives it."""

import asyncio
import logging
import time
from contextlib import suppress
from urllib.parse import urlsplit

from sqlalchemy.exc import SQLAlchemyError
from websockets import WebSocketException

from monitor.core.errors import InputError, NotFoundError
from monitor.core.settings import Settings
from monitor.core.streams import Key
from monitor.pipeline.session import StreamSession
from monitor.pipeline.session_registry import SessionRegistry
from monitor.pipeline.views import Link
from monitor.sources.ice import Network
from monitor.sources.streams import pull_stream
from monitor.sources.urls import WHEP_SCHEMES
from monitor.sources.whep import pull_whep
from monitor.sources.zoom import ZoomMeeting
from monitor.store.pulls import Pull, Pulls

log = logging.getLogger(__name__)
_WAITS_S = (0.5, 1, 2, 3, 5)
_SOUND_AFTER_S = 10.0
_ZOOM_WAITS_FOR_S = 180.0  # Zoom ends a stream that has had no connection for a minute


class _Pulling:
    """One stream, through any number of connections."""

    def __init__(self, pull: Pull, source: StreamSession | ZoomMeeting) -> None:
        self.pull, self.source = pull, source
        self.attempt: asyncio.Task[None] | None = None
        self.problem = pull.problem
        self.noted_problem = pull.problem


class Puller:
    def __init__(
        self,
        worker: str,
        settings: Settings,
        floor: SessionRegistry,
        network: Network,
        pulls: Pulls,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._worker, self._settings, self._floor, self._network = worker, settings, floor, network
        self._pulls, self._tasks = pulls, tasks
        self._running: dict[int, tuple[_Pulling, asyncio.Task[None]]] = {}

    async def follow_store(self) -> None:
        wanted = {pull.id: pull for pull in await asyncio.to_thread(self._pulls.of, self._worker)}
        for pull_id, (pulling, task) in list(self._running.items()):
            pull = wanted.get(pull_id)
            if pull and pull.restarts == pulling.pull.restarts:
                await self._note(pulling)
            elif pull and pull.meeting and pulling.attempt:  # the meeting keeps its participants
                pulling.pull = pull
                pulling.attempt.cancel()
            else:
                task.cancel()
                await asyncio.wait([task])
                del self._running[pull_id]
        for pull_id in wanted.keys() - self._running.keys():
            pulling = _Pulling(wanted[pull_id], self._source(wanted[pull_id]))
            self._running[pull_id] = pulling, self._tasks.create_task(self._keep(pulling))

    def holds(self, key: Key) -> bool:
        return any(pulling.pull.place.key == key for pulling, _ in self._running.values())

    def _source(self, pull: Pull) -> StreamSession | ZoomMeeting:
        if pull.meeting:
            return ZoomMeeting(self._floor, pull.place.call, self._tasks)
        self._floor.admit(intake := self._floor.join(pull.place))
        return intake

    async def _note(self, pulling: _Pulling) -> None:
        if pulling.source.link is Link.LIVE:
            pulling.problem = None
        if pulling.problem != pulling.noted_problem:
            if pulling.problem:
                log.warning("Pull %d: %s It is tried again.", pulling.pull.id, pulling.problem)
            await asyncio.to_thread(self._pulls.note, pulling.pull, problem := pulling.problem)
            pulling.noted_problem = problem

    async def _keep(self, pulling: _Pulling) -> None:
        source, failures, sound_s = pulling.source, 0, time.monotonic()
        try:
            while True:
                started_s = time.monotonic()
                async with asyncio.TaskGroup() as tasks:
                    pulling.attempt = tasks.create_task(self._attempt(pulling))
                if isinstance(source, StreamSession):
                    source.connect(Link.LOST)
                if time.monotonic() - started_s > _SOUND_AFTER_S:
                    failures, sound_s = 0, time.monotonic()
                if isinstance(source, ZoomMeeting) and (
                    source.has_ended or time.monotonic() - sound_s > _ZOOM_WAITS_FOR_S
                ):
                    with suppress(NotFoundError, SQLAlchemyError):
                        await asyncio.to_thread(self._pulls.remove, pulling.pull.id)
                await asyncio.sleep(_WAITS_S[min(failures, len(_WAITS_S) - 1)])
                failures += 1
        finally:
            if isinstance(source, ZoomMeeting):
                source.close()
            else:
                self._floor.part(source, Link.LEFT)

    async def _attempt(self, pulling: _Pulling) -> None:
        pull, source, problem = pulling.pull, pulling.source, "The stream has ended."
        try:
            if isinstance(source, ZoomMeeting):
                await source.follow(pull, self._settings.zoom)
            elif urlsplit(pull.url).scheme in WHEP_SCHEMES:
                await pull_whep(pull.url, pull.secret, source, self._network)
            else:
                await pull_stream(pull.url, source, self._settings.ffmpeg)
        except* InputError as errors:
            problem = str(errors.exceptions[0])
        except* (OSError, WebSocketException) as errors:
            problem = f"The server cannot be reached ({type(errors.exceptions[0]).__name__})."
        except* Exception:
            log.exception("Pull %d failed.", pull.id)
            problem = "The pull failed. The service's log has the cause."
        pulling.problem = problem
