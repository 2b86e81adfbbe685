"""Every worker and its participants, as they last reported to one API node."""

import asyncio
import heapq
import logging
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

from monitor.alerts.unstored import UnstoredAlert
from monitor.core.errors import FullError, InputError, NotFoundError, UnreachableError
from monitor.core.streams import ConnectionState, Key, StreamSpec, stream_name
from monitor.core.verdicts import Verdict
from monitor.pipeline.session_registry import NOT_IN_A_CALL
from monitor.pipeline.views import WHY_NO_VIDEO, CallView, Detail, ParticipantStatus, ParticipantView, Report
from monitor.pipeline.worker import Worker, WorkerClient
from monitor.store.database import Database
from monitor.store.pulls import Pulls

log = logging.getLogger(__name__)
T = TypeVar("T")
MOST_SHOWN = 200
SILENT_AFTER_S = 2.0
_ANSWER_S, _FIRST_ANSWER_S = 1.0, 3.0
_ASK_EVERY_S, _ASK_AT_LEAST_EVERY_S, _MOST_ASKS_A_SECOND = 0.4, 1.0, 600
_ASKED_AT_ONCE = 16  # a request waits behind no more than these
_LISTED_FOR_S = 60.0
_URGENCY = {verdict: -verdict.severity for verdict in Verdict}
_STALE, _REFUSED = ConnectionState.STALE, ConnectionState.REFUSED
_WITHOUT_VIDEO = (ConnectionState.LOST, _STALE, _REFUSED)


@dataclass(eq=False)
class WorkerHandle:
    name: str
    worker: WorkerClient
    report: Report = field(default_factory=lambda: Report([], 0, 0, False, False, False))
    answered_s: float = -math.inf
    placed: int = 0
    """Streams that it has taken since its report was asked for."""
    starting: int = 0
    """Streams that it is being offered."""
    orphans: dict[Key, tuple[float, ParticipantStatus]] = field(default_factory=dict)
    """Those whom it had when it fell silent, and when that was."""
    is_asked: bool = False
    is_remote: bool = False
    known_since_s: float = field(default_factory=time.monotonic)

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self.answered_s > SILENT_AFTER_S

    @property
    def is_usable(self) -> bool:
        return not (self.is_silent or self.report.draining or self.report.cut_off)

    @property
    def keeps_pulls(self) -> bool:
        """Also one that this node has had no time to ask yet."""
        is_new = not self.report.started_at and time.monotonic() - self.known_since_s < _FIRST_ANSWER_S
        return self.is_usable or is_new

    @property
    def expected_load(self) -> tuple[int, int]:
        """In fifths, since the measure wavers, and then in streams. An idle worker's measure is no stream's cost."""
        reported = self.report.streams
        streams, cost = reported + self.placed + self.starting, self.report.load / reported if reported else 0.05
        return int(5 * cost * streams), streams

    @property
    def takes_streams(self) -> bool:
        return self.report.has_room and not self.is_silent

    @property
    def problem(self) -> str | None:
        if self.is_silent:
            return "It does not answer."
        if self.report.cut_off:
            return "It cannot reach the store."
        if self.report.unstored:
            return "It has alerts that it could not store."
        return "It is overloaded." if self.report.overloaded else None


@dataclass(frozen=True)
class Totals:
    calls: int
    participants: int
    verdicts: dict[Verdict, int]
    alerting: int
    """Participants whose verdict alerts, or who have an alert that no analyst has cleared."""


def _stale(status: ParticipantStatus) -> ParticipantStatus:
    return status._replace(state=_STALE, verdict=status.verdict if status.verdict.alerts else Verdict.UNDECIDED)


def _stale_view(status: ParticipantStatus) -> ParticipantView:
    return ParticipantView(status.participant, status.claims, _STALE, _stale(status).verdict, WHY_NO_VIDEO[_STALE])


def _precedence(status: ParticipantStatus) -> tuple[bool, int]:
    """Between two workers that hold one participant: the one that has their video, and then the more severe verdict."""
    return status.state not in _WITHOUT_VIDEO, status.verdict.severity


