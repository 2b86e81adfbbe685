"""The WHIP endpoint (RFC 9725)."""

from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response

from monitor.api.common import Caller, ThePeople, TheWorkers
from monitor.core.errors import NotFoundError
from monitor.core.names import clean_name
from monitor.core.streams import Key, StreamSpec, stream_name
from monitor.pipeline.whip import NO_SESSION, ReplacedError
from monitor.pipeline.worker import Worker, WorkerClient
from monitor.pipeline.worker_registry import WorkerHandle, WorkerRegistry
from monitor.sources.ice import server_links
from monitor.sources.offers import MalformedError
from monitor.store.tokens import Holder

router = APIRouter(prefix="/whip/{call}/{participant}")
_SDP, _FRAGMENT = "application/sdp", "application/trickle-ice-sdpfrag"


def _body_of(kind: str) -> dict[str, object]:
    return {"requestBody": {"required": True, "content": {kind: {"schema": {"type": "string"}}}}}


async def _read(request: Request, kind: str) -> str:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != kind:
        raise HTTPException(415, f"Send it as {kind}.")
    return (await request.body()).decode(errors="replace")


def _allowed(caller: Holder, asked: StreamSpec) -> StreamSpec:
    if not (allowed := caller.seat):
        return asked
    if asked.key != allowed.key or asked.claims not in (None, allowed.claims) or asked.gallery > allowed.gallery:
        raise HTTPException(403, "This link is for another call, participant or claim.")
    return allowed


def _with_servers(request: Request, response: Response) -> Response:
    for server in server_links(request.state.settings):
        response.headers.append("Link", server)
    return response


def _session(workers: WorkerRegistry, call: str, participant: str, session: str) -> tuple[WorkerClient, Key, str]:
    """A session's address names its worker, so that any node can pass a request on."""
    worker, _, session_id = session.rpartition(".")
    if worker not in workers.handles:
        raise NotFoundError(NO_SESSION)
    return workers.handles[worker].worker, (clean_name(call), clean_name(participant)), session_id


@router.options("", response_class=Response)
async def describe(request: Request, call: str, participant: str) -> Response:
    """With a token, it names the STUN and TURN servers, for a sender that wants them before it makes its offer."""
    return _with_servers(request, Response(None, 200, {"Accept-Post": _SDP}))


@router.get("", status_code=204)
async def probe(call: str, participant: str) -> None:
    """There is nothing to read here."""


@router.post("", status_code=201, response_class=Response, openapi_extra=_body_of(_SDP))
async def publish(
    request: Request,
    people: ThePeople,
    workers: TheWorkers,
    caller: Caller,
    call: str,
    participant: str,
    claims: str = "",
    gallery: bool = False,
) -> Response:
    """Takes an SDP offer and returns the answer. `claims` is the enrolled person whom the participant says they are."""
    offer, asked = (
        await _read(request, _SDP),
        _allowed(caller, StreamSpec.checked(call, participant, claims or None, gallery)),
    )
    spec = StreamSpec(*asked.key, await people.enrolled_name(asked.claims), asked.gallery)

    async def start(handle: WorkerHandle) -> tuple[str, str]:
        session_id, answer = await handle.worker.call(Worker.publish, spec, offer, caller.id)
        return f"{handle.name}.{session_id}", answer

    session, answer = await workers.assign(lambda key: spec.key in (key, (key[0], stream_name(key[1]))), start)
    request.state.audit_detail = "a gallery" if spec.gallery else f"claims {spec.claims or 'nobody'}"
    location = f"/whip/{quote(call, safe='')}/{quote(participant, safe='')}/{session}"
    headers = {"Location": location, "ETag": f'"{session}"', "Accept-Patch": _FRAGMENT}
    return _with_servers(request, Response(answer, 201, headers, _SDP))


@router.get("/{session}", status_code=204)
async def probe_session(workers: TheWorkers, call: str, participant: str, session: str) -> None:
    worker, key, session_id = _session(workers, call, participant, session)
    try:
        await worker.call(Worker.check_session, key, session_id)
    except ReplacedError as error:
        raise HTTPException(409, str(error)) from error


@router.patch("/{session}", status_code=204, openapi_extra=_body_of(_FRAGMENT))
async def trickle(request: Request, workers: TheWorkers, call: str, participant: str, session: str) -> None:
    """Takes further ICE candidates. An ICE restart gets 422: publish again instead."""
    worker, key, session_id = _session(workers, call, participant, session)
    fragment, tags = await _read(request, _FRAGMENT), request.headers.get("if-match")
    if tags is None:
        raise HTTPException(428, "Send the session's ETag in If-Match.")
    if not {each.strip() for each in tags.split(",")} & {"*", '"*"', f'"{session}"'}:
        raise HTTPException(412, "This is not the session's ETag.")
    try:
        await worker.call(Worker.trickle, key, session_id, fragment)
    except MalformedError as error:
        raise HTTPException(400, str(error)) from error


@router.delete("/{session}", response_class=Response)
async def hang_up(workers: TheWorkers, call: str, participant: str, session: str) -> None:
    worker, key, session_id = _session(workers, call, participant, session)
    await worker.call(Worker.hang_up, key, session_id)
