"""The streams that the service fetches."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from monitor.api.common import Id, ThePeople, TheStore, TheWorkers
from monitor.core.errors import InputError
from monitor.core.names import fits
from monitor.core.streams import ConnectionState, StreamSpec
from monitor.pipeline.worker_registry import WorkerRegistry
from monitor.sources.streams import srt_program
from monitor.sources.urls import WHEP_SCHEMES, check_url, shown_url
from monitor.store.pages import Page, Paging
from monitor.store.pulls import Pull

router = APIRouter(prefix="/api/pulls")


class NewPull(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str = Field(description="rtsp(s)://, rtmp(s)://, srt://, or http(s):// for WHEP.")
    call: str
    participant: str
    claims: str | None = None
    gallery: bool = False
    token: str | None = Field(None, pattern="^[!-~]*$", description="A WHEP server's bearer token.")
    replace: bool = Field(False, description="Without it, a pull that has this call and participant gives 409.")


class PullSearch(Paging):
    limit: int = Field(default=1000, ge=1, le=1000)


@dataclass(frozen=True)
class PullView:
    id: int
    call: str
    participant: str
    claims: str | None
    gallery: bool
    server: str
    """The rest of the URL may be a secret, and is never shown again."""
    worker: str
    link: ConnectionState
    """`live` only while video arrives. `lost` is tried again, and `left` is not."""
    problem: str | None
    """Why the last connection ended, until another works, or why a Zoom meeting gives no video."""
    is_meeting: bool


def _view(pull: Pull, workers: WorkerRegistry) -> PullView:
    handle = workers.handles.get(pull.worker)
    is_known = pull.link is ConnectionState.LEFT or (handle and not handle.is_silent)
    link, server = pull.link if is_known else ConnectionState.STALE, shown_url(pull.url)
    return PullView(
        pull.id,
        **vars(pull.spec),
        server=server,
        worker=pull.worker,
        link=link,
        problem=pull.problem,
        is_meeting=bool(pull.meeting),
    )


def _described(pull: Pull) -> str:
    return f"#{pull.id}, {shown_url(pull.url)} as {pull.spec.participant} in {pull.spec.call}"


@router.get("")
def list_pulls(store: TheStore, workers: TheWorkers, paging: Annotated[PullSearch, Query()]) -> Page[PullView]:
    """Zoom's meetings are among them while they last, and afterwards if they ended with a problem."""
    views = [_view(each, workers) for each in store.pulls.all()]
    return paging.cut([each for each in views if fits(paging.q, f"{each.server} {each.call} {each.participant}")])


@router.post("", status_code=201)
async def start_pull(
    request: Request, people: ThePeople, workers: TheWorkers, store: TheStore, wanted: NewPull
) -> PullView:
    """It is connected again whenever it breaks, also after a restart, until it is deleted."""
    url = check_url(wanted.url)
    claims = await people.enrolled_name(wanted.claims)
    spec = StreamSpec.checked(wanted.call, wanted.participant, claims, wanted.gallery)
    if wanted.token and url.partition(":")[0] not in WHEP_SCHEMES:
        raise InputError("Only WHEP takes a token. Put a user and password into the URL.")
    if url.startswith("srt:"):
        await asyncio.to_thread(srt_program, request.state.settings.ffmpeg)
    worker = await workers.assign_pull(spec.key)
    pull = await asyncio.to_thread(
        store.pulls.put, spec, url, worker, secret=wanted.token or None, may_replace=wanted.replace
    )
    request.state.audit_detail = _described(pull)
    return _view(pull, workers)


@router.delete("/{pull_id}", status_code=204)
def stop_pull(request: Request, store: TheStore, pull_id: Id) -> None:
    request.state.audit_detail = _described(store.pulls.remove(pull_id))
