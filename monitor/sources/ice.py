"""How WebRTC media finds this host: its addresses and ports, and the STUN and TURN servers."""

import base64
import hmac
import ipaddress
import re
import time

from aioice.ice import get_host_addresses
from aiortc import RTCConfiguration, RTCIceServer, RTCPeerConnection

from monitor.core.errors import FullError
from monitor.core.settings import IceServer, Settings
from monitor.sources import rtc_internals

_CREDENTIAL_LASTS_S = 24 * 3600  # a TURN server checks it again whenever a relay is renewed
_CANDIDATE_ADDRESS = re.compile(r"^a=candidate:(?:\S+ ){4}(\S+)", re.MULTILINE)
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
        self._settings, self._address = settings, address
        self.reaches_out = bool(settings.ice_servers)
        """Whether a sender's own addresses are tried. A relay passes on nothing from an address it was not told of."""

    def peer(self) -> RTCPeerConnection:
        servers = [RTCIceServer(each.url, *_credentials(each)) for each in self._settings.ice_servers]
        return RTCPeerConnection(RTCConfiguration(iceServers=servers))  # None would mean Google's STUN server

    def addresses_for(self, offer: str) -> list[str]:
        """Where a sender's media is taken: on the address that HTTP listens on, if the sender can use it.

        RFC 8445 forbids loopback candidates, and Firefox ignores them. So unless the offer has one itself, the host's
        other addresses follow. They admit only a sender who has the answer's ICE password, which went over HTTP.
        """
        own, others = ipaddress.ip_address(self._address), get_host_addresses(use_ipv4=True, use_ipv6=True)
        if own.is_unspecified:
            return others
        if own.is_loopback and self._address not in _CANDIDATE_ADDRESS.findall(offer):
            return list(dict.fromkeys([self._address, *others]))
        return [self._address]

    async def describe(self, peer: RTCPeerConnection, *addresses: str) -> str:
        """Opens a port on each address, or on that of HTTP, and returns the offer or the answer."""
        rtc_internals.listen_only_on(peer, *addresses or [self._address], ports=self._settings.media_ports)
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
