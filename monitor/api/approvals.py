"""Approvals: asking for one, its outcome and evidence, and an analyst's own decision."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from monitor.alerts.approvals import AnalystDecision, Approval, ApprovalSearch, ApprovalStatus
from monitor.alerts.reports.exhibits import Exhibit, exhibits
from monitor.api.common import Caller, Id, Listing, TheApprovals, TheApprover, ThePeople, TheWorkers
from monitor.core.errors import NotFoundError
from monitor.core.names import clean_name
from monitor.pipeline.views import PromptView
from monitor.pipeline.worker import Worker
from monitor.store.pages import Page
from monitor.store.tables import now
from monitor.store.tokens import Holder, Role

router = APIRouter(prefix="/api")


class NewApproval(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    call: str
    participant: str
    person: str
    purpose: str = Field(min_length=1, max_length=500, description="Such as a payment's reference and amount.")


class NewDecision(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    status: Literal["approved", "declined"]
    reason: str = Field(min_length=1, max_length=5000)


@dataclass(frozen=True)
class ShownApproval(Approval):
    prompt: PromptView | None = None


def _only_own(caller: Holder) -> int | None:
    return caller.id if caller.role is Role.PAYMENTS else None


@router.post("/approvals", status_code=201)
async def request_approval(
    request: Request, people: ThePeople, approver: TheApprover, caller: Caller, wanted: NewApproval
) -> Approval:
    """Starts a challenge. Where none can start, the approval is declined at once."""
    key = clean_name(wanted.call), clean_name(wanted.participant)
    person = (await people.claim(wanted.person, key)).name
    approval = await approver.request(key, person, wanted.purpose, caller)
    request.state.audit_detail = f"#{approval.id}, {key[1]} in {key[0]} as {person}, {approval.status}"
    return approval


@router.get("/approvals")
def list_approvals(
    approvals: TheApprovals, caller: Caller, search: Annotated[ApprovalSearch, Query()]
) -> Page[Approval]:
    """The newest first."""
    return approvals.page(search, _only_own(caller))


@router.get("/approvals/{approval_id}")
async def show_approval(
    request: Request, approvals: TheApprovals, workers: TheWorkers, caller: Caller, approval_id: Id
) -> ShownApproval:
    """While it is pending, with the present prompt."""
    approval, prompt = await asyncio.to_thread(approvals.get, approval_id, _only_own(caller)), None
    if approval.status is ApprovalStatus.PENDING:
        with suppress(NotFoundError):
            prompt = (await workers.ask_about((approval.call, approval.participant))).prompt
    request.state.audit_detail = f"answered {approval.status}"
    return ShownApproval(**vars(approval), prompt=prompt)


@router.get("/approvals/{approval_id}/frames")
def show_frames(approvals: TheApprovals, approval_id: Id) -> Listing[Exhibit]:
    return Listing(exhibits("approval", None, approvals.frames(approval_id), None))


@router.delete("/approvals/{approval_id}/prompts/{prompt_id}", status_code=204)
async def skip_prompt(approvals: TheApprovals, workers: TheWorkers, approval_id: Id, prompt_id: str) -> None:
    """The participant cannot follow this prompt, and gets a new series without it."""
    approval = await asyncio.to_thread(approvals.get, approval_id)
    key = approval.call, approval.participant
    await (await workers.holder(key)).worker.call(Worker.skip_prompt, key, prompt_id)


@router.post("/approvals/{approval_id}/decision")
def decide(request: Request, approvals: TheApprovals, caller: Caller, approval_id: Id, own: NewDecision) -> Approval:
    """It is kept beside the service's `status`, under the analyst's name."""
    request.state.audit_detail = own.model_dump_json()
    return approvals.decide(approval_id, AnalystDecision(own.status, own.reason, caller.name, now()))


@router.get("/receipt-key", response_class=Response)
async def receipt_key(approvals: TheApprovals) -> Response:
    """The public key that checks receipts, in PEM."""
    return Response(approvals.public_key, media_type="application/x-pem-file")
