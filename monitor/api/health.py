"""Liveness, readiness and metrics."""

import asyncio
from collections import Counter

from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import SQLAlchemyError

from monitor.analysis.verdicts import Verdict
from monitor.api.common import Running

router = APIRouter()


@router.get("/healthz")
async def health(request: Request, service: Running) -> dict[str, str]:
    sign_in = "oidc" if request.state.settings.oidc else "token"
    return {"status": "ok", "identity_model": service.engine.identity.name, "sign_in": sign_in}


@router.get("/readyz")
async def readiness(request: Request, service: Running) -> dict[str, str]:
    """503 while a new stream would not be served."""
    try:
        await asyncio.to_thread(service.store.outbox.waiting)
    except SQLAlchemyError as error:
        raise HTTPException(503, "The store cannot be read.") from error
    if request.state.whip.is_full or service.is_overloaded:
        raise HTTPException(503, "The service can take no more streams.")
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
async def metrics(service: Running) -> Response:
    metrics, counts = service.metrics, Counter(view.verdict for call in service.calls() for view in call.participants)
    for verdict in Verdict:
        metrics.participants.labels(verdict).set(counts[verdict])
    for hook, count in (await asyncio.to_thread(service.store.outbox.waiting)).items():
        metrics.outbox.labels(hook).set(count)
    metrics.dashboards.set(len(service.events.subscriptions))
    metrics.watchlist.set(len(service.store.watched.watchlist))
    return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)
