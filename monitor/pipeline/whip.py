"""The streams that were published to one worker over WHIP."""

import secrets
from dataclasses import dataclass

from monitor.core.errors import NotFoundError
from monitor.core.streams import ConnectionState, Key, StreamSpec
from monitor.core.tasks import StreamTasks
from monitor.pipeline.session import StreamSession
from monitor.pipeline.session_registry import SessionRegistry
from monitor.sources import whip
from monitor.sources.ice import Network
from monitor.sources.rtc import RtcVideo

NO_SESSION = "There is no such session."


class ReplacedError(NotFoundError):
    pass


@dataclass
class Publication:
    """What WHIP calls a session."""

    video: RtcVideo
    session: StreamSession
    token_id: int
    replaced_id: str | None
    id: str
    """It begins with the worker's name."""


class Publications:
    def __init__(self, worker: str, sessions: SessionRegistry, network: Network, tasks: StreamTasks) -> None:
        self._worker, self._sessions, self._network, self._tasks = worker, sessions, network, tasks
        self._open: dict[Key, Publication] = {}

    async def publish(self, spec: StreamSpec, offer: str, token_id: int) -> tuple[str, str]:
        """Returns its id and the answer. A second stream of one participant replaces the first."""
        self._sessions.check_room(spec.key)
        self._sessions.check_customer(spec)
        if spec.key not in self._open:
            self._sessions.check_free(spec.key)
        self._sessions.negotiating += 1
        try:
            video, answer = await whip.accept(offer, self._network)
        finally:
            self._sessions.negotiating -= 1
        if earlier := self._open.get(spec.key):
            earlier.video.stop()
        self._sessions.admit(session := self._sessions.join(spec))
        new_id = f"{self._worker}.{secrets.token_urlsafe(16)}"
        own = self._open[spec.key] = Publication(video, session, token_id, earlier.id if earlier else None, new_id)
        self._tasks.start(self._follow(own))
        return own.id, answer

    async def _follow(self, own: Publication) -> None:
        try:
            await own.session.follow(own.video.events())
        finally:
            self._end(own, ConnectionState.LOST)

    def _end(self, own: Publication, state: ConnectionState) -> None:
        if self._open.get(key := own.session.spec.key) is own:
            del self._open[key]
            own.video.stop()
            self._sessions.leave(own.session, state)

    def find(self, key: Key, publication_id: str) -> Publication:
        found = self._open.get(key)
        if found and publication_id == found.replaced_id:
            raise ReplacedError("Another stream has been published under this name.")
        if found is None or found.id != publication_id:
            raise NotFoundError(NO_SESSION)
        return found

    def hang_up(self, key: Key, publication_id: str) -> None:
        self._end(self.find(key, publication_id), ConnectionState.LEFT)

    @property
    def token_ids(self) -> set[int]:
        return {each.token_id for each in self._open.values()}

    def revoke(self, token_id: int) -> None:
        for each in list(self._open.values()):
            if each.token_id == token_id:
                self._end(each, ConnectionState.LEFT)
