"""Runs the application on uvicorn."""

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from ipaddress import ip_address
from pathlib import Path

import h11
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from monitor.core.errors import InputError
from monitor.core.settings import Settings
from monitor.core.tasks import in_background

log = logging.getLogger(__name__)
_MOST_MESSAGE_BYTES = 8 * 2**20  # a bot's picture
_PATIENCE_S, _LEAST_BODY_BYTES = 15.0, 15_000


class _Connection(H11Protocol):
    """uvicorn waits for a request for ever. This ends one whose headers stay unfinished, or whose body stalls."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)

    @property
    def _stage(self) -> tuple[object, ...]:
        return self.cycle, self.conn.their_state, self.flow.read_paused

    def _watch(self) -> None:
        self._received, self._timer = 0, self.loop.call_later(_PATIENCE_S, self._check, self._stage)

    def _check(self, stage_before: tuple[object, ...]) -> None:
        if self not in self.connections:  # it has become a websocket, which is pinged
            return
        state = self.conn.their_state
        is_slow = state is h11.IDLE or (state is h11.SEND_BODY and self._received < _LEAST_BODY_BYTES)
        if is_slow and self._stage == stage_before and not self.flow.read_paused:
            self.transport.abort()
        else:
            self._watch()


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
        if not (self._certificate or ip_address(self.address).is_loopback):
            self._check_plain_http(settings)
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.address, self.address)
        self.url = f"http{'s' * bool(self._certificate)}://{f'[{shown}]' if ':' in shown else shown}:{port}"

    def _check_plain_http(self, settings: Settings) -> None:
        if (settings.public_url or "").startswith("https:"):
            return
        if not settings.plain_http:
            self._socket.close()
            raise InputError(
                f"{settings.host}: tokens and faces would cross the network unencrypted. Set tls_certificate, "
                "or public_url to the https:// address of your TLS proxy, or plain_http if this is meant."
            )
        log.warning("Serving on %s without TLS, since plain_http is set.", settings.host)

    @asynccontextmanager
    async def serving(self, application: ASGIApp) -> AsyncIterator[None]:
        config = uvicorn.Config(
            application,
            log_config=None,
            log_level="warning",
            lifespan="on",
            http=_Connection,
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
