"""Every worker and its participants, as one API node last heard of them."""

import asyncio
import heapq
import logging
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

from monitor.core.errors import FullError, NotFoundError, UnreachableError
from monitor.core.streams import Key
from monitor.core.verdicts import Verdict
from monitor.pipeline.session import Detail
from monitor.pipeline.session_registry import NOT_IN_A_CALL
from monitor.pipeline.views import WHY_NO_VIDEO, CallView, Link, ParticipantStatus, ParticipantView, Report
from monitor.pipeline.worker import Worker

log = logging.getLogger(__name__)
T = TypeVar("T")
MOST_SHOWN = 200
SILENT_AFTER_S = 2.0
_ANSWER_S, _FIRST_HEARD_S = 1.0, 3.0
_ASK_EVERY_S, _ASK_AT_LEAST_EVERY_S, _MOST_ASKS_A_SECOND = 0.4, 1.0, 600
_ASKED_AT_ONCE = 16  # a request waits behind no more than these
_LISTED_FOR_S = 60.0
_URGENCY = {verdict: -verdict.severity for verdict in Verdict}
_GONE = (Link.LOST, Link.STALE)


@dataclass(eq=False)
class WorkerHandle:
    """One worker."""

    name: str
    worker: Worker
    report: Report = field(default_factory=lambda: Report([], 0, 0, False, False, False))
    heard_s: float = -math.inf
    placed: int = 0
    """Streams that it was given since its report."""
    orphans: dict[Key, tuple[float, ParticipantStatus]] = field(default_factory=dict)
    """Those whom it had when it fell silent, and when that was."""
    is_asked: bool = False
    is_remote: bool = False
    known_since_s: float = field(default_factory=time.monotonic)

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self.heard_s > SILENT_AFTER_S

    @property
    def is_usable(self) -> bool:
        return not (self.is_silent or self.report.draining or self.report.cut_off)

    @property
    def keeps_pulls(self) -> bool:
        """Also one that this node has had no time to hear yet."""
        return self.is_usable or (not self.report.started_at and time.monotonic() - self.known_since_s < _FIRST_HEARD_S)

    @property
    def burden(self) -> tuple[int, int]:
        """Its load in fifths, since the measure wavers, and then its streams."""
        load, streams = self.report.load, self.report.streams
        return int(5 * (load + self.placed * (load / streams if streams else 0.05))), streams + self.placed

    @property
    def takes_streams(self) -> bool:
        return self.report.has_room and not self.is_silent


@dataclass(frozen=True)
class Totals:
    calls: int
    participants: int
    verdicts: dict[Verdict, int]


def _stale(standing: ParticipantStatus) -> ParticipantStatus:
    return standing._replace(
        link=Link.STALE, verdict=standing.verdict if standing.verdict.alerts else Verdict.UNDECIDED
    )


def _stale_view(standing: ParticipantStatus) -> ParticipantView:
    return ParticipantView(
        standing.participant, standing.claims, Link.STALE, _stale(standing).verdict, WHY_NO_VIDEO[Link.STALE]
    )


def _precedence(standing: ParticipantStatus) -> tuple[bool, int]:
    """Between two workers that hold one participant: the one that has their video, and then the graver."""
    return standing.link not in _GONE, standing.verdict.severity


