import asyncio
import json
import socket

import httpx
import psutil
import pytest
import trustme

from monitor.core.errors import InputError
from monitor.demo.meeting import enroll
from monitor.pipeline.load import LoadMonitor
from monitor.sources.urls import check_url
from tests.peers import MediaServer, free_ports
from tests.serving import eventually, has, listed, participant, serving

PASSPHRASE = "a-long-passphrase"


async def pull(client, url, name, **more):
    return (
        (await client.post("/api/pulls", json={"url": url, "call": "call", "participant": name, **more}))
        .raise_for_status()
        .json()
    )


async def problems(client, count):
    found = {each["participant"]: each["problem"] for each in await listed(client, "/api/pulls") if each["problem"]}
    return len(found) >= count and found


async def test_pulls_outlast_their_server_and_the_service_and_keep_their_secrets(
    engine, cast, ffmpeg, long_clip, tmp_path
):
    ways, media = ("whep", "rtsp", "rtmp", "srt"), MediaServer(tmp_path, pathDefaults={"srtReadPassphrase": PASSPHRASE})
    async with serving(engine) as (_, client):
        await enroll(client, "A", cast.astronaut.photo)
        for way in ways:
            await pull(client, media.url(way, "a") + f"&passphrase={PASSPHRASE}" * (way == "srt"), way, claims="A")
    async with serving(engine) as (_, client):
        for _ in range(2):
            with media.running(), media.playing(ffmpeg, long_clip, "a"):
                for way in ways:
                    await participant(client, way, has(verdict="verified"))
                commands = [each.cmdline() for each in psutil.Process().children()]
            for way in ways:
                await participant(client, way, has(link="lost", verdict="undecided"))
        shown = [
            commands,
            await eventually(lambda: problems(client, 4)),
            await listed(client, "/api/pulls"),
            await listed(client, "/api/audit"),
        ]
        assert PASSPHRASE not in json.dumps(shown) and "concat" in json.dumps(commands)
        for each in shown[2]:
            await client.delete(f"/api/pulls/{each['id']}")

        async def is_empty():
            return not await listed(client, "/api/calls")

        await eventually(is_empty)
        assert await listed(client, "/api/alerts") == []


async def test_pull_over_tls_needs_a_trusted_certificate_for_the_servers_name(
    engine, ffmpeg, long_clip, tmp_path, monkeypatch
):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    monkeypatch.setattr(LoadMonitor, "has_room", lambda *_: True)
    certificates = {
        "good": authority.issue_cert("127.0.0.1", "localhost"),
        "untrusted": trustme.CA().issue_cert("127.0.0.1", "localhost"),
        "misnamed": authority.issue_cert("media.example.com"),
    }
    async with serving(engine, frames_per_second=1) as (_, client):
        for kind, certificate in certificates.items():
            certificate.private_key_and_cert_chain_pem.write_to_path(pem := str(tmp_path / f"{kind}.pem"))
            files = {f"{way}Server{part}": pem for way in ("rtsp", "rtmp", "webrtc") for part in ("Key", "Cert")}
            media = MediaServer(
                tmp_path, rtspEncryption="optional", rtmpEncryption="optional", webrtcEncryption=True, **files
            )
            urls = [media.url(way, "a").replace("http:", "https:") for way in ("rtsps", "rtmps", "whep")]
            urls += [each.replace("127.0.0.1", "localhost") for each in urls]
            with media.running(), media.playing(ffmpeg, long_clip, "a"):
                await pull(client, media.url("rtsp", "a"), f"{kind} plain")
                await participant(client, f"{kind} plain", has(link="live"))
                for number, url in enumerate(urls):
                    await pull(client, url, f"{kind} {number}")
                outcomes = await eventually(lambda: settled(client))
                for each in await listed(client, "/api/pulls"):
                    await client.delete(f"/api/pulls/{each['id']}")
            del outcomes[f"{kind} plain"]
            expected = "live" if kind == "good" else "certificate"
            assert [(name, each) for name, each in outcomes.items() if expected not in each] == []


async def settled(client):
    """Once each is live or has a problem."""
    found = {each["participant"]: each["problem"] or each["link"] for each in await listed(client, "/api/pulls")}
    return not {"connecting", "stalled", "lost"} & set(found.values()) and found


