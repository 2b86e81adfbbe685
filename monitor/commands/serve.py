"""`unmask serve`."""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from monitor.commands.logs import log_as_json
from monitor.commands.terminal import out
from monitor.inference.engine import Engine
from monitor.settings import Settings


async def until_stopped(seconds: float | None = None) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    with suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), seconds)


async def serve(settings: Settings) -> None:
    if settings.json_logs:
        log_as_json()
    with ThreadPoolExecutor(1) as thread:  # the models load while the rest is imported
        loading = thread.submit(Engine.from_settings, settings)
        from monitor.api.server import Server
    engine = loading.result()
    server = Server(settings, engine)
    if token := server.tokens.generated:
        out.print(f"Admin token, shown only this once: {token}")
    async with server.running():
        out.print(f"Identity model: {engine.identity.name}, on {engine.device}. Data: {settings.data}")
        out.print(f"Dashboard: {server.url}/{f'#token={token}' if token else ''}")
        await until_stopped()
