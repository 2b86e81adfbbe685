import asyncio
import json
import re
import subprocess
import threading
from contextlib import AsyncExitStack, suppress
from urllib.parse import quote

import httpx
import psutil
import pytest
import websockets
from aiortc import AudioStreamTrack, RTCConfiguration, RTCPeerConnection
from aiortc.codecs.opus import OpusDecoder
from aiortc.codecs.vpx import Vp8Decoder
from hypothesis import given
from hypothesis import strategies as st

from monitor.alerts.search import Search, find
from monitor.core.errors import InputError
from monitor.demo.cast import ADMIRAL, ASTRONAUT
from monitor.demo.meeting import enroll, meeting
from monitor.demo.publisher import publishing
from monitor.sources import rtc_internals
from monitor.sources.offers import read_fragment
from tests.browsers import network_interface
from tests.hosted import ingest_token, recall_event
from tests.peers import running
from tests.serving import TOKEN, camera, eventually, has, listed, participant, serving


async def test_demo_meeting_gets_its_verdicts_and_each_alert_is_stored_before_it_is_pushed(engine, cast):
    async with serving(engine) as (server, client):
        url, headers = f"ws{server.url[4:]}/api/events", {"Authorization": f"Bearer {TOKEN}"}
        async with websockets.connect(url, additional_headers=headers, proxy=None) as events, meeting(client, cast):
            pushed = set()
            async with asyncio.timeout(40):
                while len(pushed) < 3:
                    if (event := json.loads(await events.recv()))["type"] == "alert":
                        pushed.add(event["alert"]["id"])
                        assert pushed <= {each.id for each in find(server.store.database, Search())}
            for role in cast.roles:
                truths = (role.truth, "loop") if role.is_photo else (role.truth,)  # as a photo is after 30 s
                await participant(client, role.name, lambda view, truths=truths: view["verdict"] in truths)
        alerts = {each["kind"]: each for each in await listed(client, "/api/alerts") if each["participant"] != "Photo"}
    assert {kind: each["participant"] for kind, each in alerts.items()} == {
        "impostor": "Impostor",
        "swap": "Swap",
        "morph": "Morph",
    }
    assert [(lead["person"], lead["match"]) for lead in alerts["swap"]["traced"]] == [(ADMIRAL, True)]


async def test_ffmpeg_publishes_any_profile_with_sound_and_hangs_up_or_is_noticed_when_killed(
    engine, cast, ffmpeg, media
):
    if "whip" not in (await asyncio.to_thread(subprocess.getoutput, f"{ffmpeg} -muxers")):
        pytest.skip("this FFmpeg has no WHIP muxer; it came with version 8")

    def publish(profile):
        reading = "-v", "fatal", "-re", "-stream_loop", "-1", "-i", media / "astronaut.mkv"
        encoding = f"-c:v libx264 -profile:v {profile} -tune zerolatency -bf 0 -g 10 -c:a libopus -ar 48000 -ac 2"
        sending = f"-re -f lavfi -i sine {encoding} -f whip -authorization {TOKEN}".split()
        return running(ffmpeg, *reading, *sending, f"{server.url}/whip/call/{profile}?claims=A")

    async with serving(engine) as (server, client):
        await enroll(client, "A", cast.astronaut.photo)
        with publish("main"), publish("high") as leaving:
            for name in ("main", "high"):
                await participant(client, name, has(verdict="verified"))
            leaving.terminate()
            await asyncio.to_thread(leaving.wait)
        assert (await participant(client, "main", has(link="lost")))["verdict"] == "undecided"
        assert [len(call["participants"]) for call in await listed(client, "/api/calls")] == [1]


async def test_camera_switched_off_lapses_the_verdict_and_leaving_ends_it(engine, cast):
    async with serving(engine) as (_, client):
        await enroll(client, ASTRONAUT, cast.astronaut.photo)
        async with publishing(client, camera(cast.astronaut), "call", "a", ASTRONAUT.upper()) as peer:
            await participant(client, "a", has(verdict="verified", claims=ASTRONAUT))
            peer.getSenders()[0].replaceTrack(None)
            view = await participant(client, "a", has(link="stalled"))
            assert [view["verdict"], view["faces"][0]["verdict"]] == ["undecided"] * 2
        async with asyncio.timeout(30):
            while (await client.get("/api/calls")).json()["items"]:
                await asyncio.sleep(0.05)


async def test_sender_with_only_sound_is_listed_with_the_camera_off_until_it_leaves(engine):
    async with serving(engine) as (_, client):
        async with publishing(client, AudioStreamTrack(), "call", "a", codec="opus"):
            view = await participant(client, "a", has(link="stalled"))
            assert (view["verdict"], "camera" in view["reason"]) == ("undecided", True)
        assert await listed(client, "/api/calls") == []


