"""Checks the rate, token, role, origin and size of each request before anything reads its body."""

import asyncio
from functools import partial
from urllib.parse import urlsplit

from sqlalchemy.exc import OperationalError
from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from monitor.api.auditing import Auditor
from monitor.api.rules import Rule, Throttle, rule_for
from monitor.core.settings import Settings
from monitor.store.store import Store
from monitor.store.tokens import Holder, Tokens

_TOKEN_PROTOCOL = "bearer."
_SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
# Any site may publish. It needs a bearer token, and there is no cookie that it could ride on.
_CORS_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "OPTIONS, GET, POST, PATCH, DELETE",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, If-Match",
    "Access-Control-Expose-Headers": "Location, ETag, Link, Accept-Post, Accept-Patch, Retry-After",
    "Access-Control-Max-Age": "600",
}
_MOST_HOOK_BYTES = 64 * 2**10
_NO_STORE = "The store cannot be reached. Try again."


def _too_many() -> Response:
    return JSONResponse({"detail": "There are too many requests. Slow down."}, 429, {"Retry-After": "1"})


def _is_bot(scope: Scope) -> bool:
    return bool(scope["path"].startswith("/bots/"))


def _is_for_other_sites(scope: Scope) -> bool:
    return bool(scope["path"].startswith("/whip/") or scope["path"] == "/tap.js")


def token_of(scope: Scope) -> str:
    """From the Authorization header, or in hex from a subprotocol: a browser's websocket can set no other header."""
    if _is_bot(scope) and (token := QueryParams(scope["query_string"]).get("token")):
        return token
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


class AccessControl:
    def __init__(self, app: ASGIApp, tokens: Tokens, store: Store, settings: Settings) -> None:
        self._app, self._tokens, self._auditor = app, tokens, Auditor(store.audit)
        self._throttle, self._public_url = Throttle(settings.requests_per_second), settings.public_url
        self._database = store.database

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        has_begun = False

        async def answer(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            if message["type"] == "http.response.start":
                cors = _CORS_HEADERS if _is_for_other_sites(scope) else {}
                MutableHeaders(scope=message).update(_SAFETY_HEADERS | cors)
            await send(message)

        try:
            await self._serve(scope, receive, answer)
        except OperationalError:
            if has_begun:
                raise
            if scope["type"] == "websocket":
                await answer({"type": "websocket.close", "code": 1013})
            else:
                detail = self._database.problem or _NO_STORE
                await JSONResponse({"detail": detail}, 503, {"Retry-After": "2"})(scope, receive, answer)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        rule = rule_for(scope["path"])
        token = token_of(scope) if rule else ""
        caller = self._tokens.holder(token)
        is_allowed = self._throttle.allows(caller.id if caller else (scope.get("client") or [""])[0])
        if token and not caller and is_allowed and self._database.is_shared:  # another node may just have issued it
            await asyncio.to_thread(self._tokens.refresh)
            caller = self._tokens.holder(token)
        refusal = self._refusal(scope, rule, caller) if is_allowed else _too_many()

        async def answer(message: Message) -> None:
            is_start = message["type"] in ("http.response.start", "websocket.accept")
            if caller and is_start and message.get("status") != 429:
                await self._auditor.record(scope, caller, message.get("status", 101))
            await send(message)

        if refusal is None:
            scope["state"]["caller"] = caller
            if caller:
                scope["state"]["audit_now"] = partial(self._auditor.record_now, scope, caller)
            await self._app(scope, _bounded(scope, receive, rule.most_bytes if rule else _MOST_HOOK_BYTES), answer)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await refusal(scope, receive, answer)

    def _refusal(self, scope: Scope, rule: Rule | None, caller: Holder | None) -> Response | None:
        if rule is None:
            return None if scope["type"] == "http" else JSONResponse({}, 404)
        if scope.get("method") == "OPTIONS" and _is_for_other_sites(scope) and not token_of(scope):
            return Response(None, 200, {"Accept-Post": "application/sdp"})  # a browser's preflight carries no token
        if caller is None:
            return JSONResponse({"detail": "A valid bearer token is needed."}, 401, {"WWW-Authenticate": "Bearer"})
        if caller.role not in (rule.readers if scope.get("method", "GET") == "GET" else rule.writers):
            return JSONResponse({"detail": f"The {caller.role} role may not do this."}, 403)
        if _is_bot(scope):
            return JSONResponse({"detail": "A link is for one participant."}, 403) if caller.seat else None
        if scope["type"] == "websocket" and not self._is_own_page(Headers(scope=scope)):
            return JSONResponse({}, 403)
        return None

    def _is_own_page(self, headers: Headers) -> bool:
        """A program sends no origin, and a browser always does."""
        own = {headers.get("host"), urlsplit(self._public_url).netloc if self._public_url else None}
        return "origin" not in headers or headers["origin"].partition("://")[2] in own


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
