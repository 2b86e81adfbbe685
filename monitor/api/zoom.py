"""Zoom's signed webhook, which says when a meeting's stream starts and stops."""

import asyncio
import hmac
import logging
import time
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field, ValidationError

from monitor.api.common import TheStore, TheWorkers
from monitor.core.errors import InputError, NotFoundError
from monitor.core.settings import Zoom
from monitor.core.streams import StreamSpec, usable_name
from monitor.pipeline.worker_registry import WorkerRegistry
from monitor.sources.rtms import Stopped, websocket_url
from monitor.store.store import Store

log = logging.getLogger(__name__)
router = APIRouter(prefix="/hooks")
_MOST_AGE_S = 300
_Id = Annotated[str, Field(pattern=r"^[!-~]{1,150}$")]


class _Payload(BaseModel):
    plain_token: str = Field("", alias="plainToken")
    meeting_uuid: _Id | None = None
    meeting_id: int | str | None = None
    rtms_stream_id: _Id | None = None
    server_urls: str = ""
    stop_reason: int = 0


class _Webhook(BaseModel):
    event: str
    payload: _Payload


def _signature(app: Zoom, content: bytes) -> str:
    return hmac.new(app.webhook_secret.get_secret_value().encode(), content, "sha256").hexdigest()


async def _verified(request: Request, app: Zoom) -> _Webhook:
    """Also for the validation challenge, whose answer would otherwise sign anything for anyone."""
    body, stamp = await request.body(), request.headers.get("x-zm-request-timestamp", "")
    expected = "v0=" + _signature(app, f"v0:{stamp}:".encode() + body)
    if not hmac.compare_digest(request.headers.get("x-zm-signature", "").encode(), expected.encode()):
        raise HTTPException(401, "The signature is wrong.")
    if not stamp.isdecimal() or abs(time.time() - int(stamp)) > _MOST_AGE_S:
        raise HTTPException(401, "The request is too old.")
    try:
        return _Webhook.model_validate_json(body)
    except ValidationError as error:
        raise InputError("The body is not one of Zoom's events.") from error


@router.post("/zoom")
async def zoom_webhook(request: Request, store: TheStore, workers: TheWorkers) -> dict[str, str]:
    if not (app := request.state.settings.zoom):
        raise NotFoundError("Zoom is not set up. See docs/zoom.md.")
    webhook = await _verified(request, app)
    payload = webhook.payload
    if webhook.event == "endpoint.url_validation":
        return {"plainToken": payload.plain_token, "encryptedToken": _signature(app, payload.plain_token.encode())}
    if webhook.event.startswith("meeting.rtms_") and payload.rtms_stream_id:
        await _follow(store, workers, webhook.event.removeprefix("meeting.rtms_"), payload.rtms_stream_id, payload)
    return {}


async def _follow(store: Store, workers: WorkerRegistry, event: str, stream_id: str, payload: _Payload) -> None:
    pulls = store.pulls
    known = await asyncio.to_thread(pulls.of_stream, stream_id)
    if event == "started":
        if not payload.meeting_uuid:
            raise InputError("The event needs a meeting_uuid.")
        url = websocket_url(payload.server_urls)
        call = usable_name(f"Zoom {payload.meeting_id or payload.meeting_uuid}") or "Zoom"
        spec = known.spec if known else StreamSpec(call, stream_id)
        worker = known.worker if known else await workers.assign_pull(spec.key)
        await asyncio.to_thread(pulls.put, spec, url, worker, meeting=payload.meeting_uuid)
        await asyncio.to_thread(store.audit.record, "Zoom", "meeting.rtms_started", spec.call)
    elif known and event == "interrupted":
        await asyncio.to_thread(pulls.restart, known, None)
    elif known and event == "stopped":
        stopped = Stopped(payload.stop_reason)
        if stopped.problem:
            log.warning("Pull %d: %s", known.id, stopped.problem)
        await asyncio.to_thread(pulls.restart if stopped.needs_restart else pulls.end, known, stopped.problem)
