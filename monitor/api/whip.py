"""The WHIP endpoint (RFC 9725)."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from monitor.api.common import Caller, Listing, PathKey, ThePeople, TheWorkers
from monitor.api.paths import PathName
from monitor.core.errors import NotFoundError
from monitor.core.streams import StreamSpec, stream_name
from monitor.pipeline.views import PromptView
from monitor.pipeline.whip import NO_SESSION, ReplacedError
from monitor.pipeline.worker import Worker, WorkerClient
from monitor.sources.ice import server_links
from monitor.sources.offers import MalformedError
from monitor.store.tokens import Holder

router = APIRouter(prefix="/whip/{call}/{participant}")
_SDP, _FRAGMENT = "application/sdp", "application/trickle-ice-sdpfrag"


@dataclass(frozen=True)
class ShownPrompt(PromptView):
    participant: str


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


async def _asked(call: PathName, participant: PathName, claims: str = "", gallery: bool = False) -> StreamSpec:
    return StreamSpec.checked(call, participant, claims or None, gallery)


async def _worker(workers: TheWorkers, session: str) -> WorkerClient:
    """A session's address names its worker, so that any node can pass a request on."""
    if not (handle := workers.handles.get(session.rpartition(".")[0])):
        raise NotFoundError(NO_SESSION)
    return handle.worker


AskedSpec = Annotated[StreamSpec, Depends(_asked)]
ItsWorker = Annotated[WorkerClient, Depends(_worker)]


@router.options("", response_class=Response)
async def describe(request: Request, call: str, participant: str) -> Response:
    """With a token, it names the STUN and TURN servers, for a sender that wants them before it makes its offer."""
    return _with_servers(request, Response(None, 200, {"Accept-Post": _SDP}))


@router.get("", status_code=204)
async def probe(call: str, participant: str) -> None:
    """There is nothing to read here."""


@router.post("", status_code=201, response_class=Response, openapi_extra=_body_of(_SDP))
async def publish(
    request: Request, people: ThePeople, workers: TheWorkers, caller: Caller, asked: AskedSpec
) -> Response:
    """Takes an SDP offer and returns the answer. `claims` is the enrolled person whom the participant says they are."""
    offer, asked = await _read(request, _SDP), _allowed(caller, asked)
    spec = StreamSpec(*asked.key, await people.enrolled_name(asked.claims, asked.key), asked.gallery)

    session, answer = await workers.assign(
        lambda key: spec.key in (key, (key[0], stream_name(key[1]))),
        lambda handle: handle.worker.call(Worker.publish, spec, offer, caller.id),
        spec,
    )
    request.state.audit_detail = "a gallery" if spec.gallery else f"claims {spec.claims or 'nobody'}"
    location = f"/whip/{quote(spec.call, safe='')}/{quote(spec.participant, safe='')}/{session}"
    headers = {"Location": location, "ETag": f'"{session}"', "Accept-Patch": _FRAGMENT}
    return _with_servers(request, Response(answer, 201, headers, _SDP))


@router.get("/{session}", status_code=204)
async def probe_session(worker: ItsWorker, key: PathKey, session: str) -> None:
    try:
        await worker.call(Worker.check_session, key, session)
    except ReplacedError as error:
        raise HTTPException(409, str(error)) from error


@router.patch("/{session}", status_code=204, openapi_extra=_body_of(_FRAGMENT))
async def trickle(request: Request, worker: ItsWorker, key: PathKey, session: str) -> None:
    """Takes further ICE candidates. An ICE restart gets 422: publish again instead."""
    fragment, tags = await _read(request, _FRAGMENT), request.headers.get("if-match")
    if tags is None:
        raise HTTPException(428, "Send the session's ETag in If-Match.")
    if not {each.strip() for each in tags.split(",")} & {"*", '"*"', f'"{session}"'}:
        raise HTTPException(412, "This is not the session's ETag.")
    try:
        await worker.call(Worker.trickle, key, session, fragment)
    except MalformedError as error:
        raise HTTPException(400, str(error)) from error


@router.get("/{session}/prompts")
async def prompts(worker: ItsWorker, key: PathKey, session: str) -> Listing[ShownPrompt]:
    """What a challenge asks of the participant now. A gallery may have several. No verdict is ever in it."""
    asked = await worker.call(Worker.prompts, key, session)
    return Listing([ShownPrompt(**vars(prompt), participant=name) for name, prompt in asked.items()])


@router.delete("/{session}/prompts/{prompt_id}", status_code=204)
async def skip_prompt(worker: ItsWorker, key: PathKey, session: str, prompt_id: str) -> None:
    """The participant cannot follow this prompt, and gets a new series without it."""
    asked = {prompt.id: name for name, prompt in (await worker.call(Worker.prompts, key, session)).items()}
    await worker.call(Worker.skip_prompt, (key[0], asked.get(prompt_id, key[1])), prompt_id)


@router.delete("/{session}", response_class=Response)
async def hang_up(worker: ItsWorker, key: PathKey, session: str) -> None:
    await worker.call(Worker.hang_up, key, session)
