"""Reading the audit log."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from monitor.alerts.reports.sheets import AUDIT
from monitor.api.common import TheStore
from monitor.api.exports import Zone, spreadsheet
from monitor.store.audit import AuditEntry, AuditSearch
from monitor.store.pages import Page

router = APIRouter(prefix="/api")


@router.get("/audit")
def list_audit(store: TheStore, search: Annotated[AuditSearch, Query()]) -> Page[AuditEntry]:
    """The newest first."""
    return store.audit.page(search)


@router.get("/audit.csv", response_class=StreamingResponse)
def export_audit(store: TheStore, search: Annotated[AuditSearch, Query()], zone: Zone) -> StreamingResponse:
    """All that fit, whatever the page."""
    return spreadsheet("audit", AUDIT, search.batches(store.audit.find), zone)
