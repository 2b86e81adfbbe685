"""Runs the application on uvicorn."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from monitor.core.errors import InputError
from monitor.core.settings import Settings
from monitor.core.tasks import in_background

_MOST_MESSAGE_BYTES = 8 * 2**20  # a bot's picture


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are for whoever runs the event loop."""
        yield


class Server:
    def __init__(self, settings: Settings) -> None:
        self._certificate, self._key = _tls_files(settings)
        self._socket = _listen(settings.host, settings.port)
        self.address, port = self._socket.getsockname()[:2]
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.address, self.address)
        self.url = f"http{'s' * bool(self._certificate)}://{f'[{shown}]' if ':' in shown else shown}:{port}"

    @asynccontextmanager
    async def serving(self, application: ASGIApp) -> AsyncIterator[None]:
        config = uvicorn.Config(
            application,
            log_config=None,
            log_level="warning",
            lifespan="on",
            ws_max_size=_MOST_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=3,
            ssl_certfile=self._certificate,
            ssl_keyfile=self._key,
        )
        server = _Uvicorn(config)
        async with in_background(server.serve([self._socket]), lambda: setattr(server, "should_exit", True)):
            while not server.started:  # noqa: ASYNC110  (uvicorn has no event for this)
                await asyncio.sleep(0.01)
            yield


def _tls_files(settings: Settings) -> tuple[Path | None, Path | None]:
    certificate, key = settings.tls_certificate, settings.tls_key
    if key and not certificate:
        raise InputError("tls_key: it needs tls_certificate beside it.")
    if certificate:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
        except OSError as error:
            cause = f"not a PEM certificate with its unencrypted key ({error.strerror})"
            raise InputError(f"{certificate}: {cause}.") from error
    return certificate, key


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"{host}:{port}: cannot listen there ({error.strerror}). Use --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
