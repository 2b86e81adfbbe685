"""Alerts: search, export, and the work on one incident."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import HTMLResponse, StreamingResponse

from monitor.alerts.detail import AlertDetail, load_detail
from monitor.alerts.records import Alert
from monitor.alerts.reports.pages import render
from monitor.alerts.search import Search, as_csv, find
from monitor.alerts.triage import Change
from monitor.api.common import Caller, Id, Listing, TheEngine, TheStore, TheWriter, attachment
from monitor.store.tokens import Role

router = APIRouter(prefix="/api")


@router.get("/alerts")
def list_alerts(store: TheStore, search: Annotated[Search, Query()]) -> Listing[Alert]:
    """The newest first."""
    return Listing(find(store.database, search))


@router.get("/alerts.csv", response_class=StreamingResponse)
def export_alerts(store: TheStore, search: Annotated[Search, Query()]) -> StreamingResponse:
    """All that match, whatever the limit."""
    return StreamingResponse(as_csv(store.database, search), 200, attachment("alerts.csv"), "text/csv")


@router.get("/alerts/{alert_id}")
def show_incident(store: TheStore, engine: TheEngine, alert_id: Id) -> AlertDetail:
    return load_detail(store.database, engine, alert_id)


@router.get("/alerts/{alert_id}/report", response_class=HTMLResponse)
def export_incident(store: TheStore, engine: TheEngine, caller: Caller, alert_id: Id) -> HTMLResponse:
    page = render("incident", **vars(show_incident(store, engine, alert_id)), exported_by=caller.name)
    return HTMLResponse(page, headers=attachment(f"incident-{alert_id}.html"))


@router.patch("/alerts/{alert_id}")
async def change_incident(request: Request, writer: TheWriter, caller: Caller, alert_id: Id, change: Change) -> Alert:
    if change.legal_hold is False and caller.role is not Role.ADMIN:
        raise HTTPException(403, "Only an admin may release a legal hold.")
    request.state.audit_detail = change.model_dump_json(exclude_unset=True)
    return await writer.change(alert_id, change, caller.name)
