"""Liveness, readiness and metrics."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import OperationalError

from monitor.api.common import TheBroadcast, TheEngine, TheMetrics, TheOutbox, TheWatchlist, TheWorkers
from monitor.core.metrics import Merged
from monitor.pipeline.worker import Worker

router = APIRouter()


@router.get("/healthz")
async def health(request: Request, engine: TheEngine) -> dict[str, str]:
    sign_in = "oidc" if request.state.settings.oidc else "token"
    return {"status": "ok", "identity_model": engine.identity.name, "models": engine.size, "sign_in": sign_in}


@router.get("/readyz")
async def readiness(workers: TheWorkers) -> dict[str, str]:
    """503, with the causes, while a new stream would not be served or an alert not be stored."""
    await workers.refresh()
    if problems := workers.problems():
        raise HTTPException(503, " ".join(problems))
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
async def metrics(
    metrics: TheMetrics, workers: TheWorkers, outbox: TheOutbox, broadcast: TheBroadcast, watchlist: TheWatchlist
) -> Response:
    for verdict, count in workers.totals().verdicts.items():
        metrics.participants.labels(verdict).set(count)
    for gauge, name in ((metrics.load, "load"), (metrics.eased, "eased")):
        gauge.clear()
        for handle in workers.handles.values():
            gauge.labels(handle.name).set(getattr(handle.report, name))
    metrics.ready.set(not workers.problems())
    metrics.unstored.set(len(workers.unstored))
    with suppress(OperationalError):  # the other metrics matter most while the store is away
        for receiver in await asyncio.to_thread(outbox.receivers):
            metrics.outbox.labels(receiver.name).set(receiver.waiting)
            metrics.undelivered.labels(receiver.name).set(receiver.failed)
    metrics.dashboards.set(len(broadcast.subscriptions))
    metrics.watchlist.set(len(watchlist.index))
    handles = [handle for handle in workers.handles.values() if handle.is_remote and not handle.is_silent]
    answers = await asyncio.gather(*(handle.worker.call(Worker.metrics) for handle in handles), return_exceptions=True)
    remote = {handle.name: each for handle, each in zip(handles, answers, strict=True) if isinstance(each, list)}
    return Response(generate_latest(Merged(metrics.registry, remote)), media_type=CONTENT_TYPE_LATEST)
