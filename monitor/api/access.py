"""Tokens, participants' links and the audit log."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from monitor.api.common import Before, Caller, Id, Limit, Listing, Running, base_url
from monitor.core.names import clean_name
from monitor.core.streams import StreamSpec
from monitor.store.audit import AuditEntry
from monitor.store.tokens import Holder, Role, Tokens

router = APIRouter(prefix="/api")


class NewToken(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    role: Role
    days: float | None = Field(None, gt=0, le=3650, description="Until it expires; by default it does not.")


class NewLink(BaseModel):
    model_config = ConfigDict(extra="forbid")

    call: str
    participant: str
    claims: str | None = None
    gallery: bool = Field(False, description="For a host, who shares the meeting's tab instead of a camera.")
    minutes: float = Field(15, gt=0, le=240)


@dataclass(frozen=True)
class Issued(Holder):
    token: str
    """Shown only this once."""
    url: str | None = None


def _tokens(request: Request) -> Tokens:
    tokens: Tokens = request.state.tokens
    return tokens


@router.get("/me")
async def who_am_i(caller: Caller) -> Holder:
    return caller


@router.delete("/me", status_code=204)
def sign_out(request: Request, caller: Caller) -> None:
    """Ends a session that began with OpenID Connect. Any other token stays valid."""
    if caller.kind == "session":
        _tokens(request).revoke(caller.id)


@router.get("/tokens")
async def list_tokens(request: Request) -> Listing[Holder]:
    return Listing(_tokens(request).everyone())


@router.post("/tokens", status_code=201)
def issue_token(request: Request, wanted: NewToken) -> Issued:
    lasts = timedelta(days=wanted.days) if wanted.days else None
    holder, token = _tokens(request).issue(clean_name(wanted.name), wanted.role, "token", lasts=lasts)
    request.state.audit_detail = f"#{holder.id}, {holder.name}, {holder.role}"
    return Issued(**vars(holder), token=token)


@router.delete("/tokens/{token_id}", status_code=204)
async def revoke_token(request: Request, service: Running, token_id: Id) -> None:
    """Its event sockets and its streams end too."""
    request.state.audit_detail = (await asyncio.to_thread(_tokens(request).revoke, token_id)).name
    posts = [post for post in service.board.posts.values() if not post.is_silent]
    await asyncio.gather(*(post.worker.revoke(token_id) for post in posts), return_exceptions=True)


@router.post("/links", status_code=201)
async def issue_link(request: Request, service: Running, wanted: NewLink) -> Issued:
    """A page and a token with which one participant can publish to one call, under a claim that they cannot change."""
    claims = await service.claimed(wanted.claims)
    seat = StreamSpec.checked(wanted.call, wanted.participant, claims, wanted.gallery)
    holder, token = await asyncio.to_thread(
        _tokens(request).issue,
        seat.participant,
        Role.INGEST,
        "link",
        lasts=timedelta(minutes=wanted.minutes),
        seat=seat,
    )
    request.state.audit_detail = f"#{holder.id}, {seat.participant} in {seat.call}, claims {claims or 'nobody'}"
    return Issued(**vars(holder), token=token, url=f"{base_url(request)}/join.html#token={token}")


@router.get("/audit")
def audit_log(service: Running, limit: Limit = 100, before: Before = None) -> Listing[AuditEntry]:
    """The newest first."""
    return Listing(service.store.audit.newest(limit, before))
