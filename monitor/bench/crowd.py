"""One API node, its dashboards and the database under the updates of very many participants."""

import asyncio
import json
import secrets
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import websockets
from pydantic import SecretStr

from monitor.alerts.records import Finding
from monitor.app import App
from monitor.bench.alerts import finding_for
from monitor.bench.figure import Figure
from monitor.bench.simulated import A_WORKER, Simulation
from monitor.cluster.nodes import LOCAL, node
from monitor.core.pictures import data_url, thumbnail_jpeg
from monitor.core.settings import Settings
from monitor.demo.cast import Cast
from monitor.demo.meeting import api_client, enroll
from monitor.inference.engine import Engine
from monitor.pipeline.worker_registry import WorkerHandle
from monitor.store.database import Database
from monitor.store.moving import check_empty
from monitor.store.store import Store
from monitor.store.tables import Table

_WARM_S, _MOST_ALERTS, _ALERT_EVERY_S = 8.0, 40, 0.5


@contextmanager
def _borrowed(settings: Settings) -> Iterator[None]:
    """A database that is empty, and is left so."""
    with closing(Database(settings.data, settings.database_url)) as database:
        with database.read() as session:
            check_empty(database, session)
        try:
            yield
        finally:
            with database.write() as session:
                for table in reversed(Table.metadata.sorted_tables):
                    session.execute(table.delete())


def _polls_a_second(store: Store) -> float:
    """What a worker asks twice a second, from one thread as fast as it goes."""
    start_s = time.perf_counter()
    for _ in range(1000):
        store.database.counters()
        store.pulls.of("a worker")
    return 1000 / (time.perf_counter() - start_s)


async def _alert_ms(simulation: Any, events: websockets.ClientConnection, call: str) -> float:
    start_s = time.perf_counter()
    await simulation.alert.remote(call)
    while json.loads(await events.recv()).get("alert", {}).get("call") != call:
        pass
    return 1000 * (time.perf_counter() - start_s)


async def _measure(app: App, client: httpx.AsyncClient, simulation: Any, alerts: int) -> AsyncIterator[Figure]:
    url, headers = f"ws{app.url[4:]}/api/events", {"Authorization": client.headers["Authorization"]}
    asked, handles = {"call": "Call 0", "participant": "Caller 0", "person": "Someone"}, app.workers.handles
    alerts_ms, answers_ms, ages_s = [], [], []
    async with websockets.connect(url, additional_headers=headers, proxy=None, max_size=None, max_queue=None) as events:
        await asyncio.sleep(_WARM_S)
        await _alert_ms(simulation, events, "first")
        rounds, simulation_s = await simulation.progress.remote()
        own_s, start_s = time.process_time(), time.perf_counter()
        for number in range(alerts):
            await asyncio.sleep(_ALERT_EVERY_S)
            alerts_ms.append(await _alert_ms(simulation, events, str(number)))
            answer = (await client.get("/api/verification", params=asked)).raise_for_status()
            answers_ms.append(1000 * answer.elapsed.total_seconds())
            ages_s += [time.monotonic() - handle.answered_s for handle in handles.values()]
        after, seconds = await simulation.progress.remote(), time.perf_counter() - start_s
    yield Figure("participants listed", app.workers.totals().participants, f"on {len(handles)} workers")
    yield Figure("age of a worker's report at the API, p99", float(np.percentile(ages_s, 99, method="higher")), "s")
    for name, times_ms in (("a worker's alert to the dashboard", alerts_ms), ("a verification", answers_ms)):
        yield Figure(f"{name}, median", float(np.median(times_ms)), "ms")
        yield Figure(f"{name}, slowest", max(times_ms), "ms")
    yield Figure("all workers' history is saved every", seconds / max(after[0] - rounds, 1), "s")
    yield Figure("cores of the API node, with a dashboard", (time.process_time() - own_s) / seconds)
    yield Figure("cores of the simulation", (after[1] - simulation_s) / seconds)


async def _simulated(
    settings: Settings, engine: Engine, participants: int, finding: Finding, alerts: int
) -> AsyncIterator[Figure]:
    import ray  # only once the node has set its environment

    from monitor.cluster.remote import RemoteWorker

    thumbnail = data_url(thumbnail_jpeg(finding.pictures[0].head))
    simulation: Any = ray.remote(Simulation).remote(settings, participants, finding, thumbnail)
    await simulation.progress.remote()
    app = App(settings, engine)
    app.workers.handles.clear()
    for at in range(-(-participants // A_WORKER)):
        worker = RemoteWorker(str(at), partial(simulation.report.remote, at), partial(simulation.call.remote, at))
        app.workers.handles[str(at)] = WorkerHandle(str(at), worker, is_remote=True)
    assert settings.admin_token
    async with app.running(), api_client(app.url, settings.admin_token.get_secret_value()) as client:
        await enroll(client, "Someone", Cast(engine.detector).astronaut.photo)
        async for figure in _measure(app, client, simulation, alerts):
            yield figure
    ray.kill(simulation)


async def crowd(
    engine: Engine, settings: Settings, participants: int, database: str | None, seconds: float
) -> AsyncIterator[Figure]:
    alerts = min(round(seconds / _ALERT_EVERY_S), _MOST_ALERTS)
    with tempfile.TemporaryDirectory(prefix="unmask-bench-") as data:
        changes = {"port": 0, "database_url": SecretStr(database) if database else None}
        settings = settings.apart(Path(data), secrets.token_urlsafe()).model_copy(update=changes)
        local = settings.model_copy(update={"cluster": LOCAL})
        with _borrowed(settings), node(local, head_node=None, port=0, cpus=1, gpus=0) as own:
            from monitor.cluster.supervisor import connected

            with connected(own):
                async for figure in _simulated(settings, engine, participants, finding_for(engine), alerts):
                    yield figure
            with closing(Store(settings)) as store:
                yield Figure("workers' polls of the store, from one thread", _polls_a_second(store), "a second")
