"""How WebRTC media finds this host: its addresses and ports, and the STUN and TURN servers."""

import base64
import hmac
import ipaddress
import re
import time

from aiortc import RTCConfiguration, RTCIceServer, RTCPeerConnection

from monitor.core.errors import FullError
from monitor.core.settings import IceServer, Settings
from monitor.sources import rtc_internals

_CREDENTIAL_LASTS_S = 24 * 3600  # a TURN server checks it again whenever a relay is renewed
_HOST_CANDIDATE = re.compile(r"^a=candidate:(\S+) (\d) udp (\d+) (\S+) (\d+) typ host\r\n", re.MULTILINE)


def _credentials(server: IceServer) -> tuple[str | None, str | None]:
    if server.secret is None:
        return server.username, server.credential.get_secret_value() if server.credential else None
    # The scheme of draft-uberti-behave-turn-rest, which coturn calls `use-auth-secret`.
    username = f"{int(time.time()) + _CREDENTIAL_LASTS_S}:unmask"
    digest = hmac.digest(server.secret.get_secret_value().encode(), username.encode(), "sha1")
    return username, base64.b64encode(digest).decode()


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def server_links(settings: Settings) -> list[str]:
    """The values of RFC 9725's Link headers, which tell a sender the servers to use."""
    links = []
    for server in settings.ice_servers:
        link, (username, credential) = f'<{server.url}>; rel="ice-server"', _credentials(server)
        if username and credential:
            link += f'; username={_quoted(username)}; credential={_quoted(credential)}; credential-type="password"'
        links.append(link)
    return links


class Network:
    def __init__(self, settings: Settings, address: str) -> None:
        self._settings = settings
        self._address = None if ipaddress.ip_address(address).is_unspecified else address
        self.reaches_out = bool(settings.ice_servers)
        """Whether a sender's own addresses are tried. A relay passes on nothing from an address it was not told of."""

    def peer(self) -> RTCPeerConnection:
        servers = [RTCIceServer(each.url, *_credentials(each)) for each in self._settings.ice_servers]
        return RTCPeerConnection(RTCConfiguration(iceServers=servers))  # None would mean Google's STUN server

    async def describe(self, peer: RTCPeerConnection, address: str | None = None) -> str:
        """Opens the ports, on `address` if one is given, and returns the offer or the answer."""
        rtc_internals.listen_only_on(peer, address or self._address, self._settings.media_ports)
        await peer.setLocalDescription(await (peer.createAnswer() if peer.remoteDescription else peer.createOffer()))
        sdp: str = peer.localDescription.sdp
        if not _HOST_CANDIDATE.search(sdp):
            raise FullError("No UDP port is free for the media. Widen media_ports.")
        return _HOST_CANDIDATE.sub(self._with_public_twin, sdp)

    def _with_public_twin(self, candidate: re.Match[str]) -> str:
        """Behind a NAT that forwards the ports as they are, as a container's or a cloud's does."""
        foundation, component, priority, host, port = candidate.groups()
        public = self._settings.public_address
        if public is None or public.version != ipaddress.ip_address(host).version or str(public) == host:
            return candidate[0]
        twin = f"{foundation[:-1]}p {component} udp {int(priority) - 1} {public} {port} typ host"
        return f"{candidate[0]}a=candidate:{twin}\r\n"
