"""A genuine and a swapped call get the verdict of `replay` through every way in. The browser's are in tests/web."""

import math
from contextlib import AsyncExitStack

import pytest

from monitor.demo.meeting import enroll
from monitor.demo.publisher import RenderedTrack, publishing
from tests import hosted
from tests.peers import MediaServer
from tests.serving import has, listed, participant, serving

WAYS = ("whip VP8", "whip H264", "whep", "rtsp", "rtmp", "srt", "attendee", "recall png", "recall h264", "zoom")


async def send(way, calls, server, client, held, ffmpeg, folder):
    people = {number: (call.name, call.frame) for number, call in enumerate(calls, 100)}
    if way.startswith("whip"):
        for call in calls:
            await held.enter_async_context(
                publishing(client, RenderedTrack(call.frame), "call", call.name, "", way[5:])
            )
    elif way == "zoom":
        await (await held.enter_async_context(hosted.Zoom(people).running())).start(client)
    elif way == "attendee" or way.startswith("recall"):
        token = await hosted.ingest_token(client)
        for number, (name, _) in people.items() if way == "attendee" else []:
            await hosted.send_attendee_webhook(client, token, str(number), name)
        await held.enter_async_context(hosted.bot(server.url, token, way, people))
    else:
        media = MediaServer(folder)
        held.enter_context(media.running())
        for call in calls:
            held.enter_context(media.playing(ffmpeg, call.live_clip, call.name))
            wanted = {"url": media.url(way, call.name), "call": "call", "participant": call.name}
            (await client.post("/api/pulls", json=wanted)).raise_for_status()


@pytest.mark.parametrize("way", WAYS)
async def test_verdicts_are_those_of_replay(way, engine, two_calls, ffmpeg, tmp_path, monkeypatch):
    # The short clips are sent over and over, and a slow machine would call them loops before it had verified them.
    monkeypatch.setattr("monitor.vision.loops._REPEATS_FOR_S", math.inf)
    async with serving(engine, zoom=hosted.ZOOM) as (server, client), AsyncExitStack() as held:
        for call in two_calls:
            await enroll(client, call.name, call.photo)
        await send(way, two_calls, server, client, held, ffmpeg, tmp_path)
        for call in two_calls:
            await participant(client, call.name, has(verdict=call.verdict, claims=call.name))
        assert [(each["participant"], each["kind"]) for each in await listed(client, "/api/alerts")] == [
            ("Swapped", "swap")
        ]