class WorkerRegistry:
    def __init__(self) -> None:
        self.posts: dict[str, WorkerHandle] = {}
        self._everyone: dict[Key, tuple[WorkerHandle, ParticipantStatus]] | None = None
        self._used_s: dict[int, float] = {}

    def is_in_use(self, token_id: int) -> bool:
        """Whether a stream that was published with the token is there, or has just broken."""
        return time.monotonic() - self._used_s.get(token_id, -math.inf) < _LISTED_FOR_S

    async def refresh(self) -> None:
        """Of many workers only those that were just given a stream, or each request would cost a whole round."""
        posts = [post for post in self.posts.values() if post.placed or len(self.posts) <= _ASKED_AT_ONCE]
        await asyncio.gather(*(self._ask(post) for post in posts if not post.is_asked))
        self._everyone = None

    async def run(self) -> None:
        """Each worker is asked on its own, so that one that hangs holds up no other."""
        async with asyncio.TaskGroup() as tasks:
            while True:
                posts = list(self.posts.values())
                every_s = min(max(len(posts) / _MOST_ASKS_A_SECOND, _ASK_EVERY_S), _ASK_AT_LEAST_EVERY_S)
                turns, start_s = max(math.ceil(len(posts) / _ASKED_AT_ONCE), 1), time.monotonic()
                for turn in range(turns):
                    for post in posts[turn::turns]:
                        if not post.is_asked:
                            tasks.create_task(self._ask(post))
                    await asyncio.sleep(start_s + every_s * (turn + 1) / turns - time.monotonic())
                self._everyone = None
                self._used_s = {each: at_s for each, at_s in self._used_s.items() if self.is_in_use(each)}

    async def _ask(self, post: WorkerHandle) -> None:
        post.is_asked, asked_s = True, time.monotonic()
        try:
            async with asyncio.timeout(_ANSWER_S):
                report = await post.worker.report()
        except (UnreachableError, TimeoutError) as error:
            post.heard_s = -math.inf if isinstance(error, UnreachableError) else post.heard_s
            if post.is_silent and post.report.standings:
                post.orphans |= {each[:2]: (asked_s, _stale(each)) for each in post.report.standings}
                post.report = replace(post.report, standings=[], streams=0, load=0, overloaded=False, eased=False)
        except Exception:
            log.exception("The report of %s failed.", post.name)
        else:
            if report.started_at != post.report.started_at:
                post.orphans |= {each[:2]: (asked_s, _stale(each)) for each in post.report.standings}
            elif post.orphans and post.is_silent:
                post.orphans.clear()  # it was only cut off, and knows best who is still there
            post.report, post.heard_s, post.placed = report, asked_s, 0
            self._used_s |= dict.fromkeys(report.token_ids, asked_s)
        finally:
            post.is_asked = False

    async def _freshen(self) -> None:
        """The worker in this process is asked each time. Those of a cluster are asked by `run`."""
        if not any(post.is_remote for post in self.posts.values()):
            await self.refresh()

    @property
    def everyone(self) -> dict[Key, tuple[WorkerHandle, ParticipantStatus]]:
        if self._everyone is None:
            everyone: dict[Key, tuple[WorkerHandle, ParticipantStatus]] = {}
            self._everyone = everyone
            for post in self.posts.values():
                for standing in map(_stale, post.report.standings) if post.is_silent else post.report.standings:
                    other = everyone.get(key := standing[:2])
                    if other is None or _precedence(standing) > _precedence(other[1]):
                        everyone[key] = post, standing
            for post in self.posts.values():
                since_s = time.monotonic() - _LISTED_FOR_S
                post.orphans = {
                    key: each for key, each in post.orphans.items() if each[0] > since_s and key not in everyone
                }
                everyone |= {key: (post, standing) for key, (_, standing) in post.orphans.items()}
        return self._everyone

    @property
    def is_overloaded(self) -> bool:
        return any(post.report.overloaded for post in self.posts.values())

    @property
    def is_eased(self) -> bool:
        return any(post.report.eased for post in self.posts.values())

    def totals(self) -> Totals:
        counts = Counter(standing.verdict for _, standing in self.everyone.values())
        calls = {call for call, _ in self.everyone}
        return Totals(len(calls), len(self.everyone), {verdict: counts[verdict] for verdict in Verdict})

    async def calls(self, detail: Detail, call: str | None = None, most: int = MOST_SHOWN) -> list[CallView]:
        """Past `most` participants, those with the gravest verdicts."""
        await self._freshen()
        chosen = [each for key, each in self.everyone.items() if call in (None, key[0])]
        if len(chosen) > most:
            chosen = heapq.nsmallest(most, chosen, key=lambda each: _URGENCY[each[1].verdict])
        wanted: dict[WorkerHandle, set[Key]] = {}
        for post, standing in chosen:
            if standing.link is not Link.STALE:
                wanted.setdefault(post, set()).add(standing[:2])
        answers = await asyncio.gather(*(self._views(post, keys, detail) for post, keys in wanted.items()))
        answered = dict(zip(wanted, answers, strict=True))
        calls: dict[str, list[ParticipantView]] = {}
        for post, standing in chosen:
            views = None if standing.link is Link.STALE else answered[post]
            if view := _stale_view(standing) if views is None else views.get(standing[:2]):
                calls.setdefault(standing.call, []).append(view)
        return [CallView(name, participants) for name, participants in calls.items()]

    async def _views(self, post: WorkerHandle, keys: set[Key], detail: Detail) -> dict[Key, ParticipantView] | None:
        with suppress(UnreachableError, TimeoutError):
            async with asyncio.timeout(_ANSWER_S):
                return await post.worker.views(keys, detail)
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
        post = await self.holder(key)
        standing = self.everyone[key][1]
        if standing.link is not Link.STALE:
            with suppress(UnreachableError, TimeoutError):
                async with asyncio.timeout(_ANSWER_S):
                    return await post.worker.ask_about(key)
        return _stale_view(standing)

    def _choices(self, belongs: Callable[[Key], bool]) -> Iterator[WorkerHandle]:
        """First a worker that knows the stream, since it has its incidents. Then the least loaded."""
        usable = [post for post in self.posts.values() if post.is_usable]
        known = {post for key, (post, each) in self.everyone.items() if belongs(key) and each.link is not Link.STALE}
        return iter(sorted(usable, key=lambda post: (post not in known, not post.report.has_room, *post.burden)))

    async def place(self, belongs: Callable[[Key], bool], start: Callable[[WorkerHandle], Awaitable[T]]) -> T:
        """Has `start` begin a stream on the first worker that takes it."""
        await self._freshen()
        refusal = FullError("No worker can take a stream now.")
        for post in self._choices(belongs):
            post.placed += 1
            try:
                return await start(post)
            except FullError as error:
                refusal = error
        raise refusal
