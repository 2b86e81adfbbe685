"""`unmask serve` and `unmask node`."""

import asyncio
import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from monitor.cli.logs import log_as_json
from monitor.cli.terminal import out
from monitor.cluster.models import agreed_models
from monitor.cluster.nodes import LOCAL, Node, is_near, near_node, node
from monitor.core.errors import InputError
from monitor.core.settings import Settings
from monitor.inference.engine import Engine


async def until_stopped(seconds: float | None = None, node: Node | None = None) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not stop.is_set():
                if node and node.process and node.process.poll() is not None:
                    raise InputError(f"cluster: Ray has ended on this machine. Its logs are in {node.folder}.")
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), 1)


@contextmanager
def _cluster(settings: Settings) -> Iterator[Node | None]:
    """An API node is a Ray node too. It runs workers only where it is the whole cluster."""
    if not settings.cluster:
        yield None
        return
    own: AbstractContextManager[Node]
    if settings.cluster == LOCAL:
        own = node(settings.model_copy(update={"node_address": None}), head_node=None, port=0, cpus=None, gpus=None)
    elif not settings.database_url:
        raise InputError("cluster: its nodes share their store, so it needs database_url. See docs/cluster.md.")
    elif is_near(settings.cluster):
        own = nullcontext(near_node(settings, settings.cluster))
    else:
        own = node(settings, head_node=settings.cluster, port=0, cpus=0, gpus=0)
    with own as started:
        from monitor.cluster.supervisor import connected  # only now, since Ray reads the environment as it is imported

        with connected(started):
            yield started


def _load_models(settings: Settings) -> tuple[Settings, Engine]:
    if settings.cluster in (None, LOCAL) or not settings.database_url:
        return settings, Engine.from_settings(settings)
    return agreed_models(settings)


async def serve(settings: Settings) -> None:
    if settings.json_logs:
        log_as_json()
    with ThreadPoolExecutor(1) as thread:  # the models load while the rest is imported
        loading = thread.submit(_load_models, settings)
        from monitor.app import App
    settings, engine = loading.result()
    with _cluster(settings) as own:
        app = App(settings, engine)
        if token := app.tokens.generated:
            out.print(f"Admin token, shown only this once: {token}")
        async with app.running():
            database = app.store.database
            data = database.name if database.is_shared else settings.data
            out.print(
                f"Identity model: {engine.identity.name}; {engine.size} networks, on {engine.device}. Data: {data}"
            )
            out.print(f"Dashboard: {app.url}/{f'#token={token}' if token else ''}")
            await until_stopped(node=own)


async def run_node(settings: Settings, head_node: str | None, port: int, cpus: int | None, gpus: int | None) -> None:
    settings = settings.model_copy(update={"cluster": head_node})
    with node(settings, head_node=head_node, port=port, cpus=cpus, gpus=gpus) as own:
        out.print(f"{'Joined' if head_node else 'Head of'} the cluster at {own.head_node}. Ray's logs: {own.folder}")
        await until_stopped(node=own)
