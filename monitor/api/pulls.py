"""The streams that the service fetches."""

import asyncio
from dataclasses import dataclass

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from monitor.api.common import Id, Listing, ThePeople, TheStore, TheWorkers
from monitor.core.errors import InputError
from monitor.core.streams import StreamSpec
from monitor.sources.streams import srt_program
from monitor.sources.urls import WHEP_SCHEMES, check_url, shown_url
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
    problem: str | None
    """Why the last connection ended, until video arrives again."""


def _view(pull: Pull) -> PullView:
    return PullView(pull.id, **vars(pull.spec), server=shown_url(pull.url), worker=pull.worker, problem=pull.problem)


@router.get("")
def list_pulls(store: TheStore) -> Listing[PullView]:
    """Zoom's meetings are among them while they last."""
    return Listing([_view(each) for each in store.pulls.all()])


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
    pull = await asyncio.to_thread(store.pulls.put, spec, url, worker, secret=wanted.token or None)
    request.state.audit_detail = f"#{pull.id}, {shown_url(url)} as {spec.participant} in {spec.call}"
    return _view(pull)


@router.delete("/{pull_id}", status_code=204)
def stop_pull(store: TheStore, pull_id: Id) -> None:
    store.pulls.remove(pull_id)
