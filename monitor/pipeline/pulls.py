"""Keeps one worker connected to the streams that the store gives it."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import httpx
from sqlalchemy.exc import SQLAlchemyError
from websockets import WebSocketException

from monitor.core.errors import InputError
from monitor.core.settings import Settings
from monitor.core.streams import ConnectionState, Key
from monitor.core.tasks import StreamTasks
from monitor.pipeline.meeting import Meeting
from monitor.pipeline.session import StreamSession
from monitor.pipeline.session_registry import SessionRegistry
from monitor.pipeline.zoom import ZoomMeeting
from monitor.sources.ice import Network
from monitor.sources.rtms import Stopped
from monitor.sources.streams import pull_stream
from monitor.sources.unreachable import why_unreachable
from monitor.sources.urls import WHEP_SCHEMES
from monitor.sources.whep import pull_whep
from monitor.store.pulls import Pull, Pulls

log = logging.getLogger(__name__)
_WAITS_S = (0.5, 1, 2, 3, 5)
_SOUND_AFTER_S = 10.0
_ZOOM_WAITS_FOR_S = 180.0  # Zoom ends a stream that has had no connection for a minute


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


class _Pulling:
    """One stream, through any number of connections."""

    def __init__(self, pull: Pull, source: StreamSession | ZoomMeeting) -> None:
        self.source = source
        self.attempt: asyncio.Task[None] | None = None
        self.failure: str | None = None
        """Why the last connection ended, until another works."""
        self.restart(pull)

    def restart(self, pull: Pull) -> None:
        self.pull, self.noted, self.connected_s = pull, (pull.link, pull.problem), time.monotonic()
        self.stop_cause = pull.problem if pull.meeting and pull.link is ConnectionState.LOST else None
        """Why Zoom stopped the stream, which says more than the refusals that follow it."""

    def check(self) -> tuple[ConnectionState, str | None]:
        """Returns its link and its problem. A connection that works clears the earlier problems."""
        if (link := self.source.shown_state) in (ConnectionState.LIVE, ConnectionState.STALLED):
            self.failure, self.stop_cause, self.connected_s = None, None, time.monotonic()
            return link, self.source.problem if isinstance(self.source, ZoomMeeting) else None
        problem = self.stop_cause or self.failure
        return ConnectionState.LOST if problem else link, problem


@dataclass
class Puller:
    _worker: str
    _settings: Settings
    _sessions: SessionRegistry
    _network: Network
    _pulls: Pulls
    _tasks: StreamTasks
    _running: dict[int, tuple[_Pulling, asyncio.Task[None]]] = field(default_factory=dict, init=False)

    async def follow_store(self) -> None:
        wanted = {pull.id: pull for pull in await asyncio.to_thread(self._pulls.of, self._worker)}
        for pull_id, (pulling, task) in list(self._running.items()):
            pull = None if task.done() else wanted.get(pull_id)  # one whose task has failed begins anew
            if pull and pull.restarts == pulling.pull.restarts:
                await self._note(pulling)
            elif pull and pull.meeting and pulling.attempt:  # the meeting keeps its participants
                pulling.restart(pull)
                pulling.attempt.cancel()
            else:
                task.cancel()
                await asyncio.wait([task])
                del self._running[pull_id]
        for pull_id in wanted.keys() - self._running.keys():
            pulling = _Pulling(wanted[pull_id], self._source(wanted[pull_id]))
            self._running[pull_id] = pulling, self._tasks.start(self._keep(pulling))

    def reserve(self, key: Key) -> None:
        """The pull counts as a stream from now on, although it begins only when the store is next read."""
        self._sessions.check_room(key)
        if not any(pulling.pull.spec.key == key for pulling, _ in self._running.values()):
            self._sessions.check_free(key)
            self._sessions.reserved[key] = time.monotonic()

    def _source(self, pull: Pull) -> StreamSession | ZoomMeeting:
        self._sessions.reserved.pop(pull.spec.key, None)
        if pull.meeting:
            return ZoomMeeting(Meeting(self._sessions, pull.spec.call, self._tasks))
        self._sessions.admit(session := self._sessions.join(pull.spec))
        return session

    async def _note(self, pulling: _Pulling) -> None:
        link, problem = status = pulling.check()
        if status != pulling.noted:
            if problem and link is ConnectionState.LOST:
                log.warning("Pull %d: %s It is tried again.", pulling.pull.id, problem)
            await asyncio.to_thread(self._pulls.note, pulling.pull, link, problem)
            pulling.noted = status

    async def _keep(self, pulling: _Pulling) -> None:
        source, failures = pulling.source, 0
        try:
            while True:
                started_s = time.monotonic()
                async with asyncio.TaskGroup() as tasks:
                    pulling.attempt = tasks.create_task(self._attempt(pulling))
                if isinstance(source, StreamSession):
                    source.connect(ConnectionState.LOST)
                if time.monotonic() - started_s > _SOUND_AFTER_S:
                    failures = 0
                if isinstance(source, ZoomMeeting):
                    await self._end_if_over(pulling, source.stopped)
                await asyncio.sleep(_WAITS_S[min(failures, len(_WAITS_S) - 1)])
                failures += 1
        finally:
            if isinstance(source, ZoomMeeting):
                source.close()
            else:
                self._sessions.leave(source, ConnectionState.LEFT)

    async def _end_if_over(self, pulling: _Pulling, stopped: Stopped | None) -> None:
        if stopped:
            pulling.stop_cause = stopped.problem
        if (stopped and not stopped.needs_restart) or time.monotonic() - pulling.connected_s > _ZOOM_WAITS_FOR_S:
            if problem := stopped.problem if stopped else pulling.stop_cause or pulling.failure:
                log.warning("Pull %d: %s %r is no longer checked.", pulling.pull.id, problem, pulling.pull.spec.call)
            with suppress(SQLAlchemyError):
                await asyncio.to_thread(self._pulls.end, pulling.pull, problem)

    async def _attempt(self, pulling: _Pulling) -> None:
        pull, source, problem = pulling.pull, pulling.source, "The stream has ended."
        try:
            if isinstance(source, ZoomMeeting):
                await source.follow(pull, self._settings.zoom)
            elif urlsplit(pull.url).scheme in WHEP_SCHEMES:
                await source.follow(pull_whep(pull.url, pull.secret, self._network))
            else:
                await source.follow(pull_stream(pull.url, self._settings.ffmpeg))
        except* InputError as errors:
            problem = str(_first(errors))
        except* (OSError, WebSocketException, httpx.HTTPError) as errors:
            problem = why_unreachable(_first(errors))
        except* Exception:
            log.exception("Pull %d failed.", pull.id)
            problem = "The pull failed. The service's log has the cause."
        pulling.failure = problem
