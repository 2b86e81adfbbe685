"""The webhooks' receivers, the messages that they have not taken, and sending those again."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Request
from pydantic import Field

from monitor.alerts.outbox import Delivery, Receiver
from monitor.api.common import Listing, TheOutbox
from monitor.store.pages import Page, Paging

router = APIRouter(prefix="/api/webhooks")


class DeliverySearch(Paging):
    webhook: str | None = None
    failed: bool | None = Field(default=None, description="Only those that were given up, or only the others.")


@router.get("")
def list_receivers(outbox: TheOutbox) -> Listing[Receiver]:
    return Listing(outbox.receivers())


@router.get("/deliveries")
def list_deliveries(outbox: TheOutbox, search: Annotated[DeliverySearch, Query()]) -> Page[Delivery]:
    """Those that were given up come first."""
    return outbox.deliveries(search, search.webhook, search.failed)


@router.post("/deliveries/{message_id}/retry", status_code=204)
def retry_delivery(outbox: TheOutbox, message_id: str) -> None:
    outbox.retry_message(message_id)


@router.post("/retry", status_code=204)
def retry_deliveries(request: Request, outbox: TheOutbox, webhook: Annotated[str, Body(embed=True)]) -> None:
    """All that one receiver has not taken."""
    outbox.retry_all(webhook)
    request.state.audit_detail = webhook


@router.delete("/deliveries/{message_id}", status_code=204)
def discard_delivery(outbox: TheOutbox, message_id: str) -> None:
    outbox.discard(message_id)
