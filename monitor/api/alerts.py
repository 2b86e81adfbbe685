"""Alerts: search, export, and the work on one incident."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from monitor.alerts.detail import AlertDetail, load_detail
from monitor.alerts.records import Alert, Finding, Kind
from monitor.alerts.reports.export import report, signed_export
from monitor.alerts.reports.sheets import ALERTS
from monitor.alerts.search import Search, find, find_page
from monitor.alerts.triage import Change
from monitor.alerts.wording import deed
from monitor.api.common import (
    Caller,
    Id,
    TheApprovals,
    TheEngine,
    ThePeople,
    TheStore,
    TheTokens,
    TheWorkers,
    TheWriter,
    attachment,
)
from monitor.api.exports import Zone, spreadsheet
from monitor.core.errors import InputError
from monitor.core.names import clean_name
from monitor.core.pictures import from_png
from monitor.decision.features import Picture
from monitor.pipeline.worker import Worker
from monitor.store.keys import receipt_key
from monitor.store.pages import Page, RowId
from monitor.store.tokens import Role

router = APIRouter(prefix="/api")


class NewIncident(BaseModel):
    """From an approval, or from a participant who is in a call now."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    reason: str = Field(min_length=1, max_length=1000)
    approval_id: RowId | None = None
    call: str | None = None
    participant: str | None = None


@router.post("/alerts", status_code=201)
async def open_incident(
    request: Request,
    approvals: TheApprovals,
    people: ThePeople,
    workers: TheWorkers,
    writer: TheWriter,
    caller: Caller,
    wanted: NewIncident,
) -> Alert:
    """Until it is closed, the participant is not verified and nothing in the call is approved."""
    claims: str | None
    if wanted.approval_id and not (wanted.call or wanted.participant):
        approval = await asyncio.to_thread(approvals.get, wanted.approval_id)
        frames = await asyncio.to_thread(approvals.frames, approval.id)
        key, claims = (approval.call, approval.participant), approval.person
        pictures = [Picture(from_png(png), 1, at_s) for at_s, png in frames]
    elif wanted.call and wanted.participant and not wanted.approval_id:
        key = clean_name(wanted.call), clean_name(wanted.participant)
        claims, pictures = await (await workers.holder(key)).worker.call(Worker.pictures, key)
    else:
        raise InputError("Name either an approval_id, or a call and a participant.")
    claim, reason = people.directory.claim(claims), f"{caller.name} opened it: {wanted.reason}"
    portrait_id, at_s = claim.references[0].id if claim else None, pictures[-1].at_s if pictures else 0
    finding = Finding(*key, claims, Kind.MANUAL, reason, at_s=at_s, pictures=pictures, portrait_id=portrait_id)
    alert = await writer.write(finding)
    if wanted.approval_id:
        await asyncio.to_thread(approvals.link, wanted.approval_id, alert.id)
    request.state.audit_detail = f"#{alert.id}, {key[1]} in {key[0]}"
    return alert


@router.get("/alerts")
def list_alerts(store: TheStore, search: Annotated[Search, Query()]) -> Page[Alert]:
    """The newest first."""
    return find_page(store.database, search)


@router.get("/alerts.csv", response_class=StreamingResponse)
def export_alerts(store: TheStore, search: Annotated[Search, Query()], zone: Zone) -> StreamingResponse:
    """All that fit, whatever the page."""
    newest_first = search.model_copy(update={"changed_after": None})
    return spreadsheet("alerts", ALERTS, newest_first.batches(partial(find, store.database)), zone)


@router.get("/alerts/{alert_id}")
def show_incident(store: TheStore, engine: TheEngine, alert_id: Id) -> AlertDetail:
    return load_detail(store.database, engine, alert_id)


@router.get("/alerts/{alert_id}/report", response_class=HTMLResponse)
def export_report(store: TheStore, engine: TheEngine, caller: Caller, alert_id: Id, zone: Zone) -> HTMLResponse:
    page = report(show_incident(store, engine, alert_id), caller.name, zone)
    return HTMLResponse(page, headers=attachment(f"incident-{alert_id}.html"))


@router.get("/alerts/{alert_id}/export", response_class=Response)
def export_evidence(store: TheStore, engine: TheEngine, caller: Caller, alert_id: Id, zone: Zone) -> Response:
    """A ZIP file of the report and the pictures, signed with the key of the receipts."""
    archive = signed_export(show_incident(store, engine, alert_id), caller.name, zone, receipt_key(store.database))
    return Response(archive, 200, attachment(f"incident-{alert_id}.zip"), "application/zip")


@router.patch("/alerts/{alert_id}")
async def change_incident(
    request: Request, writer: TheWriter, tokens: TheTokens, caller: Caller, alert_id: Id, change: Change
) -> Alert:
    """With `revision`, a change of status since then gives 409, and the assignee must be one of `/api/assignees`."""
    if change.legal_hold is False and caller.role is not Role.ADMIN:
        raise HTTPException(403, "Only an admin may release a legal hold.")
    if (
        change.assignee
        and change.revision is not None
        and change.assignee not in await asyncio.to_thread(tokens.assignees)
    ):
        raise InputError(f"{change.assignee[:40]!r} is neither an analyst nor an admin.")
    request.state.audit_detail = "; ".join(deed(*step) for step in change.steps)
    return await writer.change(alert_id, change, caller.name)
