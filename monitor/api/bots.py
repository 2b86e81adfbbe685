"""Where meeting bots send their video. They can set no header, so their token is in the address."""

import asyncio
import hmac
import secrets
from contextlib import suppress

from fastapi import APIRouter, HTTPException, Request, WebSocket, WebSocketDisconnect

from monitor.api.common import TheStore, TheWorkers
from monitor.api.middleware import token_of
from monitor.api.paths import PathName
from monitor.core.errors import FullError, InputError
from monitor.core.names import NOBODY
from monitor.core.streams import StreamSpec
from monitor.pipeline.bots import KEEP_ALIVE_S, BotSocket, Platform
from monitor.pipeline.worker import Worker, WorkerClient
from monitor.pipeline.worker_registry import WorkerHandle
from monitor.sources.attendee import Webhook, signature_of

router = APIRouter(prefix="/bots")
_NORMAL, _NOT_ALLOWED, _TRY_AGAIN = 1000, 1008, 1013


@router.post("/attendee/{call}", status_code=204)
async def name_attendee(request: Request, store: TheStore, call: PathName, webhook: Webhook) -> None:
    """Attendee's `participant_events.join_leave` webhook, which alone has the participants' names."""
    if secret := request.state.settings.attendee_webhook_secret:
        expected = signature_of(await request.json(), secret.get_secret_value())
        if not hmac.compare_digest(request.headers.get("x-webhook-signature", "").encode(), expected.encode()):
            raise HTTPException(401, "The signature is wrong.")
    if row := webhook.row(StreamSpec.checked(call, "bot", None, False).call):
        await asyncio.to_thread(store.attendees.note, row)


@router.websocket("/{platform}/{call}")
@router.websocket("/{platform}/{call}/")  # Recall.ai wants a slash before the query
async def listen(workers: TheWorkers, socket: WebSocket, platform: Platform, call: PathName) -> None:
    async def start(handle: WorkerHandle) -> WorkerClient:
        await handle.worker.call(Worker.relay_bot, bot, None)
        return handle.worker

    try:
        bot = BotSocket(secrets.token_hex(8), platform, StreamSpec.checked(call, "bot", None, False).call)
        worker = await workers.assign(
            lambda key: key[0] == bot.call, start, StreamSpec(bot.call, "The meeting's bot", NOBODY)
        )
    except InputError as error:
        await socket.close(_TRY_AGAIN if isinstance(error, FullError) else _NOT_ALLOWED)
        return
    has_left = False
    try:
        await socket.accept()
        has_left = await _relay(socket, worker, bot)
    except FullError:  # its worker is gone; the bot connects again, and is given another
        with suppress(WebSocketDisconnect):
            await socket.close(_TRY_AGAIN)
    finally:
        with suppress(FullError):
            await worker.call(Worker.close_bot, bot, has_left)


async def _relay(socket: WebSocket, worker: WorkerClient, bot: BotSocket) -> bool:
    """Returns whether the bot ended the socket on purpose."""
    token = token_of(socket.scope)
    while socket.state.tokens.holder(token):
        try:
            async with asyncio.timeout(KEEP_ALIVE_S):
                message = await socket.receive()
        except TimeoutError:
            message = {"type": "nothing"}
        if message["type"] == "websocket.disconnect":
            return bool(message["code"] == _NORMAL)
        await worker.call(Worker.relay_bot, bot, message.get("text") or message.get("bytes"))
    await socket.close(_NOT_ALLOWED, "The token is no longer valid.")
    return True
