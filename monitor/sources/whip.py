"""Receives WebRTC video from senders that published it over WHIP."""

import asyncio
import ipaddress
import logging
import secrets
import time
from contextlib import suppress

import av
from aiortc import RTCConfiguration, RTCIceServer, RTCPeerConnection, RTCRtpReceiver, RTCSessionDescription
from aiortc.exceptions import InternalError, InvalidAccessError, InvalidStateError, OperationError
from aiortc.mediastreams import MediaStreamError

from monitor.errors import FullError, InputError
from monitor.live.participant import Participant
from monitor.live.service import Service
from monitor.live.views import Link
from monitor.settings import Settings
from monitor.sources import rtc_internals
from monitor.sources.offers import finish_answer, screen_offer

log = logging.getLogger(__name__)
LOST_AFTER_S = 3.5
_GIVE_UP_AFTER_S = 20.0
_WATCH_EVERY_S = 0.25
_MOST_BACKLOG_FRAMES = 30
_MOST_PIXELS = 4096 * 2304


class WhipSession:
    def __init__(self, peer: RTCPeerConnection, participant: Participant, token_id: int) -> None:
        self.id, self.participant, self._peer = secrets.token_urlsafe(16), participant, peer
        self.token_id = token_id
        self._receiver: RTCRtpReceiver = next(each.receiver for each in peer.getTransceivers() if each.kind == "video")
        self._ending = asyncio.Event()
        self.outcome = Link.LOST

    def end(self, outcome: Link) -> None:
        if not self._ending.is_set():
            self.outcome = outcome
            self._ending.set()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                helpers = [tasks.create_task(self._drain()), tasks.create_task(self._watch())]
                await self._ending.wait()
                for helper in helpers:
                    helper.cancel()
        finally:
            rtc_internals.drop_backlog(self._receiver)  # closing waits for the decoder, on the event loop
            await self._peer.close()

    async def _drain(self) -> None:
        # aiortc queues decoded frames without limit, so keep reading even when nobody wants them.
        with suppress(MediaStreamError):
            while isinstance(picture := await self._receiver.track.recv(), av.VideoFrame) and not self._ending.is_set():
                if picture.width * picture.height > _MOST_PIXELS:
                    log.warning("%r sends pictures larger than 4K, and is cut off.", self.participant.name)
                    break
                self.participant.receive(picture)
        self.end(Link.LOST)

    async def _watch(self) -> None:
        """ICE takes half a minute to notice a vanished sender. Even with its camera off, a sender sends reports."""
        heard_s, packets = time.monotonic(), 0
        while time.monotonic() - heard_s < _GIVE_UP_AFTER_S and self._peer.connectionState not in ("failed", "closed"):
            await asyncio.sleep(_WATCH_EVERY_S)
            if rtc_internals.backlog(self._receiver) > _MOST_BACKLOG_FRAMES:
                rtc_internals.drop_backlog(self._receiver)
            count = sum(
                each.packetsReceived for each in (await self._receiver.getStats()).values() if each.type == "transport"
            )
            if count > packets:
                heard_s, packets = time.monotonic(), count
                if self.participant.link is Link.LOST:
                    self.participant.link = Link.STALLED
            elif time.monotonic() - heard_s > LOST_AFTER_S:
                self.participant.link = Link.LOST
        self.end(Link.LOST)


class WhipReceiver:
    def __init__(self, settings: Settings, service: Service, address: str, tasks: asyncio.TaskGroup) -> None:
        """Media is received on `address`, the one that HTTP listens on. `tasks` owns the sessions."""
        self._service, self._tasks, self._most = service, tasks, settings.max_streams
        self._address = None if ipaddress.ip_address(address).is_unspecified else address
        self._ice_servers = [
            RTCIceServer(each.url, each.username, each.credential.get_secret_value() if each.credential else None)
            for each in settings.ice_servers
        ]
        self._sessions: dict[tuple[str, str], WhipSession] = {}
        self._negotiating = 0

    @property
    def is_full(self) -> bool:
        return len(self._sessions) + self._negotiating >= self._most

    async def publish(self, call: str, name: str, claims: str | None, offer: str, token_id: int) -> tuple[str, str]:
        """Returns the session's id and the answer. A second stream of one participant replaces the first."""
        if len(self._sessions) + self._negotiating - ((call, name) in self._sessions) >= self._most:
            raise FullError(f"The monitor holds its limit of {self._most} streams.")
        offer = screen_offer(offer, reach_out=bool(self._ice_servers))
        peer = RTCPeerConnection(RTCConfiguration(iceServers=self._ice_servers))  # None would mean Google's STUN server
        self._negotiating += 1
        try:
            answer = await self._answer(peer, offer)
        except BaseException:
            await peer.close()
            raise
        finally:
            self._negotiating -= 1
        if earlier := self._sessions.get((call, name)):
            earlier.end(Link.LEFT)
        session = self._sessions[call, name] = WhipSession(peer, self._service.join(call, name, claims), token_id)
        self._tasks.create_task(self._run(session))
        return session.id, answer

    async def _answer(self, peer: RTCPeerConnection, offer: str) -> str:
        try:
            await peer.setRemoteDescription(RTCSessionDescription(offer, "offer"))
            for transceiver in peer.getTransceivers():
                transceiver.direction = "recvonly" if transceiver.kind == "video" else "inactive"
            if self._address:
                rtc_internals.listen_only_on(peer, self._address)
            await peer.setLocalDescription(await peer.createAnswer())
        except (
            ValueError,
            AssertionError,
            InternalError,
            InvalidAccessError,
            InvalidStateError,
            OperationError,
        ) as error:
            raise InputError(f"The offer cannot be used: {error}") from error
        return finish_answer(peer.localDescription.sdp)

    async def _run(self, session: WhipSession) -> None:
        participant = session.participant
        try:
            await session.run()
        except Exception:
            log.exception("The stream of %r failed.", participant.name)
        if self._sessions.get((participant.call, participant.name)) is session:
            del self._sessions[participant.call, participant.name]
            self._service.part(participant, session.outcome)

    def hang_up(self, call: str, name: str, session_id: str) -> bool:
        session = self._sessions.get((call, name))
        if session is None or session.id != session_id:
            return False
        session.end(Link.LEFT)
        return True

    def close(self, token_id: int | None = None) -> None:
        """Ends the streams that a token published, or all."""
        for session in self._sessions.values():
            if token_id in (None, session.token_id):
                session.end(Link.LEFT)
