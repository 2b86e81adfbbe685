"""Tokens and join links."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from monitor.api.common import Caller, Id, Listing, ThePeople, TheTokens, TheWorkers, base_url
from monitor.core.names import clean_name
from monitor.core.streams import StreamSpec
from monitor.pipeline.worker import Worker
from monitor.store.tokens import Holder, Role

router = APIRouter(prefix="/api")


class NewToken(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    role: Role
    days: float | None = Field(None, gt=0, le=3650, description="Until it expires; by default it does not.")


class NewJoinLink(BaseModel):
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


@router.get("/me")
async def who_am_i(caller: Caller) -> Holder:
    return caller


@router.delete("/me", status_code=204)
def sign_out(tokens: TheTokens, caller: Caller) -> None:
    """Ends a session that began with OpenID Connect. Any other token stays valid."""
    if caller.kind == "session":
        tokens.revoke(caller.id)


@router.get("/tokens")
async def list_tokens(tokens: TheTokens) -> Listing[Holder]:
    return Listing(tokens.everyone())


@router.post("/tokens", status_code=201)
def issue_token(request: Request, tokens: TheTokens, wanted: NewToken) -> Issued:
    lasts = timedelta(days=wanted.days) if wanted.days else None
    holder, token = tokens.issue(clean_name(wanted.name), wanted.role, "token", lasts=lasts)
    request.state.audit_detail = f"#{holder.id}, {holder.name}, {holder.role}"
    return Issued(**vars(holder), token=token)


@router.delete("/tokens/{token_id}", status_code=204)
async def revoke_token(request: Request, tokens: TheTokens, workers: TheWorkers, token_id: Id) -> None:
    """Its event sockets and its streams end too."""
    request.state.audit_detail = (await asyncio.to_thread(tokens.revoke, token_id)).name
    handles = [handle for handle in workers.handles.values() if not handle.is_silent]
    await asyncio.gather(*(handle.worker.call(Worker.revoke, token_id) for handle in handles), return_exceptions=True)


@router.post("/links", status_code=201)
async def issue_join_link(request: Request, people: ThePeople, tokens: TheTokens, wanted: NewJoinLink) -> Issued:
    """A page and a token with which one participant can publish to one call, under a claim that they cannot change."""
    claims = await people.enrolled_name(wanted.claims)
    spec = StreamSpec.checked(wanted.call, wanted.participant, claims, wanted.gallery)
    lasts = timedelta(minutes=wanted.minutes)
    holder, token = await asyncio.to_thread(tokens.issue, spec.participant, Role.INGEST, "link", lasts=lasts, seat=spec)
    request.state.audit_detail = f"#{holder.id}, {spec.participant} in {spec.call}, claims {claims or 'nobody'}"
    return Issued(**vars(holder), token=token, url=f"{base_url(request)}/join.html#token={token}")
