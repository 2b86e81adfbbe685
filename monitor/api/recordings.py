"""Uploaded recordings."""

import asyncio
import tempfile
from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.requests import ClientDisconnect

from monitor.api.common import Caller, Id, ThePeople, TheUploads
from monitor.core.errors import InputError
from monitor.core.names import clean_name
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.pipeline.uploads import Review
from monitor.store.pages import NewestFirst, Page

router = APIRouter(prefix="/api/recordings")
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


@router.post("", status_code=202, openapi_extra={"requestBody": {"required": True, "content": _BINARY}})
async def upload(
    request: Request, people: ThePeople, uploads: TheUploads, name: str, claims: str = "", gallery: bool = False
) -> Review:
    """The body is the video. It is reviewed in the background, and not kept."""
    if claims and gallery:
        raise InputError("A gallery claims nobody as a whole. Its faces are looked for among everyone enrolled.")
    name, claim = clean_name(name), await people.claim(claims) if claims else None
    uploads.check_room()
    file = tempfile.TemporaryFile(dir=request.state.settings.data)  # noqa: SIM115
    try:
        async for chunk in request.stream():
            await asyncio.to_thread(file.write, chunk)
        file.seek(0)
        return await uploads.add(name, file, GalleryAssigner(people.directory.identity_index) if gallery else claim)
    except ClientDisconnect as error:
        file.close()
        raise InputError("The upload was broken off.") from error
    except BaseException:
        file.close()
        raise


@router.get("")
def list_recordings(uploads: TheUploads, search: Annotated[NewestFirst, Query()]) -> Page[Review]:
    """The newest first, without their timelines. `q` is looked for in the name and the claim."""
    return uploads.page(search)


@router.get("/{recording_id}")
def show_recording(uploads: TheUploads, recording_id: Id) -> Review:
    """Its incidents are in `/api/alerts?recording_id=`."""
    return uploads.review(recording_id)


@router.post("/{recording_id}/cancel")
def cancel_review(request: Request, uploads: TheUploads, caller: Caller, recording_id: Id) -> Review:
    """It ends as `failed` and `cancelled`, and the video is deleted."""
    review = uploads.cancel(recording_id, caller.name)
    request.state.audit_detail = review.name
    return review
