import asyncio
import json

import psutil
import pytest
import trustme

from monitor.core.errors import InputError
from monitor.demo.meeting import enroll
from monitor.sources.urls import check_url
from tests.peers import MediaServer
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


async def test_server_with_an_unknown_certificate_is_not_trusted(engine, ffmpeg, long_clip, tmp_path, monkeypatch):
    authority, pem = trustme.CA(), str(tmp_path / "server.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    media = MediaServer(tmp_path, rtspEncryption="optional", rtspServerKey=pem, rtspServerCert=pem)
    async with serving(engine) as (_, client):
        with media.running(), media.playing(ffmpeg, long_clip, "a"):
            await pull(client, media.url("rtsp", "a"), "plain")
            await participant(client, "plain", has(link="live"))
            await pull(client, media.url("rtsps", "a"), "tls")
            await eventually(lambda: problems(client, 1))
            await participant(client, "tls", has(link="lost", frames_analysed=0))
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
            await participant(client, "tls", has(link="live"))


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
