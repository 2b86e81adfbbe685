"""Checks the token and the size of each request before anything reads its body."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from monitor.store.tokens import AdminToken

_MOST_BYTES = {"whip": 64 * 2**10, "api": 64 * 2**20}
_TOKEN_PROTOCOL = "bearer."
_SAFETY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def _token(scope: Scope) -> str:
    """From the Authorization header, or in hex from a subprotocol: a browser's websocket can set no other header."""
    scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    for protocol in scope.get("subprotocols", ()):
        if protocol.startswith(_TOKEN_PROTOCOL):
            try:
                return bytes.fromhex(protocol.removeprefix(_TOKEN_PROTOCOL)).decode()
            except ValueError:
                break
    return ""


class Gate:
    def __init__(self, app: ASGIApp, token: AdminToken) -> None:
        self._app, self._admin = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFETY_HEADERS)
            await send(message)

        most = _MOST_BYTES.get(scope.get("path", "").lstrip("/").partition("/")[0])
        if most is None:
            await self._app(scope, receive, send_safely)
        elif self._admin.accepts(_token(scope)):
            await self._app(scope, _bounded(scope, receive, most), send_safely)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            refusal = JSONResponse({"detail": "A valid bearer token is needed."}, 401, {"WWW-Authenticate": "Bearer"})
            await refusal(scope, receive, send_safely)


def _bounded(scope: Scope, receive: Receive, most: int) -> Receive:
    stated, received = int(Headers(scope=scope).get("content-length", 0)), 0

    async def bounded() -> Message:
        nonlocal received
        if stated <= most:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= most:
                return message
        raise HTTPException(413, f"The request is past the limit of {most >> 10} KiB.")

    return bounded
