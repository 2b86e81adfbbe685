"""The OpenID Connect provider: who an account is, which role it has, and whether that still holds."""

import asyncio
import base64
import hmac
import json
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeAlias

from authlib.integrations.starlette_client import OAuth, OAuthError
from cryptography.fernet import Fernet, InvalidToken
from fastapi import Request
from fastapi.responses import RedirectResponse

from monitor.core.errors import NotFoundError
from monitor.core.settings import OpenId
from monitor.core.tasks import Job
from monitor.store.audit import Audit
from monitor.store.tables import now
from monitor.store.tokens import WORK_ON_INCIDENTS, Holder, Role, SignIn, Tokens

log = logging.getLogger(__name__)
Claims: TypeAlias = Mapping[str, Any]
CHECK_EVERY, UNCONFIRMED_FOR = timedelta(minutes=3), timedelta(minutes=15)
LOOK_EVERY_S = 15.0
_SESSION = timedelta(hours=8)
_GOOGLE = "https://accounts.google.com"
_CASELESS = ("email", "hd")
_REFUSALS = {"invalid_grant", "access_denied", "interaction_required", "login_required", "consent_required"}
_GRANT = ("access_token", "token_type", "expires_at", "refresh_token")
_EXPIRES_WITHIN_S = 60  # Authlib takes such a token for expired


class _NoGrantError(Exception):
    """There is nothing left to ask the provider with."""


def role_of(claims: Claims, settings: OpenId) -> Role | None:
    """The highest one. Anyone can put another's address on an account, so an address counts only if it is verified."""
    given = set[str]()
    for name in settings.role_claims:
        stated = claims.get(name) if name != "email" or claims.get("email_verified") is True else None
        key = str.casefold if name in _CASELESS else str
        values = {key(str(each)) for each in (stated if isinstance(stated, list) else [stated]) if each is not None}
        given |= {role for value, role in settings.roles.items() if key(value) in values}
    return next((each for each in reversed(Role) if each in given), None)


def why_no_role(claims: Claims, settings: OpenId) -> str:
    """For the admin. It has the values of the role claims, and only the names of the others."""
    causes = []
    for name in settings.role_claims:
        if name in claims.get("_claim_names", ()) or (name == "groups" and claims.get("hasgroups")):
            causes.append(f"the provider left out {name!r}, as there are too many; use app roles")
        elif name not in claims:
            causes.append(f"the claim {name!r} did not come")
        elif name == "email" and claims.get("email_verified") is not True:
            causes.append("the provider does not say that the email address is verified")
        else:
            causes.append(f"oidc.roles has no value of {name!r}, which is {str(claims[name])[:2000]!r}")
    return f"{'; '.join(causes)}. These claims came: {sorted(claims)}."


def _name(claims: Claims) -> str:
    email = claims.get("email_verified") is not False and claims.get("email")
    return str(email or claims.get("preferred_username") or claims["sub"])


def _is_refusal(error: Exception) -> bool:
    status = getattr(getattr(error, "response", None), "status_code", None)
    return error.error in _REFUSALS if isinstance(error, OAuthError) else status in (401, 403)


