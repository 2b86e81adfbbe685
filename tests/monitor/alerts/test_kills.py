"""Kills the service during live calls. `UNMASK_TEST_KILLS=100` is the full trial."""

import asyncio
import json
import os
import random
import sqlite3
from contextlib import AsyncExitStack, closing, suppress

import httpx
import websockets

from monitor.alerts.detail import load_detail
from monitor.alerts.search import Search, find
from monitor.demo.meeting import api_client
from monitor.demo.publisher import RenderedTrack, publishing
from monitor.pipeline.references import read_portrait
from tests.receiver import SECRET, receiving
from tests.serving import TOKEN, eventually, serve_command


def key_of(alert):
    return alert["id"], alert["call"], alert["participant"]


def sent_to(receiver):
    return {key_of(each.json["data"]) for each in receiver.taken}


async def calls_until_killed(process, url, frames, call, delay_s):
    """Returns the alerts that a dashboard was shown. The kill comes `delay_s` after the first of four."""
    shown, headers = set(), {"Authorization": f"Bearer {TOKEN}"}
    with suppress(websockets.ConnectionClosed, httpx.TransportError):
        async with AsyncExitStack() as held, asyncio.timeout(60):
            client = await held.enter_async_context(api_client(url, TOKEN))
            events = await held.enter_async_context(
                websockets.connect(f"ws{url[4:]}/api/events", additional_headers=headers, proxy=None)
            )
            for name in "wxyz":
                track = RenderedTrack(lambda at_s: frames[round(5 * at_s) % len(frames)], per_second=5)
                await held.enter_async_context(publishing(client, track, call, name, "A"))
            async for message in events:
                if (event := json.loads(message))["type"] == "alert":
                    if not shown:
                        asyncio.get_running_loop().call_later(delay_s, process.kill)
                    shown.add(key_of(event["alert"]))
    return shown


async def test_killed_service_loses_no_alert_and_leaves_the_store_whole(store, engine, cast, media):
    store.enroller.enroll("A", [read_portrait(media / "astronaut.png", engine)], watchlist=False)
    store.close()
    puppet, rng, shown = cast.admiral.puppet((320, 240)), random.Random(0), set()
    frames, kills = [puppet.frame(count / 5) for count in range(40)], int(os.environ.get("UNMASK_TEST_KILLS", 3))
    with receiving() as receiver:
        hooks = json.dumps([{"name": "desk", "url": receiver.url, "secret": SECRET}])
        for kill in range(kills):
            # The receiver is down at the last kill, so that messages are sure to be left for the next start.
            receiver.refusals[:] = [503] * (100 if kill == kills - 1 else 0)
            with serve_command(UNMASK_ADMIN_TOKEN=TOKEN, UNMASK_WEBHOOKS=hooks) as (process, url, _):
                shown |= await calls_until_killed(process, url, frames, f"call {kill}", rng.uniform(0, 0.5) ** 2)
                assert process.wait(10) == -9
        stored = {(each.id, each.call, each.participant) for each in find(store.database, Search(limit=1000))}
        assert shown <= stored and len(shown) >= kills
        assert sent_to(receiver) < stored
        receiver.refusals.clear()
        with serve_command(UNMASK_WEBHOOKS=hooks):
            await eventually(lambda: sent_to(receiver) >= stored)
        assert sent_to(receiver) == stored
    for found in (load_detail(store.database, engine, alert_id) for alert_id, *_ in stored):
        assert (found.damaged_frames, len(found.exhibits) > 1) == (0, True)
    with closing(sqlite3.connect(store.database.folder / "unmask.db")) as connection:
        assert [connection.execute(f"PRAGMA {each}_check").fetchall() for each in ("integrity", "foreign_key")] == [
            [("ok",)],
            [],
        ]
    print(f"{kills} kills: {len(shown)} alerts shown, {len(stored)} stored, {len(receiver.taken)} messages taken")
