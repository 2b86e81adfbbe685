"""Holds every way in at once, for longer than any keep-alive's time-out. UNMASK_TEST_HOLD_S sets how long."""

import asyncio
import json
import os
import time
from contextlib import AsyncExitStack

import numpy as np
import psutil

from monitor.pipeline.load import LoadMonitor
from tests import browsers, hosted
from tests.media import film, for_streaming
from tests.peers import MediaServer, running
from tests.serving import TOKEN, eventually, listed, serving

HOLD_S = float(os.environ.get("UNMASK_TEST_HOLD_S", "120"))
PULLS = ("whep", "rtsp", "rtmp", "srt")
PUBLISHERS = ("ffmpeg", "chromium", "firefox")
PAGE = """<script type="module">
import { tap } from "%s/tap.js";
const camera = await navigator.mediaDevices.getUserMedia({ video: { width: 160, height: 120 } });
const own = { call: "call", participant: location.hash.slice(1), maxFramerate: 2, onprompts: null };
await tap(camera.getVideoTracks()[0], { ...own, token: "%s" });
</script>"""


def pattern(at_s):
    return np.roll(np.tile(np.arange(160, dtype=np.uint8)[:, None], (120, 1, 3)), round(10 * at_s), axis=1)


async def views(client):
    return {each["participant"]: each for call in await listed(client, "/api/calls") for each in call["participants"]}


async def grown(client, names):
    """Once each has had another frame analysed."""
    before = {name: view["frames_analysed"] for name, view in (await views(client)).items()}

    async def have_grown():
        await asyncio.sleep(0.5)
        now = await views(client)
        waiting[:] = [name for name in names if name not in now or now[name]["frames_analysed"] <= before.get(name, 0)]
        return not waiting

    waiting = list(names)
    try:
        await eventually(have_grown, timeout_s=90)
    except TimeoutError:
        raise AssertionError(f"no video from {waiting}") from None


async def connections(client, zoom):
    """How often each has connected, of those that may do so again before they are ever seen as lost."""
    audit = json.dumps(await listed(client, "/api/audit?limit=1000"))
    counts = {name: audit.count(f"POST /whip/call/{name}") for name in PUBLISHERS} | {"zoom": len(zoom.handshakes)}
    assert all(counts.values())
    return counts


async def test_every_way_in_lasts_without_connecting_again(engine, ffmpeg, tmp_path, monkeypatch):
    monkeypatch.setattr(LoadMonitor, "has_room", lambda *_: True)  # the browsers' start would count as load
    clip = for_streaming(ffmpeg, film(tmp_path / "a.mkv", pattern, seconds=10), tmp_path)
    media, names = MediaServer(tmp_path), [*PUBLISHERS, *PULLS, "recall", "Participant 2", "zoom"]
    async with AsyncExitStack() as held:
        held.enter_context(browsers.network_interface())
        held.enter_context(media.running())
        held.enter_context(media.playing(ffmpeg, clip, "a"))
        tab, site = held.enter_context(browsers.firefox(tmp_path)), held.enter_context(browsers.site(tmp_path))
        server, client = await held.enter_async_context(serving(engine, zoom=hosted.ZOOM, frames_per_second=1))
        (tmp_path / "index.html").write_text(PAGE % (server.url, TOKEN))
        await asyncio.to_thread(tab.open, f"{site}/#firefox")
        held.enter_context(browsers.chromium(tmp_path, f"{site}/#chromium"))
        await grown(client, ["firefox", "chromium"])

        sending = f"-re -f lavfi -i anullsrc -c:v copy -c:a libopus -ar 48000 -ac 2 -f whip -authorization {TOKEN}"
        reading = "-v", "error", "-re", "-stream_loop", "-1", "-i", clip
        held.enter_context(running(ffmpeg, *reading, *sending.split(), f"{server.url}/whip/call/ffmpeg"))
        for way in PULLS:
            wanted = {"url": media.url(way, "a"), "call": "call", "participant": way}
            (await client.post("/api/pulls", json=wanted)).raise_for_status()
        token = await hosted.ingest_token(client)
        await held.enter_async_context(hosted.bot(server.url, token, "recall png", {1: ("recall", pattern)}))
        await held.enter_async_context(hosted.bot(server.url, token, "attendee", {2: (None, pattern)}))
        zoom = await held.enter_async_context(hosted.Zoom({3: ("zoom", pattern)}).running())
        await zoom.start(client)
        await grown(client, names)
        await eventually(lambda: len(zoom.media) == zoom.streams)

        breaks, at_first = {}, await connections(client, zoom)
        started_s, started_bytes = time.monotonic(), psutil.Process().memory_info().rss
        while time.monotonic() - started_s < HOLD_S:
            await asyncio.sleep(0.4)  # a pull that breaks waits longer than this before it connects again
            now = await views(client)
            for name in names:
                if name not in now or now[name]["link"] == "lost":
                    breaks.setdefault(name, f"broke after {time.monotonic() - started_s:.0f} s")
        grown_mb = (psutil.Process().memory_info().rss - started_bytes) / 1e6
        frames = {name: view["frames_analysed"] for name, view in now.items()}
        print(f"Held for {HOLD_S:g} s. Memory grew by {grown_mb:.0f} MB. Frames analysed: {frames}")
        assert (breaks, await connections(client, zoom)) == ({}, at_first)
        await grown(client, names)
