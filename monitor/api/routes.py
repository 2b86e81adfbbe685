"""People, calls, alerts and the event websocket."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import APIRouter, Depends, Form, HTTPException, Path, Query, UploadFile, WebSocket, WebSocketDisconnect
from starlette.requests import HTTPConnection

from monitor.alerts.events import Subscription
from monitor.alerts.log import Alert
from monitor.errors import InputError
from monitor.live.service import Service
from monitor.live.views import CallView
from monitor.references import find_portrait
from monitor.sources.photos import read_photo
from monitor.store.people import MOST_REFERENCES, Person

T = TypeVar("T")
router = APIRouter(prefix="/api")
_LARGEST_ID = 2**63 - 1


@dataclass(frozen=True)
class Listing(Generic[T]):
    items: list[T]


async def _service(connection: HTTPConnection) -> Service:
    service: Service = connection.state.service
    return service


Running = Annotated[Service, Depends(_service)]


@router.get("/calls")
async def list_calls(service: Running) -> Listing[CallView]:
    return Listing(service.calls())


@router.get("/alerts")
def list_alerts(
    service: Running,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[int | None, Query(ge=1, le=_LARGEST_ID, description="Only alerts with a lower id.")] = None,
) -> Listing[Alert]:
    """The newest first."""
    return Listing(service.alerts.newest(limit, before))


@router.get("/people")
def list_people(service: Running) -> Listing[Person]:
    return Listing(service.people.everyone())


@router.post("/people", status_code=201)
async def enroll(
    service: Running, name: Annotated[str, Form()], photos: list[UploadFile], watchlist: Annotated[bool, Form()] = False
) -> Person:
    """Adds reference photos to a new or an enrolled person. If one is refused, none is stored."""
    if len(photos) > MOST_REFERENCES:
        raise InputError(f"A person can have {MOST_REFERENCES} references at most.")

    def store() -> Person:
        named = ((photo.file, photo.filename or "photo") for photo in photos)
        portraits = [find_portrait(read_photo(file, label), label, service.engine.detector) for file, label in named]
        return service.people.enroll(name, portraits, watchlist=watchlist)

    person = await asyncio.to_thread(store)
    await service.reload_gallery()
    return person


@router.delete("/people/{person_id}", status_code=204)
async def remove_person(service: Running, person_id: Annotated[int, Path(ge=1, le=_LARGEST_ID)]) -> None:
    if not await asyncio.to_thread(service.people.remove, person_id):
        raise HTTPException(404, "There is no such person.")
    await service.reload_gallery()


@router.websocket("/events")
async def events(service: Running, socket: WebSocket) -> None:
    with service.events.subscribe() as subscription:
        await socket.accept("unmask" if "unmask" in socket.scope["subprotocols"] else None)
        subscription.set_state(service.calls_event())
        async with asyncio.TaskGroup() as tasks:
            sending = tasks.create_task(_send(socket, subscription))
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
            sending.cancel()


async def _send(socket: WebSocket, subscription: Subscription) -> None:
    with suppress(WebSocketDisconnect):
        async for message in subscription:
            await socket.send_text(message)
        await socket.close(1013, "Too far behind; reconnect and reload the alerts.")
