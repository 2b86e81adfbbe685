"""Liveness, readiness and metrics."""

import asyncio

from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import SQLAlchemyError

from monitor.api.common import Running
from monitor.pipeline.metrics import Merged

router = APIRouter()


@router.get("/healthz")
async def health(request: Request, service: Running) -> dict[str, str]:
    sign_in = "oidc" if request.state.settings.oidc else "token"
    return {"status": "ok", "identity_model": service.engine.identity.name, "sign_in": sign_in}


@router.get("/readyz")
async def readiness(service: Running) -> dict[str, str]:
    """503 while a new stream would not be served."""
    try:
        await asyncio.to_thread(service.store.outbox.waiting)
    except SQLAlchemyError as error:
        raise HTTPException(503, "The store cannot be read.") from error
    await service.board.refresh()
    if not any(post.takes_streams and not post.report.overloaded for post in service.board.posts.values()):
        raise HTTPException(503, "The service can take no more streams.")
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
async def metrics(service: Running) -> Response:
    metrics = service.desk.metrics
    for verdict, count in service.board.totals().verdicts.items():
        metrics.participants.labels(verdict).set(count)
    for gauge, name in ((metrics.load, "load"), (metrics.eased, "eased")):
        gauge.clear()
        for post in service.board.posts.values():
            gauge.labels(post.name).set(getattr(post.report, name))
    for hook, count in (await asyncio.to_thread(service.store.outbox.waiting)).items():
        metrics.outbox.labels(hook).set(count)
    metrics.dashboards.set(len(service.broadcast.events.subscriptions))
    metrics.watchlist.set(len(service.store.watched.watchlist))
    posts = [post for post in service.board.posts.values() if post.is_remote and not post.is_silent]
    answers = await asyncio.gather(*(post.worker.metrics() for post in posts), return_exceptions=True)
    remote = {post.name: each for post, each in zip(posts, answers, strict=True) if isinstance(each, list)}
    return Response(generate_latest(Merged(metrics.registry, remote)), media_type=CONTENT_TYPE_LATEST)
