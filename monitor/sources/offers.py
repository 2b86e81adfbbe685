"""Checks a sender's SDP offer, and adjusts the answer."""

import re

from aiortc import RTCIceCandidate
from aiortc.sdp import SessionDescription, candidate_from_sdp

from monitor.core.errors import InputError

_START_BITRATE = "x-google-start-bitrate=1500"
NO_CODEC = "The offer has no video codec that can be used. Send VP8, or 8-bit H.264 with packetization-mode=1."
MOST_CANDIDATES = 100


class MalformedError(InputError):
    pass


def without_mdns(sdp: str) -> str:
    """To resolve a `.local` name, aioice would multicast on the host's network."""
    kept = (line for line in sdp.splitlines() if not (line.startswith("a=candidate:") and ".local " in line.lower()))
    return "".join(f"{line}\r\n" for line in kept)


def screen_offer(sdp: str, *, reach_out: bool) -> str:
    """Without `reach_out` the offer's addresses are removed: the sender calls us, and we call no host that it names."""
    try:
        media = SessionDescription.parse(sdp).media
    except Exception as error:  # the parser has no error of its own: it asserts, indexes and converts
        raise InputError("The body is not an SDP offer.") from error
    sent = [each.kind for each in media if each.direction in (None, "sendonly", "sendrecv")]
    if sent.count("video") != 1 and sent != ["audio"]:
        raise InputError(f"The offer sends {sent.count('video')} video tracks. Send exactly one for each participant.")
    if any(each.kind not in ("audio", "video") for each in media) or len(media) > 2:
        raise InputError("The offer may hold one video track and one audio track, and nothing else.")

    def is_kept(line: str) -> bool:
        # The sender's address is learnt from its own checks, for which ICE only waits while more candidates may come.
        if line.startswith("a=end-of-candidates"):
            return False
        return not line.startswith("a=candidate:") or reach_out

    if sdp.count("a=candidate:") > MOST_CANDIDATES:
        raise InputError(f"An offer may name {MOST_CANDIDATES} candidates at most.")
    return without_mdns("\n".join(filter(is_kept, sdp.splitlines())))


def read_fragment(fragment: str, offer: str) -> list[RTCIceCandidate]:
    """The candidates of a trickle ICE fragment (RFC 8840). All media share the first section's transport."""
    lines, own, candidates = without_mdns(fragment).splitlines(), offer.splitlines(), []
    if not all(re.match("[am]=", line) for line in lines if line) or not fragment.strip():
        raise MalformedError("The body is not an SDP fragment.")
    if any(line.startswith(("a=ice-ufrag:", "a=ice-pwd:")) and line not in own for line in lines):
        raise InputError("An ICE restart is not supported. Publish again.")
    for line in filter(lambda line: line.startswith("a=candidate:"), lines):
        try:
            candidates.append(candidate_from_sdp(line.removeprefix("a=candidate:")))
        except (ValueError, AssertionError, IndexError) as error:
            raise MalformedError("A candidate cannot be read.") from error
        candidates[-1].sdpMLineIndex = 0
    return candidates


def finish_answer(sdp: str) -> str:
    """Chromium stays at 360p unless the answer names a starting bit rate."""
    if re.search(r"^m=video 0 ", sdp, re.MULTILINE):
        raise InputError(NO_CODEC)
    sdp = re.sub(r"^a=rtpmap:(\d+) VP8/90000\r\n", rf"\g<0>a=fmtp:\1 {_START_BITRATE}\r\n", sdp, flags=re.MULTILINE)
    return re.sub(r"^a=fmtp:\d+ [^\r]*profile-level-id[^\r]*", rf"\g<0>;{_START_BITRATE}", sdp, flags=re.MULTILINE)
