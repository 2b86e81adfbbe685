"""The streams of one worker: who is there, who has just gone, and whether there is room for more."""

import itertools
import time
from collections.abc import Iterator

from monitor.core.errors import FullError, InputError, NotFoundError
from monitor.core.streams import Key, StreamSpec, stream_name
from monitor.pipeline.desk import Desk
from monitor.pipeline.gallery import Gallery
from monitor.pipeline.participant import Participant
from monitor.pipeline.session import Detail, StreamSession
from monitor.pipeline.views import Link, ParticipantView

NOT_IN_A_CALL = "There is no such participant in a call now."
_REMEMBER_S = 60.0  # someone who reconnects within this time keeps their incidents


class SessionRegistry:
    def __init__(self, desk: Desk, most_streams: int) -> None:
        self._desk, self._most = desk, most_streams
        self.draining = False
        self.negotiating = 0
        """Streams that have been promised room."""
        self._intakes: dict[Key, StreamSession] = {}
        self._admitted: set[StreamSession] = set()
        self._gone_at_s: dict[StreamSession, float] = {}

    @property
    def streams(self) -> int:
        return len(self._admitted) + self.negotiating

    @property
    def load(self) -> float:
        return max(self.streams / self._most, self._desk.strain.level)

    @property
    def is_overloaded(self) -> bool:
        return any(each.is_starved for each in self._intakes.values())

    def refusal(self, *, is_new_call: bool = True) -> str | None:
        if self._desk.is_cut_off:
            return "The worker cannot reach the store."
        if self.draining and is_new_call:
            return "This worker is draining, and takes no new stream."
        if self.streams >= self._most:
            return f"The monitor holds its limit of {self._most} streams."
        if not self._desk.strain.has_room(self.streams, self.negotiating):
            return f"The monitor's processors are full with the {self.streams} streams that it has."
        return None

    def check_room(self, key: Key, *, is_new_call: bool = True) -> None:
        """A stream that replaces another needs none. A meeting that is here already cannot go elsewhere."""
        refusal = self.refusal(is_new_call=is_new_call)
        if refusal and (self.draining or self._intakes.get(key) not in self._admitted):
            raise FullError(refusal)

    def check_free(self, key: Key) -> None:
        if (intake := self._intakes.get(key)) and intake not in self._gone_at_s:
            raise InputError(f"{key[1]}: another source gives this participant's video. Use another name.")

    def admit(self, intake: StreamSession) -> None:
        self._admitted.add(intake)
        self._desk.strain.admitted(time.monotonic())

    def release(self, intake: StreamSession) -> None:
        self._admitted.discard(intake)

    def join(self, place: StreamSpec) -> StreamSession:
        intake = self._intakes.get(place.key)
        if intake is None or intake.place != place or intake.origin:
            intake = self._put(Gallery(place, self._desk) if place.gallery else Participant(place, self._desk))
        self._gone_at_s.pop(intake, None)
        intake.connect()
        return intake

    def meet(self, call: str, origin: str, name: str, *, is_named: bool) -> Participant:
        """Joins or renames a participant of a meeting. One who is known keeps their name unless `is_named`."""
        same = (each for key, each in self._intakes.items() if key[0] == call and each.origin == origin)
        own = next((each for each in same if isinstance(each, Participant)), None)
        if own is None or is_named:
            name = self._free_name(call, name, own)
            # Someone who rejoins has a new id, and keeps their incidents.
            before = self._intakes.get((call, name))
            own = own or (before if isinstance(before, Participant) and before.origin else None)
            if own:
                del self._intakes[call, own.name]
                own.rename(name)
            else:
                own = Participant(StreamSpec(call, name), self._desk)
            own.origin = origin
            self._put(own)
        self._gone_at_s.pop(own, None)
        return own

    def _free_name(self, call: str, name: str, own: StreamSession | None) -> str:
        """Anyone in a meeting can take any name, so one that is taken gets a number."""
        for each in itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2))):
            if (other := self._intakes.get((call, each))) in (None, own) or other in self._gone_at_s:
                break
        return each

    def _put(self, intake: StreamSession) -> StreamSession:
        key = intake.place.call, intake.name
        if (before := self._intakes.get(key)) and before is not intake:
            self._gone_at_s.pop(before, None)
            self.release(before)
        self._intakes[key] = intake
        return intake

    def part(self, intake: StreamSession, link: Link) -> None:
        intake.link = link
        self.release(intake)
        if self._intakes.get((intake.place.call, intake.name)) is intake:
            self._gone_at_s.setdefault(intake, time.monotonic())
        self.forget()

    def forget(self) -> None:
        for intake, gone_at_s in list(self._gone_at_s.items()):
            if time.monotonic() - gone_at_s <= _REMEMBER_S and len(self._gone_at_s) <= self._most:
                break
            del self._gone_at_s[intake], self._intakes[intake.place.call, intake.name]

    def views(self, detail: Detail, only: set[Key] | None = None) -> Iterator[tuple[str, ParticipantView]]:
        """Each with its call."""
        keys = self._intakes if only is None else only | {(call, stream_name(name)) for call, name in only}
        for key in keys:
            if (intake := self._intakes.get(key)) and intake.link is not Link.LEFT:
                own = intake.views(detail)
                yield from ((key[0], view) for view in own if only is None or (key[0], view.participant) in only)

    def remembers(self, key: Key) -> bool:
        return key in self._intakes or (key[0], stream_name(key[1])) in self._intakes

    def intake_of(self, key: Key) -> StreamSession:
        if not any(self.views(Detail.VERDICTS, {key})):
            raise NotFoundError(NOT_IN_A_CALL)
        return self._intakes.get(key) or self._intakes[key[0], stream_name(key[1])]
