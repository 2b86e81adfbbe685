"""WebRTC over networks as they are: behind a NAT, with loss, and with senders that change."""

import asyncio
import random
import re
from contextlib import AsyncExitStack

import cv2
import psutil
import pytest

from monitor.demo.meeting import enroll
from monitor.demo.publisher import RenderedTrack, publishing
from tests.heads import talking
from tests.peers import turn_server
from tests.serving import camera, has, listed, participant, serving

PORTS, PUBLIC = range(41000, 41002), "127.0.0.2"


class Nat(asyncio.DatagramProtocol):
    """Forwards one port of the public address to the service, and loses a share of the packets both ways."""

    def __init__(self, port):
        self.inside, self.outside, self.loss, self.lost, self._rng = (
            ("127.0.0.1", port),
            None,
            0,
            0,
            random.Random(port),
        )

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, data, address):
        self.outside = self.outside if address == self.inside else address
        if self._rng.random() < self.loss:
            self.lost += 1
        else:
            self.transport.sendto(data, self.outside if address == self.inside else self.inside)


async def hide_private_addresses(response):
    if response.headers.get("content-type") == "application/sdp":
        response._content = re.sub(rb"a=candidate:.* 127\.0\.0\.1 .*\n", b"", await response.aread())


@pytest.mark.parametrize("codec", ["VP8", "H264"])
async def test_verdicts_hold_through_loss_a_blackout_a_new_size_and_a_camera_off_and_on(engine, cast, codec):
    size, truths = [(480, 360)], {"genuine": ("verified", cast.astronaut), "swapped": ("swap", cast.swap)}

    def track(actor):
        frame = talking(actor, (640, 480))
        return RenderedTrack(lambda at_s: cv2.resize(frame(at_s), size[0], interpolation=cv2.INTER_AREA))

    async def hold(frames=4):
        for name, (verdict, _) in truths.items():
            seen = (await participant(client, name, bool))["frames_analysed"]
            await participant(
                client,
                name,
                lambda view, a=(verdict, seen + frames): view["verdict"] == a[0] and view["frames_analysed"] > a[1],
            )

    settings = {"public_address": PUBLIC, "media_ports": f"{PORTS[0]}-{PORTS[-1]}"}
    async with serving(engine, **settings) as (_, client), AsyncExitStack() as held:
        nats = [
            (await asyncio.get_running_loop().create_datagram_endpoint(lambda p=port: Nat(p), (PUBLIC, port)))[1]
            for port in PORTS
        ]
        for nat in nats:
            held.callback(nat.transport.close)
        client.event_hooks = {"response": [hide_private_addresses]}
        await enroll(client, "A", cast.astronaut.photo)
        senders = [
            (await held.enter_async_context(publishing(client, track(actor), "call", name, "A", codec))).getSenders()[0]
            for name, (_, actor) in truths.items()
        ]
        await hold(0)
        for loss, seconds in ((0.05, 3), (1, 2), (0.05, 0)):
            for nat in nats:
                nat.loss = loss
            await asyncio.sleep(seconds)
        await hold()
        size[0] = 640, 480
        await hold()
        tracks = [sender.track for sender in senders]
        for sender in senders:
            sender.replaceTrack(None)
        await participant(client, "genuine", has(link="stalled", verdict="undecided"))
        for sender, own in zip(senders, tracks, strict=True):
            sender.replaceTrack(own)
        await hold()
        assert all(nat.lost > 20 for nat in nats)
        assert [(each["participant"], each["kind"]) for each in await listed(client, "/api/alerts")] == [
            ("swapped", "swap")
        ]


async def test_media_keeps_to_its_ports_with_stun_and_turn_and_says_when_none_is_free(engine, cast, tmp_path):
    with turn_server(tmp_path, "secret") as port:
        servers = [
            {"url": f"stun:127.0.0.1:{port}"},
            {"url": f"turn:127.0.0.1:{port}?transport=tcp", "secret": "secret"},
        ]
        async with (
            serving(engine, ice_servers=servers, media_ports="41005-41005") as (_, client),
            publishing(client, camera(cast.astronaut), "call", "a") as peer,
        ):
            await participant(client, "a", has(link="live"))
            candidates = re.findall(r"udp \d+ (\S+) (\d+) typ (\w+)", peer.remoteDescription.sdp)
            assert {(host, kind) for host, _, kind in candidates} >= {("127.0.0.1", "host"), ("127.0.0.3", "relay")}
            assert 41005 in {each.laddr.port for each in psutil.Process().net_connections("udp")}
            headers, offer = {"Content-Type": "application/sdp"}, peer.localDescription.sdp
            refused = await client.post("/whip/call/b", headers=headers, content=offer)
    assert (refused.status_code, "media_ports" in refused.text) == (503, True)
