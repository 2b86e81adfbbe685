"""The workers, and draining one before its machine is taken away."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body

from monitor.api.common import Listing, TheWorkers
from monitor.core.errors import NotFoundError
from monitor.pipeline.worker import Worker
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
    problem: str | None


def _view(handle: WorkerHandle) -> WorkerView:
    last = handle.report
    load, answers = round(last.load, 2), not handle.is_silent
    state = last.draining, handle.takes_streams, handle.problem
    return WorkerView(handle.name, last.address, answers, last.streams, load, *state)


@router.get("")
async def list_workers(workers: TheWorkers) -> Listing[WorkerView]:
    return Listing([_view(handle) for handle in workers.handles.values()])


@router.patch("/{name}")
async def drain(workers: TheWorkers, name: str, draining: Annotated[bool, Body(embed=True)]) -> WorkerView:
    """A draining worker takes no new stream. Its pulls move at once, and its other streams stay until they end."""
    if not (handle := workers.handles.get(name)):
        raise NotFoundError("There is no such worker.")
    await handle.worker.call(Worker.drain, draining)
    handle.report = await handle.worker.report()
    return _view(handle)
