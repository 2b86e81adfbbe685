"""Puts the FastAPI application together."""

import hmac
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.middleware.sessions import SessionMiddleware

import web
from monitor.api import (
    access,
    alerts,
    approvals,
    audit,
    bots,
    calls,
    health,
    history,
    people,
    pulls,
    recordings,
    watchlist,
    webhooks,
    whip,
    workers,
    zoom,
)
from monitor.api.middleware import AccessControl
from monitor.api.paths import KeepSegments
from monitor.api.refusals import add_refusals
from monitor.core.settings import Settings
from monitor.pipeline.worker_registry import WorkerRegistry
from monitor.store.store import Store
from monitor.store.tokens import Tokens

_SIGN_IN_S = 600


def create_app(settings: Settings, store: Store, tokens: Tokens, registry: WorkerRegistry, **parts: object) -> FastAPI:
    """`parts` are the others that `common` names."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        yield {"settings": settings, "store": store, "tokens": tokens, "workers": registry, **parts}

    app = FastAPI(
        title="Unmask",
        version=version("unmask"),
        lifespan=lifespan,
        docs_url=None,  # FastAPI's documentation pages load their scripts from a CDN
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    if settings.oidc:
        from monitor.api import openid  # Authlib is slow to import

        is_https = bool(settings.tls_certificate) or (settings.public_url or "").startswith("https:")
        # The same on every node, since a sign-in may return to another than it began on.
        key = hmac.digest(settings.oidc.client_secret.get_secret_value().encode(), b"sign-in cookie", "sha256").hex()
        app.add_middleware(SessionMiddleware, key, "unmask_sign_in", _SIGN_IN_S, "/auth", https_only=is_https)
        app.include_router(openid.router)
    app.add_middleware(AccessControl, tokens, store, settings)
    app.add_middleware(KeepSegments)  # outermost, so that access is checked on the path that is routed
    desk = calls, history, alerts, approvals, people, watchlist, recordings, access, audit
    for part in (*desk, whip, pulls, bots, zoom, workers, webhooks, health):
        app.include_router(part.router)

    add_refusals(app)
    app.mount("/", StaticFiles(directory=Path(web.__file__).parent / "static", html=True))
    return app
