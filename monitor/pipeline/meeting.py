"""Gives each participant of a hosted meeting a session."""

import asyncio
from dataclasses import dataclass

from monitor.core.errors import FullError, InputError
from monitor.core.streams import ConnectionState, usable_name
from monitor.core.tasks import StreamTasks
from monitor.pipeline.session import StreamSession
from monitor.pipeline.session_registry import SessionRegistry
from monitor.sources.decoding import Decoder
from monitor.sources.events import CameraOff, EncodedPicture, Joined, Left, MeetingEvent

MOST_PARTICIPANTS = 1000


@dataclass
class _Member:
    session: StreamSession
    name: str
    decoder: Decoder | None = None
    """Only while they are admitted."""
    decoding: asyncio.Task[None] | None = None


class Meeting:
    def __init__(self, sessions: SessionRegistry, call: str, tasks: StreamTasks) -> None:
        self._sessions, self._call, self._tasks = sessions, call, tasks
        self._members: dict[str, _Member] = {}

    def handle(self, event: MeetingEvent) -> None:
        match event:
            case Joined(origin, name):
                self.participant(origin, name)
            case EncodedPicture():
                self._decode(event)
            case CameraOff(origin):
                self.pause(origin, ConnectionState.STALLED)
            case Left(origin):
                self._leave(origin, ConnectionState.LEFT)

    def participant(self, origin: str, name: str | None = None) -> StreamSession:
        """Joins or renames them. Until their name is known, they go by the end of their id."""
        member, name = self._members.get(origin), usable_name(name or "")
        if member and name in (None, member.name):
            return member.session
        if not member and len(self._members) >= MOST_PARTICIPANTS:
            raise InputError(f"A meeting may have {MOST_PARTICIPANTS} participants at most.")
        shown = name or usable_name(f"Participant {origin.rpartition(' ')[2][-12:]}") or "Participant"
        session = self._sessions.meet(self._call, origin, shown, is_named=name is not None)
        if member:
            member.name = shown
        else:
            session.state, self._members[origin] = ConnectionState.STALLED, _Member(session, shown)
        return session

    def _decode(self, picture: EncodedPicture) -> None:
        session, member = self.participant(picture.origin, picture.name), self._members[picture.origin]
        if not member.decoder:
            try:
                self._sessions.check_room((self._call, session.name), is_new_call=False)
            except FullError:
                self._sessions.refuse(session)
                return
            self._sessions.admit(session)
            session.connect()
            member.decoder = Decoder()
        if picture.data:  # an empty packet would end the decoder's stream
            member.decoder.add(picture)
            if member.decoding is None or member.decoding.done():
                member.decoding = self._tasks.start(session.follow(member.decoder.pictures()))

    def pause(self, origin: str, state: ConnectionState) -> None:
        """Their video has stopped for a known cause, and their room is free for another's."""
        if member := self._members.get(origin):
            if member.decoding:
                member.decoding.cancel()
            member.session.state, member.decoder, member.decoding = state, None, None
            self._sessions.release(member.session)

    def _leave(self, origin: str, state: ConnectionState) -> None:
        self.pause(origin, state)
        if member := self._members.pop(origin, None):
            self._sessions.leave(member.session, state)

    def close(self, state: ConnectionState) -> None:
        for origin in list(self._members):
            self._leave(origin, state)
