"""Uploaded recordings."""

import asyncio
import tempfile

from fastapi import APIRouter, Request

from monitor.api.common import Before, Id, Limit, Listing, ThePeople, TheUploads
from monitor.core.errors import InputError
from monitor.core.names import clean_name
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.pipeline.uploads import Review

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
    except BaseException:
        file.close()
        raise


@router.get("")
def list_recordings(uploads: TheUploads, limit: Limit = 100, before: Before = None) -> Listing[Review]:
    """The newest first, without their timelines."""
    return Listing(uploads.newest(limit, before))


@router.get("/{recording_id}")
def show_recording(uploads: TheUploads, recording_id: Id) -> Review:
    """Its incidents are in `/api/alerts?recording_id=`."""
    return uploads.review(recording_id)
