"""Receives WebRTC video from senders that published it over WHIP."""

import asyncio
import logging
import secrets
from dataclasses import dataclass, field

from aiortc import RTCPeerConnection, RTCSessionDescription

from monitor.core.errors import InputError, NotFoundError
from monitor.core.streams import Key, StreamSpec
from monitor.pipeline.session_registry import SessionRegistry
from monitor.pipeline.views import Link
from monitor.sources.ice import Network
from monitor.sources.offers import MOST_CANDIDATES, finish_answer, read_fragment, screen_offer
from monitor.sources.rtc import SDP_ERRORS, RtcVideo

log = logging.getLogger(__name__)
NO_SESSION = "There is no such session."
_GIVE_UP_AFTER_S = 20.0


class ReplacedError(NotFoundError):
    pass


@dataclass
class WhipSession:
    video: RtcVideo
    token_id: int
    id: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    trickled: int = 0
    replaced: tuple[str, ...] = ()


class WhipReceiver:
    def __init__(self, floor: SessionRegistry, network: Network, tasks: asyncio.TaskGroup) -> None:
        """`tasks` owns the sessions."""
        self._floor, self._network, self._tasks = floor, network, tasks
        self._sessions: dict[Key, WhipSession] = {}

    async def publish(self, place: StreamSpec, offer: str, token_id: int) -> tuple[str, str]:
        """Returns the session's id and the answer. A second stream of one participant replaces the first."""
        self._floor.check_room(place.key)
        if place.key not in self._sessions:
            self._floor.check_free(place.key)
        offer, peer = screen_offer(offer, reach_out=self._network.reaches_out), self._network.peer()
        self._floor.negotiating += 1
        try:
            answer = await self._answer(peer, offer)
        except BaseException:
            await peer.close()
            raise
        finally:
            self._floor.negotiating -= 1
        if earlier := self._sessions.get(place.key):
            earlier.video.end(Link.LEFT)
        video = RtcVideo(peer, self._floor.join(place), _GIVE_UP_AFTER_S)
        self._floor.admit(video.intake)
        session = self._sessions[place.key] = WhipSession(video, token_id, replaced=(earlier.id,) if earlier else ())
        self._tasks.create_task(self._run(place.key, session))
        return session.id, answer

    async def _answer(self, peer: RTCPeerConnection, offer: str) -> str:
        try:
            await peer.setRemoteDescription(RTCSessionDescription(offer, "offer"))
            for transceiver in peer.getTransceivers():
                transceiver.direction = "recvonly" if transceiver.kind == "video" else "inactive"
            return finish_answer(await self._network.describe(peer))
        except SDP_ERRORS as error:
            raise InputError(f"The offer cannot be used: {error}") from error

    async def _run(self, key: Key, session: WhipSession) -> None:
        try:
            await session.video.run()
        except Exception:
            log.exception("The stream of %r failed.", key[1])
        if self._sessions.get(key) is session:
            del self._sessions[key]
            self._floor.part(session.video.intake, session.video.outcome)

    def session(self, key: Key, session_id: str) -> WhipSession:
        session = self._sessions.get(key)
        if session and session_id in session.replaced:
            raise ReplacedError("Another stream has been published under this name.")
        if session is None or session.id != session_id:
            raise NotFoundError(NO_SESSION)
        return session

    async def trickle(self, key: Key, session_id: str, fragment: str) -> None:
        session = self.session(key, session_id)
        peer = session.video.peer
        candidates = read_fragment(fragment, peer.remoteDescription.sdp)
        session.trickled += len(candidates)
        if session.trickled > MOST_CANDIDATES:
            raise InputError(f"A session may name {MOST_CANDIDATES} candidates at most.")
        for candidate in candidates if self._network.reaches_out else []:
            await peer.addIceCandidate(candidate)

    def hang_up(self, key: Key, session_id: str) -> None:
        self.session(key, session_id).video.end(Link.LEFT)

    @property
    def token_ids(self) -> set[int]:
        return {each.token_id for each in self._sessions.values()}

    def revoke(self, token_id: int) -> None:
        for session in self._sessions.values():
            if session.token_id == token_id:
                session.video.end(Link.LEFT)