class IdentityProvider:
    def __init__(self, settings: OpenId, tokens: Tokens, audit: Audit) -> None:
        self._settings, self._tokens, self._audit = settings, tokens, audit
        self._issuer, secret = settings.issuer.rstrip("/"), settings.client_secret.get_secret_value()
        # The store and its backups hold grants, and not the client's secret.
        self._cipher = Fernet(base64.urlsafe_b64encode(hmac.digest(secret.encode(), b"stored grants", "sha256")))
        self._client = OAuth().register(
            "provider",
            client_id=settings.client_id,
            client_secret=secret,
            server_metadata_url=f"{self._issuer}/.well-known/openid-configuration",
            client_kwargs={"code_challenge_method": "S256"},
        )
        self.jobs: list[Job] = [(self._check_sign_ins, LOOK_EVERY_S)]

    async def begin(self, request: Request, callback: str) -> RedirectResponse:
        """It asks for a refresh token, with which the account is checked again."""
        offered = (await self._client.load_server_metadata()).get("scopes_supported", ())
        scopes = ["openid", *self._settings.scope.split(), *(["offline_access"] if "offline_access" in offered else [])]
        # Google has no such scope, and gives a refresh token only together with its consent page.
        more = {"access_type": "offline", "prompt": "consent"} if self._issuer == _GOOGLE else {}
        scope = " ".join(dict.fromkeys(scopes))
        redirect: RedirectResponse = await self._client.authorize_redirect(request, callback, scope=scope, **more)
        return redirect

    async def identify(self, request: Request) -> tuple[Claims, bytes]:
        """Of the request with which the browser returns: the account's claims, and its grant."""
        granted = await self._client.authorize_access_token(request)
        claims = await self._completed(granted["userinfo"], granted)
        return claims, self._sealed(granted | {"sub": claims["sub"]})

    def admit(self, claims: Claims, grant: bytes) -> str | None:
        """Returns the sign-in's token, if the account has a role."""
        name, role = _name(claims), role_of(claims, self._settings)
        self._audit.record(name, "sign-in", f"as {role}" if role else "refused: no role")
        if role:
            return self._tokens.issue(name, role, "session", lasts=_SESSION, grant=grant)[1]
        log.warning("%r signed in and has no role: %s", name, why_no_role(claims, self._settings))
        return None

    def _sealed(self, grant: Claims) -> bytes:
        return self._cipher.encrypt(
            json.dumps({name: grant[name] for name in (*_GRANT, "sub") if name in grant}).encode()
        )

    async def _completed(self, claims: Claims, granted: Claims) -> Claims:
        """The standard lets a provider leave out of the ID token what a scope asks for. Okta does."""
        wanted = {*self._settings.role_claims, *(["email_verified"] if "email" in self._settings.role_claims else [])}
        if wanted <= claims.keys() or "userinfo_endpoint" not in await self._client.load_server_metadata():
            return claims
        more = await self._client.userinfo(token={name: granted[name] for name in ("access_token", "token_type")})
        return {**more, **claims} if more["sub"] == claims["sub"] else claims

    async def _check_sign_ins(self) -> None:
        await asyncio.gather(*map(self._check, await asyncio.to_thread(self._tokens.take_sign_ins, CHECK_EVERY)))

    async def _check(self, sign_in: SignIn) -> None:
        holder = sign_in.holder
        try:
            role = await self._present_role(holder, json.loads(self._cipher.decrypt(sign_in.grant or b"")))
        except (InvalidToken, _NoGrantError):
            await self._end(holder, "there is no refresh token to check it with", keeps_links=True)
        except Exception as error:  # Authlib passes on the errors of its HTTP and JOSE libraries, which share no base
            log.warning("The identity provider did not confirm %r: %r", holder.name, error)
            if _is_refusal(error):
                await self._end(holder, "the provider refused the account", keeps_links=False)
            elif now() - sign_in.confirmed_at >= UNCONFIRMED_FOR:
                await self._end(holder, "the provider cannot be reached", keeps_links=True)
        else:
            if role is holder.role:
                await asyncio.to_thread(self._tokens.update_sign_in, holder.id, confirmed_at=now())
            else:
                await self._end(holder, "the account's role has changed", keeps_links=role in WORK_ON_INCIDENTS)

    async def _present_role(self, holder: Holder, grant: Claims) -> Role | None:
        claims: Claims = {"sub": grant["sub"]}
        if "refresh_token" in grant:
            asked = {"grant_type": "refresh_token", "refresh_token": grant["refresh_token"]}
            grant = {**grant, **(granted := await self._client.fetch_access_token(**asked))}
            # The provider may have ended the old refresh token, so the new one is stored before anything can fail.
            await asyncio.to_thread(self._tokens.update_sign_in, holder.id, provider_grant=self._sealed(grant))
            if "id_token" in granted:
                claims = await self._client.parse_id_token(granted, nonce=None)
        elif grant.get("expires_at", float("inf")) < time.time() + _EXPIRES_WITHIN_S:
            raise _NoGrantError
        claims = await self._completed(claims, grant)
        if claims.keys() == {"sub"}:
            raise _NoGrantError
        return role_of(claims, self._settings) if claims["sub"] == grant["sub"] else None

    async def _end(self, holder: Holder, cause: str, *, keeps_links: bool) -> None:
        if keeps_links and self._tokens.has_expired(holder):
            return
        with suppress(NotFoundError):  # they have just signed out
            await asyncio.to_thread(self._tokens.revoke, holder.id, keeps_links=keeps_links)
            await asyncio.to_thread(self._audit.record, holder.name, "sign-in ended", cause)
