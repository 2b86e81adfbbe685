"""A real service on loopback, and ways to wait for it."""

import asyncio
import inspect
import os
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from monitor.app import App
from monitor.core.settings import load_settings
from monitor.core.verdicts import Verdict
from monitor.demo.meeting import api_client
from monitor.demo.publisher import RenderedTrack
from tests.heads import talking

TOKEN = "a-token-for-tests"
UNMASK = str(Path(sys.executable).with_name("unmask"))


def camera(actor, per_second=10):
    return RenderedTrack(talking(actor), per_second)


@asynccontextmanager
async def serving(engine, **settings):
    """Yields the server and a client that has its token. A task that outlives the service fails the test."""
    before = asyncio.all_tasks()
    server = App(load_settings(**{"port": 0, "admin_token": TOKEN} | settings), engine)
    async with server.running(), api_client(server.url, TOKEN) as client:
        yield server, client
    if leaked := asyncio.all_tasks() - before:
        _, running = await asyncio.wait(leaked, timeout=3)
        assert not running, running


@contextmanager
def serve_command(*flags, prefix=(), **environment):
    """Yields the process, its address and what it printed on starting."""
    command = [*prefix, UNMASK, "serve", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            printed = ""
            while not (line := process.stdout.readline()).startswith("Dashboard: "):
                assert line, f"the service did not start: {printed}"
                printed += line
            yield process, line.split()[1].split("/#")[0].rstrip("/"), printed + line
        finally:
            process.terminate()


async def participant(client, name, until, timeout_s=30):
    """The participant's view, once `until` is true of it and any alert that it shows is stored."""
    view, deadline = None, asyncio.get_running_loop().time() + timeout_s
    while asyncio.get_running_loop().time() < deadline:
        calls = (await client.get("/api/calls")).json()["items"]
        view = next((each for call in calls for each in call["participants"] if each["participant"] == name), None)
        if view and until(view) and (view["alerts"] or not Verdict(view["verdict"]).alerts):
            return view
        await asyncio.sleep(0.1)
    raise AssertionError(f"{name} stayed at {view and view | {'faces': len(view['faces'])}}")


async def eventually(probe, timeout_s=30):
    """The first result of `probe`, a function or a coroutine function, that is true."""
    async with asyncio.timeout(timeout_s):
        while not (result := await found if inspect.isawaitable(found := probe()) else found):
            await asyncio.sleep(0.05)
    return result


async def listed(client, path):
    return (await client.get(path)).raise_for_status().json()["items"]


def has(**wanted):
    return lambda view: all(view[name] == value for name, value in wanted.items())
