"""Enrolled people and the watchlist."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Body, Form, Query, Request, Response, UploadFile

from monitor.api.common import Id, Limit, Listing, Running
from monitor.core.errors import InputError
from monitor.core.names import clean_name
from monitor.pipeline.references import find_portrait, read_watched
from monitor.sources.photos import read_photo
from monitor.store.erasure import Erased
from monitor.store.people import MOST_REFERENCES, Enrolment, Person
from monitor.store.watched import WatchedPerson, entry_of

router = APIRouter(prefix="/api")
Name = Annotated[str, Form()]
Flag = Annotated[bool, Form()]


def _labelled(photos: list[UploadFile]) -> list[tuple[UploadFile, str]]:
    if len(photos) > MOST_REFERENCES:
        raise InputError(f"A person can have {MOST_REFERENCES} photos at most.")
    return [(photo, photo.filename or "photo") for photo in photos]


@router.get("/people")
def list_people(service: Running) -> Listing[Person]:
    return Listing(service.store.people.everyone())


@router.post("/people", status_code=201)
async def enroll(
    request: Request, service: Running, name: Name, photos: list[UploadFile], watchlist: Flag = False
) -> Enrolment:
    """Adds reference photos to a new or an enrolled person. If one is refused, none is stored."""

    def store() -> Enrolment:
        detector = service.engine.detector
        portraits = [
            find_portrait(read_photo(photo.file, label), label, detector) for photo, label in _labelled(photos)
        ]
        return service.store.people.enroll(name, portraits, watchlist=watchlist)

    person = await asyncio.to_thread(store)
    request.state.audit_detail = f"person {person.id}, {person.name}"
    await service.desk.reload()
    return person


@router.put("/people/{person_id}/aliases")
async def set_aliases(
    request: Request, service: Running, person_id: Id, aliases: Annotated[list[str], Body(embed=True)]
) -> Person:
    person = await asyncio.to_thread(service.store.people.set_aliases, person_id, aliases)
    request.state.audit_detail = ", ".join(person.aliases)
    await service.desk.reload()
    return person


@router.delete("/people/{person_id}")
async def erase_person(request: Request, service: Running, person_id: Id) -> Erased:
    person = await asyncio.to_thread(service.store.people.person, person_id)
    erased = await asyncio.to_thread(service.store.eraser.person, person.name)
    request.state.audit_detail = f"{erased.incidents_kept} incidents keep their frames"
    await service.desk.reload()
    return erased


@router.get("/people/{person_id}/photos/{photo_id}", response_class=Response)
def show_photo(service: Running, person_id: Id, photo_id: Id) -> Response:
    return Response(service.store.people.photo(person_id, photo_id), media_type="image/png")


@router.delete("/people/{person_id}/photos/{photo_id}", status_code=204)
async def erase_photo(service: Running, person_id: Id, photo_id: Id) -> None:
    def erase() -> None:
        show_photo(service, person_id, photo_id)
        if service.store.people.person(person_id).references == 1:
            raise InputError("This is the person's only reference. Add another first, or erase the person.")
        service.store.eraser.photo(photo_id)

    await asyncio.to_thread(erase)
    await service.desk.reload()


@router.get("/watchlist")
def list_watched(
    service: Running, limit: Limit = 100, start: Annotated[str, Query(description="From this name on.")] = ""
) -> Listing[WatchedPerson]:
    return Listing(service.store.watched.people(limit, start))


@router.post("/watchlist", status_code=201)
async def watch(
    request: Request, service: Running, name: Name, photos: list[UploadFile], keep_photos: Flag = True
) -> WatchedPerson:
    """Nobody can claim to be a person who is only on the watchlist."""

    def store() -> WatchedPerson:
        portraits = [read_watched(photo.file, label, service.engine) for photo, label in _labelled(photos)]
        service.store.watched.add(
            [entry_of(name, each, service.engine.tracer, keep_photo=keep_photos) for each in portraits]
        )
        return service.store.watched.people(1, clean_name(name))[0]

    person = await asyncio.to_thread(store)
    request.state.audit_detail = person.name
    await service.desk.reload()
    return person


@router.delete("/watchlist", status_code=204)
async def unwatch(service: Running, name: str) -> None:
    await asyncio.to_thread(service.store.eraser.watched, name)
    await service.desk.reload()
