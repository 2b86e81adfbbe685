"""Calls in progress, and the event websocket."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Request, WebSocket, WebSocketDisconnect
from sqlalchemy.exc import OperationalError

from monitor.alerts.triage import note_corrected_claim
from monitor.api.broadcast import Subscription
from monitor.api.common import (
    Caller,
    Limit,
    Listing,
    PathKey,
    TheApprover,
    TheBroadcast,
    ThePeople,
    TheStore,
    TheWorkers,
    TheWriter,
)
from monitor.api.middleware import token_of
from monitor.core.errors import InputError, NotFoundError
from monitor.core.names import NOBODY, clean_name
from monitor.core.streams import Key
from monitor.core.verdicts import Verdict
from monitor.pipeline.approver import Approver
from monitor.pipeline.views import CallView, Detail, ParticipantView
from monitor.pipeline.worker import Worker
from monitor.pipeline.worker_registry import MOST_SHOWN, WorkerRegistry
from monitor.store.tables import now

router = APIRouter(prefix="/api")
Claims = Annotated[str | None, Body(embed=True)]


@dataclass(frozen=True)
class Verification:
    verified: bool
    verdict: Verdict
    reason: str
    claims: str | None
    checked_at: datetime


@router.get("/calls")
async def list_calls(workers: TheWorkers, call: str | None = None, limit: Limit = MOST_SHOWN) -> Listing[CallView]:
    """Past `limit` participants, those with the most severe verdicts."""
    return Listing(await workers.calls(Detail.TIMELINES, clean_name(call) if call else None, limit))


@router.put("/calls/{call}/{participant}/claim")
async def set_claim(
    request: Request,
    caller: Caller,
    people: ThePeople,
    workers: TheWorkers,
    store: TheStore,
    writer: TheWriter,
    key: PathKey,
    claims: Claims = None,
) -> ParticipantView:
    """Null claims nobody. A swap or a loop keeps its verdict, and any stored alert stays open."""

    def store_claim() -> None:
        with store.database.write():
            store.claims.put(draft, name)
            store.pulls.set_claim(key, name or NOBODY)
            for each in alerted_as if name != before.claims else ():
                note_corrected_claim(store.database, (key[0], each), name, caller.name)

    name = None if claims == NOBODY else await people.enrolled_name(claims, key)
    worker = (await workers.holder(key)).worker
    draft, before, alerted_as = await worker.call(Worker.draft_claim, key)
    await asyncio.to_thread(store_claim)
    writer.changed.set()
    request.state.audit_detail = f"from {before.claims or 'nobody'} to {name or 'nobody'}"
    # It is stored, so nothing may answer with an error now. Any worker that has the participant will follow.
    with suppress(InputError, OperationalError):
        return await worker.call(Worker.follow_claim, key)
    return ParticipantView(key[1], name, before.link, Verdict.UNDECIDED, "The claim has just changed.")


@router.get("/verification")
async def verify(
    request: Request,
    people: ThePeople,
    workers: TheWorkers,
    approver: TheApprover,
    call: str,
    participant: str,
    person: str,
) -> Verification:
    """Whether they have just passed a challenge as `person`, and are still verified. Each answer is audited."""
    key = clean_name(call), clean_name(participant)
    wanted = (await people.claim(person, key)).name
    answer = await _judge(request, workers, approver, key, wanted)
    await request.state.audit_now()
    # The entry may have waited for the store. If the verdict has lapsed meanwhile, the new answer gets one too.
    return await _judge(request, workers, approver, key, wanted) if answer.verdict is Verdict.VERIFIED else answer


async def _judge(request: Request, workers: WorkerRegistry, approver: Approver, key: Key, wanted: str) -> Verification:
    unproven = await approver.why_unproven(key, wanted)
    try:
        view = await workers.ask_about(key)
    except NotFoundError as error:
        answer = Verification(False, Verdict.UNDECIDED, str(error), None, now())
    else:
        is_other = view.claims != wanted and not view.verdict.alerts
        other = Verdict.UNDECIDED, f"They do not claim to be {wanted}."
        verdict, reason = other if is_other else (view.verdict, view.reason)
        reason = (unproven or reason) if verdict is Verdict.VERIFIED else reason
        answer = Verification(verdict is Verdict.VERIFIED and not unproven, verdict, reason, view.claims, now())
    request.state.audit_detail = f"answered {str(answer.verified).lower()}, verdict {answer.verdict}: {answer.reason}"
    return answer


@router.websocket("/events")
async def events(broadcast: TheBroadcast, socket: WebSocket, call: str | None = None) -> None:
    with broadcast.subscribe(call) as subscription:
        first = await broadcast.calls_event(Detail.TIMELINES, call)
        await socket.accept("unmask" if "unmask" in socket.scope["subprotocols"] else None)
        async with asyncio.TaskGroup() as tasks:
            sending = tasks.create_task(_send(socket, first, subscription))
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
            sending.cancel()


async def _send(socket: WebSocket, first: str, subscription: Subscription) -> None:
    token = token_of(socket.scope)
    with suppress(WebSocketDisconnect):
        await socket.send_text(first)
        async for message in subscription:
            if not socket.state.tokens.holder(token):
                await socket.close(1008, "The token is no longer valid.")
                return
            await socket.send_text(message)
        await socket.close(1013, "Too far behind; reconnect and reload the alerts.")
