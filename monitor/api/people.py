"""Enrolled people."""

import asyncio
from typing import IO, Annotated

from fastapi import APIRouter, Body, Form, Query, Request, Response, UploadFile
from pydantic import Field

from monitor.api.common import Id, TheEnroller, ThePeople, TheStore
from monitor.core.errors import InputError
from monitor.inference.engine import Engine
from monitor.pipeline.enrolment import Enrolment, Person
from monitor.pipeline.references import Portrait, read_still
from monitor.store.erasure import Erased
from monitor.store.pages import Page, Paging
from monitor.store.people import MOST_REFERENCES

router = APIRouter(prefix="/api/people")
Name = Annotated[str, Form()]
Flag = Annotated[bool, Form()]


class WholeByDefault(Paging):
    limit: int = Field(default=2**31, ge=1, le=2**31, description="By default there is none.")


def labelled(photos: list[UploadFile]) -> list[tuple[IO[bytes], str]]:
    if len(photos) > MOST_REFERENCES:
        raise InputError(f"A person can have {MOST_REFERENCES} photos at most.")
    return [(photo.file, photo.filename or "photo") for photo in photos]


def portraits_in(photos: list[UploadFile], engine: Engine) -> list[Portrait]:
    return [read_still(file, label, engine) for file, label in labelled(photos)]


@router.get("")
def list_people(enroller: TheEnroller, paging: Annotated[WholeByDefault, Query()]) -> Page[Person]:
    return paging.cut(enroller.everyone(paging.q))


async def _enroll(request: Request, who: str | int, photos: list[UploadFile], *, watchlist: bool) -> Enrolment:
    portraits = await asyncio.to_thread(portraits_in, photos, request.state.engine)
    person: Enrolment = await asyncio.to_thread(request.state.enroller.enroll, who, portraits, watchlist=watchlist)
    request.state.audit_detail = f"person {person.id}, {person.name}"
    await request.state.people.reload()
    return person


@router.post("", status_code=201)
async def enroll(request: Request, name: Name, photos: list[UploadFile], watchlist: Flag = False) -> Enrolment:
    """Adds reference photos to a new or an enrolled person. If one is refused, none is stored."""
    return await _enroll(request, name, photos, watchlist=watchlist)


@router.post("/{person_id}/photos", status_code=201)
async def add_photos(request: Request, person_id: Id, photos: list[UploadFile]) -> Enrolment:
    """It never enrols anyone: a person who was erased meanwhile gives 404."""
    return await _enroll(request, person_id, photos, watchlist=False)


@router.put("/{person_id}/name")
async def rename(
    request: Request,
    store: TheStore,
    enroller: TheEnroller,
    people: ThePeople,
    person_id: Id,
    name: Annotated[str, Body(embed=True)],
) -> Person:
    """The old name becomes an alias."""
    old = await asyncio.to_thread(store.people.rename, person_id, name)
    person = await asyncio.to_thread(enroller.person, person_id)
    request.state.audit_detail = f"from {old} to {person.name}"
    await asyncio.to_thread(request.state.tokens.refresh)  # their links have the new name
    await people.reload()
    return person


@router.put("/{person_id}/aliases")
async def set_aliases(
    request: Request,
    store: TheStore,
    enroller: TheEnroller,
    people: ThePeople,
    person_id: Id,
    aliases: Annotated[list[str], Body(embed=True)],
) -> Person:
    await asyncio.to_thread(store.people.set_aliases, person_id, aliases)
    person = await asyncio.to_thread(enroller.person, person_id)
    request.state.audit_detail = f"{person.name}: {', '.join(person.aliases) or 'none'}"
    await people.reload()
    return person


@router.post("/erasure")
async def erase_by_name(
    request: Request, store: TheStore, people: ThePeople, name: Annotated[str, Body(embed=True)]
) -> Erased:
    """Also someone whom only the watchlist or the records know, such as a customer whose link has ended."""
    erased = await asyncio.to_thread(store.eraser.person, name)
    request.state.audit_detail = erased.summary
    await asyncio.to_thread(request.state.tokens.refresh)  # their links have ended
    await people.reload()
    return erased


@router.delete("/{person_id}")
async def erase_person(
    request: Request, enroller: TheEnroller, store: TheStore, people: ThePeople, person_id: Id
) -> Erased:
    person = await asyncio.to_thread(enroller.person, person_id)
    return await erase_by_name(request, store, people, person.name)


@router.get("/{person_id}/photos/{photo_id}", response_class=Response)
def show_photo(store: TheStore, person_id: Id, photo_id: Id) -> Response:
    return Response(store.people.photo(person_id, photo_id), media_type="image/png")


@router.delete("/{person_id}/photos/{photo_id}", status_code=204)
async def erase_photo(
    request: Request, store: TheStore, enroller: TheEnroller, people: ThePeople, person_id: Id, photo_id: Id
) -> None:
    """An open, confirmed or held incident that was judged against it keeps a copy until it is closed."""

    def erase() -> str:
        show_photo(store, person_id, photo_id)
        if (person := enroller.person(person_id)).references == 1:
            raise InputError("This is the person's only reference. Add another first, or erase the person.")
        store.eraser.photo(photo_id)
        return person.name

    request.state.audit_detail = await asyncio.to_thread(erase)
    await people.reload()
