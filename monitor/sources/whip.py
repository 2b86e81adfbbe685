"""Receives WebRTC video from a sender that publishes it over WHIP."""

from aiortc import RTCSessionDescription

from monitor.core.errors import InputError
from monitor.sources.ice import Network
from monitor.sources.offers import MOST_CANDIDATES, finish_answer, read_fragment, screen_offer
from monitor.sources.rtc import SDP_ERRORS, AbsentVideo, RtcVideo
from monitor.sources.rtc_internals import discard_audio

_GIVE_UP_AFTER_S = 20.0


async def accept(offer: str, network: Network) -> tuple[RtcVideo, str]:
    """Returns the video and the answer."""
    screened, peer = screen_offer(offer, reach_out=network.reaches_out), network.peer()
    try:
        await peer.setRemoteDescription(RTCSessionDescription(screened, "offer"))
        for transceiver in peer.getTransceivers():
            transceiver.direction = "recvonly"  # RFC 9725 wants it of audio too, and GStreamer hangs up otherwise
        has_video = any(each.kind == "video" and each.receiver.track for each in peer.getTransceivers())
        video = (RtcVideo if has_video else AbsentVideo)(peer, _GIVE_UP_AFTER_S)
        answer = await network.describe(peer, *network.addresses_for(offer))
        discard_audio(peer)
        return video, finish_answer(answer)
    except BaseException as error:
        await peer.close()
        if isinstance(error, SDP_ERRORS):
            raise InputError(f"The offer cannot be used: {error}") from error
        raise


async def trickle(video: RtcVideo, fragment: str, network: Network) -> None:
    candidates = read_fragment(fragment, video.peer.remoteDescription.sdp)
    video.trickled += len(candidates)
    if video.trickled > MOST_CANDIDATES:
        raise InputError(f"A session may name {MOST_CANDIDATES} candidates at most.")
    for candidate in candidates if network.reaches_out else []:
        await video.peer.addIceCandidate(candidate)
