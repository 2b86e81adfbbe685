"""The WHIP endpoint (RFC 9725)."""

from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response

from monitor.api.common import Caller, Running
from monitor.names import clean_name
from monitor.sources.whip import WhipReceiver
from monitor.store.tokens import Holder

router = APIRouter(prefix="/whip/{call}/{participant}")
_SDP = "application/sdp"


def _allowed_claim(caller: Holder, call: str, participant: str, claims: str) -> str:
    if not (seat := caller.seat):
        return claims
    if (clean_name(call), clean_name(participant)) != (seat.call, seat.participant) or claims not in ("", seat.claims):
        raise HTTPException(403, "This link is for another call, participant or claim.")
    return seat.claims or ""


@router.post(
    "",
    status_code=201,
    response_class=Response,
    openapi_extra={"requestBody": {"required": True, "content": {_SDP: {"schema": {"type": "string"}}}}},
)
async def publish(
    request: Request, service: Running, caller: Caller, call: str, participant: str, claims: str = ""
) -> Response:
    """Takes an SDP offer and returns the answer. `claims` is the enrolled person whom the participant says they are."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _SDP:
        raise HTTPException(415, f"Send the offer as {_SDP}.")
    receiver: WhipReceiver = request.state.whip
    offer = (await request.body()).decode(errors="replace")
    claims = _allowed_claim(caller, call, participant, claims)
    claimed = (await service.claim(claims)).name if claims else None
    session_id, answer = await receiver.publish(clean_name(call), clean_name(participant), claimed, offer, caller.id)
    request.state.audit_detail = f"claims {claimed or 'nobody'}"
    location = f"/whip/{quote(call, safe='')}/{quote(participant, safe='')}/{session_id}"
    return Response(answer, 201, {"Location": location}, _SDP)


@router.delete("/{session_id}", response_class=Response)
async def hang_up(request: Request, call: str, participant: str, session_id: str) -> None:
    receiver: WhipReceiver = request.state.whip
    if not receiver.hang_up(clean_name(call), clean_name(participant), session_id):
        raise HTTPException(404, "There is no such session.")
