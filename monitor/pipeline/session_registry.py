"""The streams of one worker: who is there, who has just gone, and whether there is room for more."""

import itertools
import time
from collections.abc import Callable, Iterator

from monitor.core.errors import ConflictError, FullError, InputError, NotFoundError
from monitor.core.streams import ConnectionState, Key, StreamSpec, stream_name
from monitor.pipeline.load import Clocks, LoadMonitor
from monitor.pipeline.people_cache import PeopleCache
from monitor.pipeline.refusals import Refusals
from monitor.pipeline.session import StreamSession
from monitor.pipeline.views import Detail, ParticipantView

NOT_IN_A_CALL = "There is no such participant in a call now."
_RESERVED_S = 5.0  # a pull may be deleted before it begins, or another API node may place it elsewhere
_REMEMBER_S = 60.0  # someone who reconnects within this time keeps their incidents
_NEW_FOR_S, _UNSTEADY_NEW_FOR_S = 8.0, 20.0


class SessionRegistry:
    def __init__(
        self,
        new_session: Callable[[StreamSpec], StreamSession],
        people: PeopleCache,
        load: LoadMonitor,
        refusals: Refusals,
        most: int,
    ) -> None:
        self._new_session, self._people, self._load, self._most = new_session, people, load, most
        self.refusals, self.draining = refusals, False
        self.negotiating = 0
        """WHIP offers that are being answered."""
        self.reserved: dict[Key, float] = {}
        """The pulls that were placed here and have not begun, and when."""
        self._sessions: dict[Key, StreamSession] = {}
        self._admitted: dict[StreamSession, float] = {}
        """With the time of each."""
        self._gone_at_s: dict[StreamSession, float] = {}
        self._just_gone: set[StreamSession] = set()

    def __iter__(self) -> Iterator[StreamSession]:
        return iter(self._sessions.values())

    def measure_load(self, clocks: Clocks, wait_s: float) -> None:
        newcomers = sum(
            clocks.wall_s - at_s < (_NEW_FOR_S if session.is_steady else _UNSTEADY_NEW_FOR_S)
            for session, at_s in self._admitted.items()
        )
        self._load.measure(clocks, wait_s, streams=len(self._admitted), newcomers=newcomers)

    @property
    def streams(self) -> int:
        return len(self._admitted) + self.negotiating + len(self.reserved)

    @property
    def load(self) -> float:
        return max(self.streams / self._most, self._load.lasting_level)

    @property
    def is_overloaded(self) -> bool:
        return any(each.is_starved for each in self._sessions.values())

    def refusal(self, *, is_new_call: bool = True) -> str | None:
        if self._people.is_cut_off:
            return "The worker cannot reach the store."
        if self.draining and is_new_call:
            return "This worker is draining, and takes no new stream."
        if self.streams >= self._most:
            return f"The monitor holds its limit of {self._most} streams."
        if not self._load.has_room(self.streams):
            return f"The monitor's processors are full with the {self.streams} streams that it has."
        return None

    def check_room(self, key: Key, *, is_new_call: bool = True) -> None:
        """A stream that replaces another needs none. A meeting that is here already cannot go elsewhere."""
        refusal = self.refusal(is_new_call=is_new_call)
        has_room = key in self.reserved or self._sessions.get(key) in self._admitted
        if refusal and (self.draining or not has_room):
            raise FullError(refusal)

    def check_customer(self, spec: StreamSpec) -> None:
        """A payment system chooses a customer's call and name, and must not be able to push anyone out of a call."""
        session = self._listed(spec.key)
        if session and session.spec != spec and self._people.directory.is_customer(spec.claims):
            raise ConflictError(f"{spec.participant}: someone else is in the call under this name. Ask for a new link.")

    def check_free(self, key: Key) -> None:
        if (session := self._sessions.get(key)) and session not in self._gone_at_s:
            raise InputError(f"{key[1]}: another source gives this participant's video. Use another name.")

    def admit(self, session: StreamSession) -> None:
        self._admitted[session] = time.monotonic()
        self.refusals.remove((session.spec.call, session.name))

    def refuse(self, session: StreamSession) -> None:
        """A participant of a meeting, whose video goes on arriving."""
        if session.state is not ConnectionState.REFUSED:
            self.refusals.count()
        session.state = ConnectionState.REFUSED

    def release(self, session: StreamSession) -> None:
        self._admitted.pop(session, None)

    def join(self, spec: StreamSpec) -> StreamSession:
        session = self._sessions.get(spec.key)
        if session is None or session.spec != spec or session.origin:
            session = self._put(self._new_session(spec))
        self._gone_at_s.pop(session, None)
        session.connect()
        return session

    def meet(self, call: str, origin: str, name: str, *, is_named: bool) -> StreamSession:
        """Joins or renames a participant of a meeting. One who is known keeps their name unless `is_named`."""
        own = next((each for key, each in self._sessions.items() if key[0] == call and each.origin == origin), None)
        if own is None or is_named:
            name = self._free_name(call, name, own)
            # Someone who rejoins has a new id, and keeps their incidents.
            before = self._sessions.get((call, name))
            own = own or (before if before and before.origin else None)
            if own:
                del self._sessions[call, own.name]
                own.rename(name)
            else:
                own = self._new_session(StreamSpec(call, name))
            own.origin = origin
            self._put(own)
        self._gone_at_s.pop(own, None)
        return own

    def _free_name(self, call: str, name: str, own: StreamSession | None) -> str:
        """Anyone in a meeting can take any name, so one that is taken gets a number."""
        for each in itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2))):
            if (other := self._sessions.get((call, each))) in (None, own) or other in self._gone_at_s:
                break
        return each

    def _put(self, session: StreamSession) -> StreamSession:
        key = session.spec.call, session.name
        if (before := self._sessions.get(key)) and before is not session:
            self._gone_at_s.pop(before, None)
            self.release(before)
        self._sessions[key] = session
        session.follow_claims()
        return session

    def leave(self, session: StreamSession, state: ConnectionState) -> None:
        session.state = state
        self.release(session)
        if self._sessions.get((session.spec.call, session.name)) is session:
            self._gone_at_s.setdefault(session, time.monotonic())
            self._just_gone.add(session)
        self.forget()

    def forget_pictures(self) -> bool:
        """Of those who have gone since the last call. Returns whether there were any."""
        gone = self._just_gone & self._gone_at_s.keys()
        had_any, self._just_gone = bool(self._just_gone), {each for each in gone if not each.forget_pictures()}
        return had_any

    def forget(self) -> None:
        self.refusals.forget()
        self.reserved = {key: at_s for key, at_s in self.reserved.items() if time.monotonic() - at_s < _RESERVED_S}
        for session, gone_at_s in list(self._gone_at_s.items()):
            if time.monotonic() - gone_at_s <= _REMEMBER_S and len(self._gone_at_s) <= self._most:
                break
            del self._gone_at_s[session], self._sessions[session.spec.call, session.name]

    def views(self, detail: Detail, only: set[Key] | None = None) -> Iterator[tuple[str, ParticipantView]]:
        """Each with its call."""
        if only is None:
            keys = [*self._sessions, *(key for key in self.refusals.views if key not in self._sessions)]
        else:
            keys = [*only | {(call, stream_name(name)) for call, name in only}]
        for key in keys:
            session, refused = self._listed(key), self.refusals.views.get(key)
            own = session.views(detail) if session else [refused] if refused else []
            yield from ((key[0], view) for view in own if only is None or (key[0], view.participant) in only)

    def _listed(self, key: Key) -> StreamSession | None:
        session = self._sessions.get(key)
        return session if session and session.state is not ConnectionState.LEFT else None

    def view_of(self, key: Key, detail: Detail) -> ParticipantView:
        for _, view in self.views(detail, {key}):
            return view
        raise NotFoundError(NOT_IN_A_CALL)

    def remembers(self, key: Key) -> bool:
        return key in self._sessions or (key[0], stream_name(key[1])) in self._sessions

    def session_of(self, key: Key) -> StreamSession:
        view = self.view_of(key, Detail.VERDICTS)
        if not (session := self._listed((key[0], view.gallery or key[1]))):
            raise NotFoundError(view.reason)
        return session
