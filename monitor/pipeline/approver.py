"""Sees each approval through, on the API node that was asked. If that node dies, the approval expires."""

import asyncio
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta

from monitor.alerts.approvals import OPEN_ALERT, Approval, Approvals, ApprovalSearch, ApprovalStatus, Result
from monitor.core.errors import InputError
from monitor.core.streams import ConnectionState, Key
from monitor.core.tasks import Job, StreamTasks
from monitor.pipeline.views import ParticipantStatus
from monitor.pipeline.worker import Worker, WorkerClient
from monitor.pipeline.worker_registry import WorkerRegistry
from monitor.store.tables import now
from monitor.store.tokens import Holder

_ASK_EVERY_S, _CHECK_CALL_EVERY_S, _EXPIRE_EVERY_S = 0.3, 2.0, 1.0
_NO_CHALLENGE = "They have not passed a challenge in the last few minutes. Ask for an approval."


def objections_in_call(statuses: Sequence[ParticipantStatus], participant: str, person: str) -> Iterator[str]:
    """`statuses` are everyone's in the call, once for each worker that holds them."""
    if any(each.verdict.alerts for each in statuses):
        yield OPEN_ALERT
    if sum(each.claims == person or each.participant == participant for each in statuses) > 1:
        yield f"The call has a second claim to {person}."
    if any(each.state is ConnectionState.STALE for each in statuses):
        yield "A worker that checks part of this call does not answer."


class Approver:
    def __init__(self, approvals: Approvals, workers: WorkerRegistry, challenge_lasts_s: float) -> None:
        self._approvals, self._workers, self._lasts = approvals, workers, timedelta(seconds=challenge_lasts_s)
        self._tasks = StreamTasks()
        self.jobs: list[Job] = [(self._tasks.run, None), (self._expire, _EXPIRE_EVERY_S)]

    async def _expire(self) -> None:
        await asyncio.to_thread(self._approvals.expire)

    async def request(self, key: Key, person: str, purpose: str, caller: Holder) -> Approval:
        approval = await asyncio.to_thread(self._approvals.open, key, person, purpose, caller)
        if approval.status is not ApprovalStatus.PENDING:
            return approval
        try:
            worker = (await self._workers.holder(key)).worker
            if not (objections := await self._objections(key, person)):
                await worker.call(Worker.start_challenge, key, person, approval.id)
                self._tasks.start(self._follow(worker, key, approval))
                return approval
        except InputError as error:
            objections = [str(error)]
        return await asyncio.to_thread(self._approvals.finish, approval.id, Result(objections, was_prompted=False))

    async def _objections(self, key: Key, person: str) -> list[str]:
        is_open = await asyncio.to_thread(self._approvals.has_open_alert, key[0])
        return [OPEN_ALERT] * is_open + [*objections_in_call(await self._workers.statuses_in(key[0]), key[1], person)]

    async def _follow(self, worker: WorkerClient, key: Key, approval: Approval) -> None:
        checked_s = -math.inf
        try:
            while approval.status is ApprovalStatus.PENDING:
                await asyncio.sleep(_ASK_EVERY_S)
                is_due = time.monotonic() - checked_s >= _CHECK_CALL_EVERY_S
                if result := await self._result(worker, key, approval, checks_call=is_due):
                    approval = await asyncio.to_thread(self._approvals.finish, approval.id, result)
                elif is_due:  # an analyst, a second request or its time may have ended it
                    approval, checked_s = await asyncio.to_thread(self._approvals.get, approval.id), time.monotonic()
        finally:
            if approval.status is not ApprovalStatus.APPROVED:
                with suppress(InputError):
                    await worker.call(Worker.end_challenge, key, approval.id)

    async def _result(self, worker: WorkerClient, key: Key, approval: Approval, *, checks_call: bool) -> Result | None:
        """None while the challenge goes on."""
        checked_at = now()
        try:
            status = await worker.call(Worker.challenge_status, key, approval.id, with_pictures=True)
            objections = [status.failure] if status.failure else []
            if checks_call or status.holds:
                objections += await self._objections(key, approval.person)
        except InputError as error:
            return Result([str(error)])
        if not objections and not status.holds:
            return None
        return Result(objections, status.was_prompted, status.skipped, status.pictures, checked_at)

    async def why_unproven(self, key: Key, person: str) -> str | None:
        """None only if their last approval was given a moment ago, and all that it rested on is still true."""
        search = ApprovalSearch(limit=1, call=key[0], participant=key[1])
        latest = (await asyncio.to_thread(self._approvals.page, search)).items
        given = next((each for each in latest if (each.status, each.person) == (ApprovalStatus.APPROVED, person)), None)
        if not given or not given.finished_at or now() - given.finished_at > self._lasts:
            return _NO_CHALLENGE
        try:
            if objections := await self._objections(key, person):
                return objections[0]
            status = await (await self._workers.holder(key)).worker.call(Worker.challenge_status, key, given.id)
        except InputError as error:
            return str(error)
        if status.failure:
            return f"Their challenge no longer counts. {status.failure}"
        return None if status.holds else "They have not been verified for long enough."
