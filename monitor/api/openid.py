"""Sign-in with OpenID Connect. It ends in a token of the service's own, which the page holds like any other."""

import asyncio
import logging
from urllib.parse import urlencode

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse

from monitor.api.common import base_url
from monitor.api.identity_provider import IdentityProvider

log = logging.getLogger(__name__)
router = APIRouter(prefix="/auth")


def _to_page(**fragment: str) -> RedirectResponse:
    """A fragment reaches the page, and no server's log."""
    return RedirectResponse(f"/#{urlencode(fragment)}", 303)


@router.get("/login")
async def login(request: Request) -> RedirectResponse:
    provider: IdentityProvider = request.state.identity_provider
    try:
        return await provider.begin(request, f"{base_url(request)}/auth/callback")
    except Exception as error:  # Authlib passes on the errors of its HTTP and JOSE libraries, which share no base
        log.warning("The identity provider cannot be used: %r", error)
        return _to_page(problem="unreachable")


@router.get("/callback")
async def callback(request: Request) -> RedirectResponse:
    provider: IdentityProvider = request.state.identity_provider
    try:
        claims, grant = await provider.identify(request)
    except Exception as error:
        log.warning("A sign-in failed: %r", error)
        return _to_page(problem="failed")
    token = await asyncio.to_thread(provider.admit, claims, grant)
    return _to_page(token=token) if token else _to_page(problem="no-role")