class WorkerRegistry:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.handles: dict[str, WorkerHandle] = {}
        self._everyone: dict[Key, tuple[WorkerHandle, ParticipantStatus]] | None = None

    async def refresh(self) -> None:
        """Of many workers only those that were just given a stream, or each request would cost a whole round."""
        handles = [handle for handle in self.handles.values() if handle.placed or len(self.handles) <= _ASKED_AT_ONCE]
        await asyncio.gather(*(self._ask(handle) for handle in handles if not handle.is_asked))
        self._everyone = None

    async def run(self) -> None:
        """Each worker is asked on its own, so that one that hangs holds up no other."""
        async with asyncio.TaskGroup() as tasks:
            while True:
                handles = list(self.handles.values())
                every_s = min(max(len(handles) / _MOST_ASKS_A_SECOND, _ASK_EVERY_S), _ASK_AT_LEAST_EVERY_S)
                turns, start_s = max(math.ceil(len(handles) / _ASKED_AT_ONCE), 1), time.monotonic()
                for turn in range(turns):
                    for handle in handles[turn::turns]:
                        if not handle.is_asked:
                            tasks.create_task(self._ask(handle))
                    await asyncio.sleep(start_s + every_s * (turn + 1) / turns - time.monotonic())
                self._everyone = None

    async def _ask(self, handle: WorkerHandle) -> None:
        handle.is_asked, asked_s, counted = True, time.monotonic(), handle.placed
        try:
            async with asyncio.timeout(_ANSWER_S):
                report = await handle.worker.report()
        except (UnreachableError, TimeoutError) as error:
            handle.answered_s = -math.inf if isinstance(error, UnreachableError) else handle.answered_s
            if handle.is_silent and handle.report.statuses:
                handle.orphans |= {each[:2]: (asked_s, _stale(each)) for each in handle.report.statuses}
                handle.report = replace(handle.report, statuses=[], streams=0, load=0, overloaded=False, eased=False)
        except Exception:
            log.exception("The report of %s failed.", handle.name)
        else:
            if report.started_at != handle.report.started_at:
                handle.orphans |= {each[:2]: (asked_s, _stale(each)) for each in handle.report.statuses}
            elif handle.orphans and handle.is_silent:
                handle.orphans.clear()  # it was only cut off, and knows best who is still there
            handle.report, handle.answered_s, handle.placed = report, asked_s, handle.placed - counted
        finally:
            handle.is_asked = False

    async def _freshen(self) -> None:
        """The worker in this process is asked each time. Those of a cluster are asked by `run`."""
        if not any(handle.is_remote for handle in self.handles.values()):
            await self.refresh()

    @property
    def everyone(self) -> dict[Key, tuple[WorkerHandle, ParticipantStatus]]:
        if self._everyone is None:
            self._everyone = everyone = dict[Key, tuple[WorkerHandle, ParticipantStatus]]()
            for handle in self.handles.values():
                for status in map(_stale, handle.report.statuses) if handle.is_silent else handle.report.statuses:
                    other = everyone.get(key := status[:2])
                    if other is None or _precedence(status) > _precedence(other[1]):
                        everyone[key] = handle, status
            for handle in self.handles.values():
                since_s = time.monotonic() - _LISTED_FOR_S
                recent = ((key, each) for key, each in handle.orphans.items() if each[0] > since_s)
                handle.orphans = {key: each for key, each in recent if key not in everyone}
                everyone |= {key: (handle, status) for key, (_, status) in handle.orphans.items()}
        return self._everyone

    def totals(self) -> Totals:
        counts = Counter(status.verdict for _, status in self.everyone.values())
        calls = {call for call, _ in self.everyone}
        alerting = sum(status.is_alerting for _, status in self.everyone.values())
        return Totals(len(calls), len(self.everyone), {verdict: counts[verdict] for verdict in Verdict}, alerting)

    @property
    def unstored(self) -> list[UnstoredAlert]:
        return [each for handle in self.handles.values() if not handle.is_silent for each in handle.report.unstored]

    def problems(self) -> list[str]:
        """Why the service is not ready, as sentences."""
        problems = [self._database.problem]
        if count := len(self.unstored):
            problems.append(f"{count} {'alert is' if count == 1 else 'alerts are'} not stored yet.")
        answering = [handle for handle in self.handles.values() if not handle.is_silent]
        if not answering:
            problems.append("No worker answers.")
        elif all(handle.report.cut_off for handle in answering):
            problems.append("No worker can reach the store.")
        elif not any(handle.takes_streams and not handle.report.overloaded for handle in answering):
            problems.append("The service can take no more streams.")
        return [each for each in problems if each]

    async def calls(self, detail: Detail, call: str | None = None, most: int = MOST_SHOWN) -> list[CallView]:
        """Past `most` participants, those with the most severe verdicts."""
        await self._freshen()
        chosen = [each for key, each in self.everyone.items() if call in (None, key[0])]
        if len(chosen) > most:
            chosen = heapq.nsmallest(
                most, chosen, key=lambda each: (not each[1].is_alerting, _URGENCY[each[1].verdict])
            )
        wanted: dict[WorkerHandle, set[Key]] = {}
        for handle, status in chosen:
            if status.state is not _STALE:
                wanted.setdefault(handle, set()).add(status[:2])
        answers = await asyncio.gather(*(self._views(handle, keys, detail) for handle, keys in wanted.items()))
        answered = dict(zip(wanted, answers, strict=True))
        calls: dict[str, list[ParticipantView]] = {}
        for handle, status in chosen:
            views = None if status.state is _STALE else answered[handle]
            if view := _stale_view(status) if views is None else views.get(status[:2]):
                calls.setdefault(status.call, []).append(view)
        return [CallView(name, participants) for name, participants in calls.items()]

    async def _views(self, handle: WorkerHandle, keys: set[Key], detail: Detail) -> dict[Key, ParticipantView] | None:
        with suppress(UnreachableError, TimeoutError):
            return await asyncio.wait_for(handle.worker.call(Worker.views, keys, detail), _ANSWER_S)
        return None

    async def holder(self, key: Key) -> WorkerHandle:
        await self._freshen()
        if key not in self.everyone:
            await self.refresh()
        if key not in self.everyone:
            raise NotFoundError(NOT_IN_A_CALL)
        return self.everyone[key][0]

    async def ask_about(self, key: Key) -> ParticipantView:
        """From its worker itself, so that the answer is never a remembered one."""
        handle = await self.holder(key)
        status = self.everyone[key][1]
        if status.state is not _STALE:
            with suppress(UnreachableError, TimeoutError):
                return await asyncio.wait_for(handle.worker.call(Worker.ask_about, key), _ANSWER_S)
        return _stale_view(status)

    async def statuses_in(self, call: str) -> list[ParticipantStatus]:
        """From all workers themselves, at this moment. Those of a worker that has fallen silent are stale."""
        asked = [handle for handle in self.handles.values() if not (handle.is_remote and handle.is_silent)]
        answers = await asyncio.gather(*(handle.worker.call(Worker.statuses_in, call) for handle in asked))
        silent = (each for handle in self.handles.values() if handle not in asked for each in handle.report.statuses)
        stale = {*map(_stale, silent), *(each for _, each in self.everyone.values() if each.state is _STALE)}
        found = [each for statuses in (*answers, stale) for each in statuses if each.call == call]
        admitted = {each.participant for each in found if each.state is not _REFUSED}  # perhaps by another worker
        return [each for each in found if each.state is not _REFUSED or each.participant not in admitted]

    def _choices(self, belongs: Callable[[Key], bool]) -> list[WorkerHandle]:
        """First a worker that knows the stream, since it has its incidents. Then the least loaded."""
        usable = [handle for handle in self.handles.values() if handle.is_usable]
        known = {handle for key, (handle, each) in self.everyone.items() if belongs(key) and each.state is not _STALE}
        return sorted(usable, key=lambda each: (each not in known, not each.report.has_room, *each.expected_load))

    async def assign(
        self, belongs: Callable[[Key], bool], start: Callable[[WorkerHandle], Awaitable[T]], spec: StreamSpec
    ) -> T:
        """Has `start` begin a stream on the first worker that takes it. If none does, `spec` is listed as refused."""
        problem = await asyncio.to_thread(self._database.probe)
        await self._freshen()
        refusal, choices = FullError(problem or "No worker can take a stream now."), self._choices(belongs)
        for handle in [] if problem else choices:
            handle.starting += 1
            try:
                started = await start(handle)
                handle.placed += 1
                return started
            except FullError as error:
                refusal = error
            finally:
                handle.starting -= 1
        if lister := next((each for each in (*choices, *self.handles.values()) if not each.is_silent), None):
            with suppress(UnreachableError):
                await lister.worker.call(Worker.turn_away, spec, str(refusal))
        raise refusal

    async def assign_pull(self, key: Key) -> str:
        """Names the worker for a stream that it fetches itself, which it begins once the store says so."""

        async def start(handle: WorkerHandle) -> str:
            await handle.worker.call(Worker.reserve_pull, key)
            return handle.name

        return await self.assign(lambda other: (other[0], stream_name(other[1])) == key, start, StreamSpec(*key))

    async def reassign_pulls(self, pulls: Pulls) -> None:
        """Those of lost and draining workers. Other nodes do the same, and the store lets one of them move each."""
        kept = [name for name, handle in self.handles.items() if handle.keeps_pulls]
        for pull in await asyncio.to_thread(pulls.outside, kept):
            with suppress(InputError):
                await asyncio.to_thread(pulls.move, pull, await self.assign_pull(pull.spec.key))
