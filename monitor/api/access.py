"""Tokens and join links."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from monitor.api.common import Caller, Id, Listing, TheEngine, ThePeople, TheStore, TheTokens, base_url
from monitor.api.people import WholeByDefault, portraits_in
from monitor.core.errors import ConflictError, InputError
from monitor.core.names import clean_name, fits
from monitor.core.pictures import to_png
from monitor.core.streams import StreamSpec, usable_name
from monitor.pipeline.references import doubts_about
from monitor.store.customers import customer_name
from monitor.store.pages import Page
from monitor.store.tokens import Holder, Role

router = APIRouter(prefix="/api")
Minutes = Annotated[float, Field(gt=0, le=240, description="Until the link expires.")]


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
    minutes: Minutes = 15


class NewCustomerLink(BaseModel):
    model_config = ConfigDict(extra="forbid")

    customer: str = Field(description="Your own number for them.")
    photo: UploadFile = Field(description="A photo of their face, or of their ID document.")
    call: str = Field("", description="By default the customer has a call of their own.")
    participant: str = Field("", description="Their name. By default it is their number.")
    minutes: Minutes = 15


@dataclass(frozen=True)
class ListedToken(Holder):
    expired: bool


@dataclass(frozen=True)
class Issued(Holder):
    token: str
    """Shown only this once."""
    url: str | None = None


@dataclass(frozen=True, kw_only=True)
class CustomerLink(Issued):
    person: str
    """Whom an approval is to be asked for."""
    warnings: list[str]


@router.get("/me")
async def who_am_i(caller: Caller) -> Holder:
    return caller


@router.delete("/me", status_code=204)
def sign_out(tokens: TheTokens, caller: Caller) -> None:
    """Ends a session that began with OpenID Connect. Any other token stays valid."""
    if caller.kind == "session":
        tokens.revoke(caller.id, keeps_links=True)


@router.get("/tokens")
async def list_tokens(tokens: TheTokens, paging: Annotated[WholeByDefault, Query()]) -> Page[ListedToken]:
    """The expired ones come last, and are listed for a day."""
    found = [
        each
        for each in tokens.everyone()
        if fits(paging.q, each.name, each.role, each.seat.call if each.seat else None)
    ]
    listed = [ListedToken(**vars(each), expired=tokens.has_expired(each)) for each in found]
    return paging.cut(sorted(listed, key=lambda each: each.expired))


@router.get("/assignees")
def list_assignees(tokens: TheTokens) -> Listing[str]:
    """Who can be given an incident."""
    return Listing(tokens.assignees())


@router.post("/tokens", status_code=201)
def issue_token(request: Request, tokens: TheTokens, wanted: NewToken) -> Issued:
    lasts = timedelta(days=wanted.days) if wanted.days else None
    holder, token = tokens.issue(clean_name(wanted.name), wanted.role, "token", lasts=lasts)
    request.state.audit_detail = f"#{holder.id}, {holder.name}, {holder.role}"
    return Issued(**vars(holder), token=token)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(request: Request, tokens: TheTokens, token_id: Id) -> None:
    """Its event sockets, its streams and the links that it made end too."""
    request.state.audit_detail = tokens.revoke(token_id).name


def _link(request: Request, spec: StreamSpec, minutes: float) -> Issued:
    lasts, maker = timedelta(minutes=minutes), request.state.caller.id
    holder, token = request.state.tokens.issue(
        spec.participant, Role.INGEST, "link", lasts=lasts, seat=spec, issued_by=maker
    )
    request.state.audit_detail = f"#{holder.id}, {spec.participant} in {spec.call}, claims {spec.claims or 'nobody'}"
    return Issued(**vars(holder), token=token, url=f"{base_url(request)}/join.html#token={token}")


@router.post("/links", status_code=201)
async def issue_join_link(request: Request, people: ThePeople, wanted: NewJoinLink) -> Issued:
    """A page and a token with which one participant can publish to one call, under a claim that they cannot change."""
    claims = await people.enrolled_name(wanted.claims)
    spec = StreamSpec.checked(wanted.call, wanted.participant, claims, wanted.gallery)
    return await asyncio.to_thread(_link, request, spec, wanted.minutes)


@router.post("/customer-links", status_code=201)
async def issue_customer_link(
    request: Request,
    engine: TheEngine,
    store: TheStore,
    tokens: TheTokens,
    people: ThePeople,
    wanted: Annotated[NewCustomerLink, Form(media_type="multipart/form-data")],
) -> CustomerLink:
    """A link whose participant is checked against the photo, which is deleted when the link ends."""
    name = customer_name(wanted.customer)
    own = usable_name(name) or name
    spec = StreamSpec.checked(wanted.call or own, wanted.participant or own, name, False)
    seats = (each.seat for each in tokens.everyone() if each.seat and not tokens.has_expired(each))
    if any(seat.key == spec.key and seat.claims != name for seat in seats):
        raise ConflictError(f"{spec.participant} in {spec.call} has a link under another claim. Name another call.")

    def issue() -> CustomerLink:
        portrait = portraits_in([wanted.photo], engine)[0].embedded(engine)
        assert portrait.reference
        link = _link(request, spec, wanted.minutes)
        try:
            store.customers.add(name, link.id, to_png(portrait.head), portrait.reference, engine.id)
        except InputError:
            tokens.revoke(link.id)
            raise
        tokens.refresh()
        return CustomerLink(**vars(link), person=name, warnings=doubts_about(portrait.reference, engine.limits))

    link = await asyncio.to_thread(issue)
    await people.reload()
    return link