async def test_second_stream_replaces_the_first_and_inherits_incidents_but_not_trust(engine, cast):
    async with serving(engine) as (_, client), AsyncExitStack() as senders:
        await enroll(client, "A", cast.astronaut.photo)
        impostor = cast.admiral, has(verdict="impostor")
        for actor, until in (impostor, (cast.astronaut, lambda view: "no analyst" in view["reason"]), impostor):
            await senders.enter_async_context(publishing(client, camera(actor), "call", "a", "A"))
            assert (await participant(client, "a", bool))["verdict"] != "verified"
            await participant(client, "a", until)
        assert len((await client.get("/api/alerts")).json()["items"]) == 1


async def test_removing_the_claimed_person_withdraws_the_verdict(engine, cast):
    async with serving(engine) as (_, client):
        await enroll(client, "A", cast.astronaut.photo)
        async with publishing(client, camera(cast.astronaut), "call", "a", "A"):
            await participant(client, "a", has(verdict="verified"))
            await client.delete("/api/people/1")
            assert "no longer enrolled" in (await participant(client, "a", bool))["reason"]


async def test_overload_drops_frames_and_withdraws_the_verdict(engine, cast, monkeypatch):
    release = threading.Event()
    async with serving(engine) as (_, client), publishing(client, camera(cast.astronaut), "call", "a"):
        await participant(client, "a", has(verdict="clear"))
        read_faces = engine.read_faces
        monkeypatch.setattr(engine, "read_faces", lambda seen: release.wait(30) and read_faces(seen))
        view = await participant(client, "a", lambda view: "overloaded" in view["reason"])
        release.set()
        assert (view["verdict"], view["frames_dropped"] > 3) == ("undecided", True)
        await participant(client, "a", has(verdict="clear"))


async def test_failed_model_gives_undecided(engine, cast, monkeypatch):
    async with serving(engine) as (_, client), publishing(client, camera(cast.astronaut), "call", "a"):
        await participant(client, "a", has(verdict="clear"))
        monkeypatch.setattr(engine, "read", lambda *_: 1 / 0)
        await participant(client, "a", has(verdict="undecided", reason="The analysis failed."))


async def test_decoder_that_falls_behind_skips_ahead_and_recovers(engine, cast, monkeypatch):
    release, decode, backlog, seen = threading.Event(), Vp8Decoder.decode, rtc_internals.backlog, []
    monkeypatch.setattr(rtc_internals, "backlog", lambda receiver: seen.append(backlog(receiver)) or seen[-1])
    async with serving(engine) as (_, client), publishing(client, camera(cast.astronaut, 20), "call", "a"):
        await participant(client, "a", has(verdict="clear"))
        monkeypatch.setattr(Vp8Decoder, "decode", lambda *given: release.wait(30) and decode(*given))
        await participant(client, "a", lambda view: view["link"] == "stalled" and seen[-1] < max(seen))
        release.set()
        assert 30 < max(seen) < 60
        await participant(client, "a", has(verdict="clear"))


async def test_stream_past_the_limit_is_refused(engine, cast):
    async with serving(engine, max_streams=1) as (_, client), publishing(client, camera(cast.admiral), "call", "a"):
        await participant(client, "a", has(link="live"))
        with pytest.raises(httpx.HTTPStatusError, match="503"):
            async with publishing(client, camera(cast.admiral), "call", "b"):
                pass


@pytest.fixture
async def offer(cast):
    peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))
    for track in (AudioStreamTrack(), camera(cast.admiral)):
        peer.addTransceiver(track, direction="sendonly")
    rtc_internals.listen_only_on(peer, "127.0.0.1")
    await peer.setLocalDescription(await peer.createOffer())
    sdp = peer.localDescription.sdp
    await peer.close()
    return sdp


async def post(client, sdp):
    return await client.post("/whip/call/a", headers={"Content-Type": "application/sdp"}, content=sdp)


async def test_names_with_slashes_and_percent_signs_work_in_every_path(engine, offer):
    call, name = "Q3/Q4 review", "50%2F/50"
    path = f"{quote(call, safe='')}/{quote(name, safe='')}"
    async with serving(engine) as (server, client):
        link = (await client.post("/api/links", json={"call": call, "participant": name})).json()["token"]
        headers = {"Content-Type": "application/sdp", "Authorization": f"Bearer {link}"}
        session = (await client.post(f"/whip/{path}", headers=headers, content=offer)).headers["Location"]
        claimed = await client.put(f"/api/calls/{path}/claim", json={"claims": None})
        assert (claimed.json()["participant"], await listed(client, f"{session}/prompts")) == (name, [])
        address = f"ws{server.url[4:]}/bots/recall/{quote(call, safe='')}/?token={await ingest_token(client)}"
        async with websockets.connect(address, proxy=None) as bot:
            await bot.send(recall_event("participant_events.join", 1, "Ana"))
            await participant(client, "Ana", bool)
            assert [(each["call"], len(each["participants"])) for each in await listed(client, "/api/calls")] == [
                (call, 2)
            ]
        assert (await client.delete(session)).status_code == 200


