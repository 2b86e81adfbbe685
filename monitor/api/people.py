"""Enrolled people and the watchlist."""

import asyncio
from typing import IO, Annotated

from fastapi import APIRouter, Body, Form, Query, Request, Response, UploadFile

from monitor.api.common import Id, Limit, Listing, TheEngine, TheEnroller, ThePeople, TheStore, TheWatchlist
from monitor.core.errors import InputError
from monitor.core.names import clean_name
from monitor.pipeline.enrolment import Enrolment, Person
from monitor.pipeline.references import read_still, read_watched
from monitor.pipeline.watchlist import entry_of
from monitor.store.erasure import Erased
from monitor.store.people import MOST_REFERENCES
from monitor.store.watched import WatchedPerson

router = APIRouter(prefix="/api")
Name = Annotated[str, Form()]
Aliases = Annotated[list[str], Body(embed=True)]
Flag = Annotated[bool, Form()]


def _labelled(photos: list[UploadFile]) -> list[tuple[IO[bytes], str]]:
    if len(photos) > MOST_REFERENCES:
        raise InputError(f"A person can have {MOST_REFERENCES} photos at most.")
    return [(photo.file, photo.filename or "photo") for photo in photos]


@router.get("/people")
def list_people(enroller: TheEnroller) -> Listing[Person]:
    return Listing(enroller.everyone())


@router.post("/people", status_code=201)
async def enroll(
    request: Request,
    engine: TheEngine,
    enroller: TheEnroller,
    people: ThePeople,
    name: Name,
    photos: list[UploadFile],
    watchlist: Flag = False,
) -> Enrolment:
    """Adds reference photos to a new or an enrolled person. If one is refused, none is stored."""

    def add() -> Enrolment:
        portraits = [read_still(file, label, engine) for file, label in _labelled(photos)]
        return enroller.enroll(name, portraits, watchlist=watchlist)

    person = await asyncio.to_thread(add)
    request.state.audit_detail = f"person {person.id}, {person.name}"
    await people.reload()
    return person


@router.put("/people/{person_id}/aliases")
async def set_aliases(
    request: Request, store: TheStore, enroller: TheEnroller, people: ThePeople, person_id: Id, aliases: Aliases
) -> Person:
    await asyncio.to_thread(store.people.set_aliases, person_id, aliases)
    person = await asyncio.to_thread(enroller.person, person_id)
    request.state.audit_detail = ", ".join(person.aliases)
    await people.reload()
    return person


@router.delete("/people/{person_id}")
async def erase_person(
    request: Request, enroller: TheEnroller, store: TheStore, people: ThePeople, person_id: Id
) -> Erased:
    person = await asyncio.to_thread(enroller.person, person_id)
    erased = await asyncio.to_thread(store.eraser.person, person.name)
    request.state.audit_detail = f"{erased.incidents_kept} incidents keep their frames"
    await people.reload()
    return erased


@router.get("/people/{person_id}/photos/{photo_id}", response_class=Response)
def show_photo(store: TheStore, person_id: Id, photo_id: Id) -> Response:
    return Response(store.people.photo(person_id, photo_id), media_type="image/png")


@router.delete("/people/{person_id}/photos/{photo_id}", status_code=204)
async def erase_photo(store: TheStore, enroller: TheEnroller, people: ThePeople, person_id: Id, photo_id: Id) -> None:
    def erase() -> None:
        show_photo(store, person_id, photo_id)
        if enroller.person(person_id).references == 1:
            raise InputError("This is the person's only reference. Add another first, or erase the person.")
        store.eraser.photo(photo_id)

    await asyncio.to_thread(erase)
    await people.reload()


@router.get("/watchlist")
def list_watched(
    store: TheStore, limit: Limit = 100, start: Annotated[str, Query(description="From this name on.")] = ""
) -> Listing[WatchedPerson]:
    return Listing(store.watched.people(limit, start))


@router.post("/watchlist", status_code=201)
async def watch(
    request: Request,
    engine: TheEngine,
    watchlist: TheWatchlist,
    store: TheStore,
    people: ThePeople,
    name: Name,
    photos: list[UploadFile],
    keep_photos: Flag = True,
) -> WatchedPerson:
    """Nobody can claim to be a person who is only on the watchlist."""

    def add() -> WatchedPerson:
        portraits = [read_watched(file, label, engine) for file, label in _labelled(photos)]
        watchlist.add([entry_of(name, each, engine.tracer, keep_photo=keep_photos) for each in portraits])
        return store.watched.people(1, clean_name(name))[0]

    person = await asyncio.to_thread(add)
    request.state.audit_detail = person.name
    await people.reload()
    return person


@router.delete("/watchlist", status_code=204)
async def unwatch(store: TheStore, people: ThePeople, name: str) -> None:
    await asyncio.to_thread(store.eraser.watched, name)
    await people.reload()
