"""The workers, and draining one before its machine is taken away."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body

from monitor.api.common import Listing, Running
from monitor.core.errors import NotFoundError
from monitor.pipeline.worker_registry import WorkerHandle

router = APIRouter(prefix="/api/workers")


@dataclass(frozen=True)
class WorkerView:
    name: str
    address: str
    """Where it receives media."""
    answers: bool
    streams: int
    load: float
    draining: bool
    takes_streams: bool


def _view(post: WorkerHandle) -> WorkerView:
    last = post.report
    return WorkerView(
        post.name,
        last.address,
        not post.is_silent,
        last.streams,
        round(last.load, 2),
        last.draining,
        post.takes_streams,
    )


@router.get("")
async def list_workers(service: Running) -> Listing[WorkerView]:
    return Listing([_view(post) for post in service.board.posts.values()])


@router.patch("/{name}")
async def drain(service: Running, name: str, draining: Annotated[bool, Body(embed=True)]) -> WorkerView:
    """A draining worker takes no new stream. Its pulls move at once, and its other streams stay until they end."""
    if not (post := service.board.posts.get(name)):
        raise NotFoundError("There is no such worker.")
    await post.worker.drain(draining)
    post.report = await post.worker.report()
    return _view(post)
