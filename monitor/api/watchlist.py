"""The watchlist."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from monitor.api.common import Id, Listing, TheEngine, ThePeople, TheStore
from monitor.api.people import Flag, Name, labelled
from monitor.core.errors import NotFoundError
from monitor.pipeline.references import read_watched
from monitor.pipeline.watchlist import driver_entry, entry_of
from monitor.store.pages import Page, Paging, RowId
from monitor.store.watched import Entry, WatchedEntry, WatchedPerson

router = APIRouter(prefix="/api/watchlist")
Enrolled = Annotated[bool | None, Query(description="Only the enrolled person of this name, or only the suspect.")]


class WatchlistSearch(Paging):
    start: str = Field(default="", description="From this name on.")


class NewDriver(BaseModel):
    model_config = ConfigDict(extra="forbid")

    alert_id: RowId
    name: str


@dataclass(frozen=True)
class Added(WatchedPerson):
    warnings: list[str]


@router.get("")
def list_watched(store: TheStore, search: Annotated[WatchlistSearch, Query()]) -> Page[WatchedPerson]:
    return store.watched.search(search, search.start)


async def _add(request: Request, entries: list[tuple[str, Entry]]) -> Added:
    """`entries` are one person's, each with where it came from."""
    watchlist, store, name = request.state.watchlist, request.state.store, entries[0][1].name
    warnings = await asyncio.to_thread(watchlist.doubts_about, entries)
    await asyncio.to_thread(watchlist.add, [entry for _, entry in entries])
    person = await asyncio.to_thread(store.watched.newest, name)
    request.state.audit_detail = person.name
    await request.state.people.reload()
    return Added(**vars(person), warnings=warnings)


@router.post("", status_code=201)
async def watch(
    request: Request, engine: TheEngine, name: Name, photos: list[UploadFile], keep_photos: Flag = True
) -> Added:
    """Nobody can claim to be a person who is only on the watchlist."""

    def read() -> list[tuple[str, Entry]]:
        portraits = [read_watched(file, label, engine) for file, label in labelled(photos)]
        return [(each.name, entry_of(name, each, engine.tracer, keep_photo=keep_photos)) for each in portraits]

    return await _add(request, await asyncio.to_thread(read))


@router.post("/drivers", status_code=201)
async def watch_driver(request: Request, store: TheStore, engine: TheEngine, wanted: NewDriver) -> Added:
    """Adds whoever sat at the camera in a swap or impostor incident."""
    entry = await asyncio.to_thread(driver_entry, store.database, engine, wanted.alert_id, wanted.name)
    return await _add(request, [(f"Incident {wanted.alert_id}", entry)])


@router.delete("", status_code=204)
async def unwatch(request: Request, store: TheStore, people: ThePeople, name: str, enrolled: Enrolled = None) -> None:
    await asyncio.to_thread(store.eraser.watched, name, enrolled=enrolled)
    request.state.audit_detail = name
    await people.reload()


@router.get("/entries")
def list_entries(store: TheStore, name: str, enrolled: Enrolled = None) -> Listing[WatchedEntry]:
    return Listing(store.watched.entries_of(name, enrolled=enrolled))


@router.get("/entries/{entry_id}/photo", response_class=Response)
def show_entry_photo(store: TheStore, entry_id: Id) -> Response:
    if not (png := store.watched.entry(entry_id).head_png):
        raise NotFoundError("This entry has no photo.")
    return Response(png, media_type="image/png")


@router.delete("/entries/{entry_id}", status_code=204)
async def remove_entry(request: Request, store: TheStore, people: ThePeople, entry_id: Id) -> None:
    request.state.audit_detail = (await asyncio.to_thread(store.watched.entry, entry_id)).name
    await asyncio.to_thread(store.eraser.entry, entry_id)
    await people.reload()
