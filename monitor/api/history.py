"""The history of verdicts."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from monitor.alerts.history import FoundSpan, HistorySearch, find_span_page, find_spans
from monitor.alerts.reports.sheets import HISTORY
from monitor.api.common import TheStore
from monitor.api.exports import Zone, spreadsheet
from monitor.store.pages import Page

router = APIRouter(prefix="/api")


@router.get("/history")
def list_history(store: TheStore, search: Annotated[HistorySearch, Query()]) -> Page[FoundSpan]:
    """Each stretch of time in which a participant had one verdict for one reason, the newest first."""
    return find_span_page(store.database, search)


@router.get("/history.csv", response_class=StreamingResponse)
def export_history(store: TheStore, search: Annotated[HistorySearch, Query()], zone: Zone) -> StreamingResponse:
    """All that fit, whatever the page."""
    return spreadsheet("history", HISTORY, search.batches(partial(find_spans, store.database)), zone)
