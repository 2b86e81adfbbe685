"""Sign-in with OpenID Connect. It ends in a token of the service's own, which the page holds like any other."""

import asyncio
import logging
from datetime import timedelta
from urllib.parse import urlencode

from authlib.integrations.starlette_client import OAuth
from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse

from monitor.api.common import TheStore, TheTokens, base_url
from monitor.core.settings import OpenId
from monitor.store.tokens import Role

log = logging.getLogger(__name__)
_SESSION = timedelta(hours=8)


def _to_page(**fragment: str) -> RedirectResponse:
    """A fragment reaches the page, and no server's log."""
    return RedirectResponse(f"/#{urlencode(fragment)}", 303)


def sign_in_routes(provider: OpenId) -> APIRouter:
    router = APIRouter(prefix="/auth")
    client = OAuth().register(
        "provider",
        client_id=provider.client_id,
        client_secret=provider.client_secret.get_secret_value(),
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": " ".join(dict.fromkeys(["openid", *provider.scope.split()])),
            "code_challenge_method": "S256",
        },
    )

    @router.get("/login")
    async def login(request: Request) -> RedirectResponse:
        callback = f"{base_url(request)}/auth/callback"
        try:
            redirect: RedirectResponse = await client.authorize_redirect(request, callback)
        except Exception as error:  # Authlib passes on the errors of its HTTP and JOSE libraries, which share no base
            log.warning("The identity provider cannot be used: %r", error)
            return _to_page(problem="unreachable")
        return redirect

    @router.get("/callback")
    async def callback(request: Request, store: TheStore, tokens: TheTokens) -> RedirectResponse:
        try:
            granted = await client.authorize_access_token(request)
            claims = granted["userinfo"]
            if provider.role_claim not in claims and "userinfo_endpoint" in client.server_metadata:
                more = await client.userinfo(token=granted)  # where the standard puts what a scope asks for
                claims = {**more, **claims} if more["sub"] == claims["sub"] else claims
        except Exception as error:
            log.warning("A sign-in failed: %r", error)
            return _to_page(problem="failed")
        name = str((claims.get("email_verified") is not False and claims.get("email")) or claims["sub"])
        stated = claims.get(provider.role_claim)
        values = stated if isinstance(stated, list) else [stated]
        given = {provider.roles.get(str(value)) for value in values}
        role = next((each for each in reversed(Role) if each in given), None)
        await asyncio.to_thread(store.audit.record, name, "sign-in", f"as {role}" if role else "refused: no role")
        if role is None:
            return _to_page(problem="no-role")
        _, token = await asyncio.to_thread(tokens.issue, name, role, "session", lasts=_SESSION)
        return _to_page(token=token)

    return router