async def test_problems_are_said_in_plain_words(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(LoadMonitor, "has_room", lambda *_: True)
    monkeypatch.setattr("monitor.sources.streams._OPEN_S", 3)
    users = [{"user": "ana", "pass": "right", "permissions": [{"action": "read"}]}]
    media = MediaServer(tmp_path, authInternalUsers=users)
    with media.running(), socket.create_server(("127.0.0.1", 0)) as silent:
        causes = {
            f"rtsp://127.0.0.1:{silent.getsockname()[1]}/a": "did not answer in time",
            f"rtmp://127.0.0.1:{free_ports(1)[0]}/a": "refused the connection",
            f"http://127.0.0.1:{free_ports(1)[0]}/a": "refused the connection",
            media.url("rtsp", "a").replace("//", "//ana:wrong@"): "refused the user",
            media.url("whep", "a"): "refused the user",
            media.url("srt", "a"): "stream id and passphrase",
            media.url("rtsp", "a").replace("//", "//ana:right@"): "no stream at this address",
        }
        async with serving(engine) as (_, client):
            for number, url in enumerate(causes):
                assert (await pull(client, url, str(number)))["link"] == "connecting"

            async def are_said():
                found = await problems(client, len(causes)) or {}
                return all(words in found.get(str(number), "") for number, words in enumerate(causes.values()))

            await eventually(are_said)


async def test_pull_is_replaced_only_on_request_and_its_password_is_then_overwritten(engine, tmp_path):
    def is_readable(password):
        return any(password.encode() in each.read_bytes() for each in (tmp_path / "data").glob("unmask.db*"))

    old, new = (f"rtsp://ana:{each}-password@127.0.0.1:{free_ports(1)[0]}/a" for each in ("old", "new"))
    async with serving(engine) as (_, client):
        first = await pull(client, old, "a")
        assert (await pull(client, old, "a"))["id"] == first["id"]
        with pytest.raises(httpx.HTTPStatusError, match="409"):
            await pull(client, new, "a")
        assert (is_readable("old-password"), is_readable("new-password")) == (True, False)
        await pull(client, new, "a", replace=True)
        assert (is_readable("old-password"), is_readable("new-password")) == (False, True)
        await client.delete(f"/api/pulls/{first['id']}")
        assert not is_readable("new-password")


async def test_server_cannot_lead_the_service_to_a_file_by_a_playlist_or_a_redirect(engine, long_clip):
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\nfile://{long_clip}\n#EXT-X-ENDLIST\n"

    async def answer(reader, writer):
        is_http = (await reader.read(9999)).startswith(b"POST")
        reply = f"HTTP/1.1 201 Created\r\nContent-Length: {len(playlist)}\r\n\r\n{playlist}"
        writer.write(
            (reply if is_http else f"RTSP/1.0 302 Moved\r\nCSeq: 1\r\nLocation: file://{long_clip}\r\n\r\n").encode()
        )
        await asyncio.sleep(0.2)
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1") as mock, serving(engine) as (_, client):
        for scheme in ("http", "rtsp", "rtmp"):
            await pull(client, f"{scheme}://127.0.0.1:{mock.sockets[0].getsockname()[1]}/a/list.m3u8", scheme)
        found = await eventually(lambda: problems(client, 3))
        (call,) = await listed(client, "/api/calls")
    assert [each["frames_analysed"] for each in call["participants"]] == [0] * 3
    assert "log" not in json.dumps(found)


@pytest.mark.parametrize(
    "url",
    [
        "/var/lib/call.mp4",
        "file:///var/lib/call.mp4",
        "concat:rtsp://a/b|/var/lib/call.mp4",
        "subfile,,start,0,end,0,,:/var/lib/call.mp4",
        "tcp://127.0.0.1:9",
        "rtsp:///a",
        "rtsp://127.0.0.1:port/a",
        "rtmp://127.0.0.1/a/b swfVfy=1",
        "srt://127.0.0.1:9?mode=listener",
        "srt://127.0.0.1:9?streamid=#!::r=a&mode=listener",
        "srt://127.0.0.1:9?streamid=a'\nfile '/var/lib/call.mp4",
    ],
)
def test_other_addresses_are_refused(url):
    with pytest.raises(InputError, match="URL"):
        check_url(url)


def test_address_is_taken_as_people_paste_it():
    assert check_url(" RTSP://Ana:p%40ss@[::1]:554/Live\n") == "rtsp://Ana:p%40ss@[::1]:554/Live"
