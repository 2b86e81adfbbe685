"""Puts the FastAPI application together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

import web
from monitor.api import routes, whip
from monitor.api.gate import Gate
from monitor.errors import InputError
from monitor.live.service import Service
from monitor.settings import Settings
from monitor.sources.whip import WhipReceiver
from monitor.store.tokens import AdminToken


def create_app(settings: Settings, service: Service, token: AdminToken, address: str) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(service.run())
            receiver = WhipReceiver(settings, service, address, tasks)
            yield {"service": service, "whip": receiver}
            receiver.close()
            running.cancel()

    app = FastAPI(
        title="Unmask",
        version=version("unmask"),
        lifespan=lifespan,
        docs_url=None,  # FastAPI's documentation pages load their scripts from a CDN
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.add_middleware(Gate, token=token)
    app.include_router(routes.router)
    app.include_router(whip.router)

    @app.exception_handler(InputError)
    async def refuse(_: Request, error: InputError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok", "identity_model": service.engine.identity.name}

    app.mount("/", StaticFiles(directory=Path(web.__file__).parent / "static", html=True))
    return app