async def test_offer_without_a_usable_codec_is_refused(engine, offer):
    async with serving(engine) as (_, client):
        response = await post(client, re.sub("VP8|H264", "AV1", offer))
    assert (response.status_code, "VP8" in response.json()["detail"]) == (422, True)


async def test_sound_is_accepted_and_never_decoded(engine, monkeypatch):
    decoded = []
    monkeypatch.setattr(OpusDecoder, "decode", lambda _, frame: decoded.append(frame) or [])

    async def has_sent():
        return any(each.type == "outbound-rtp" and each.packetsSent > 30 for each in (await peer.getStats()).values())

    async with (
        serving(engine) as (_, client),
        publishing(client, AudioStreamTrack(), "call", "a", codec="opus") as peer,
    ):
        assert "a=recvonly" in peer.remoteDescription.sdp
        await eventually(has_sent)
    assert decoded == []


async def test_service_on_loopback_opens_other_addresses_only_to_a_sender_that_may_need_them(engine, offer):
    with network_interface():
        async with serving(engine) as (_, client):
            answers = [(await post(client, each)).text for each in (offer, re.sub("a=candidate.*\n", "", offer))]
            listening = {each.laddr.ip for each in psutil.Process().net_connections("tcp") if each.status == "LISTEN"}
    addresses = [list(dict.fromkeys(re.findall(r"(\S+) \d+ typ host", each))) for each in answers]
    assert (addresses, listening) == ([["127.0.0.1"], ["127.0.0.1", "192.0.2.1"]], {"127.0.0.1"})


async def test_addresses_in_an_offer_are_never_contacted(engine, offer):
    received = []

    class Listener(asyncio.DatagramProtocol):
        def datagram_received(self, data, address):
            received.append(data)

    bait, _ = await asyncio.get_running_loop().create_datagram_endpoint(Listener, ("127.0.0.1", 0))
    async with serving(engine) as (_, client):
        response = await post(client, re.sub(r"\d+ typ host", f"{bait.get_extra_info('sockname')[1]} typ host", offer))
        await asyncio.sleep(1)
    bait.close()
    assert (response.status_code, received) == (201, [])


async def test_session_follows_rfc_9725(engine, offer):
    servers = [{"url": "turn:127.0.0.1:9?transport=tcp", "username": 'a"b', "credential": "c,d"}]
    link = f'<{servers[0]["url"]}>; rel="ice-server"; username="a\\"b"; credential="c,d"; credential-type="password"'
    ufrag = re.search("a=ice-ufrag:.*\n", offer)[0]
    fragment = f"{ufrag}m=audio 9 UDP/TLS/RTP/SAVPF 0\r\na=mid:0\r\n"
    fragment += "a=candidate:1 1 udp 1 127.0.0.1 9 typ host\r\na=end-of-candidates\r\n"
    async with serving(engine, ice_servers=servers) as (_, client):
        preflight = await client.options("/whip/call/a", headers={"Authorization": "", "Origin": "https://app.example"})
        assert (
            preflight.status_code,
            preflight.headers["Access-Control-Allow-Origin"],
            "Link" in preflight.headers,
        ) == (200, "*", False)
        asked, first, created = (
            await client.options("/whip/call/a"),
            await post(client, offer),
            await post(client, offer),
        )
        assert (asked.headers["Accept-Post"], asked.headers["Link"], created.headers["Link"]) == (
            "application/sdp",
            link,
            link,
        )
        session, tag = created.headers["Location"], created.headers["ETag"]

        async def patch(body=fragment, kind="application/trickle-ice-sdpfrag", match=tag):
            headers = {"Content-Type": kind} | ({"If-Match": match} if match else {})
            return (await client.patch(session, content=body, headers=headers)).status_code

        assert [
            await patch(),
            await patch(match="*"),
            await patch(kind="application/sdp"),
            await patch(match=None),
            await patch(match='"other"'),
            await patch("a=candidate:rubbish"),
            await patch("<html>"),
            await patch("a=ice-ufrag:restart\r\n", match="*"),
            await patch(fragment * 101),
        ] == [204, 204, 415, 428, 412, 400, 400, 422, 422]
        probes = [
            await client.get(each) for each in ("/whip/call/a", session, first.headers["Location"], session + "x")
        ]
        assert [each.status_code for each in probes] == [204, 204, 409, 404]
        assert [(await client.delete(each)).status_code for each in (first.headers["Location"], session)] == [404, 200]


@given(
    st.lists(
        st.sampled_from(["a=candidate:", "1 ", "udp ", "typ ", "host ", "a.local ", "raddr ", "\r\n", "m=", "x "])
    ).map("".join)
)
def test_any_fragment_is_read_or_refused(fragment):
    with suppress(InputError):
        assert all(".local" not in each.ip for each in read_fragment(fragment, ""))
