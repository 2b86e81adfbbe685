"""Measures alerts through the real sockets: how soon one is pushed, and how quickly many are searched."""

import asyncio
import json
import secrets
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import websockets
from sqlalchemy import insert, select

from monitor.alerts.outbox import Outbox
from monitor.alerts.records import Finding, Kind, Status
from monitor.alerts.writer import AlertWriter
from monitor.app import App
from monitor.bench.figure import Figure
from monitor.core.metrics import Metrics
from monitor.core.rolling import unit
from monitor.core.settings import Settings
from monitor.decision.features import Picture
from monitor.demo.cast import Cast
from monitor.demo.meeting import api_client
from monitor.inference.engine import Engine
from monitor.store.counters import REVISION
from monitor.store.database import bump
from monitor.store.store import Store
from monitor.store.tables import AlertRow, FindingRow, LikenessRow
from monitor.tracing.leads import Leads
from monitor.tracing.suspects import Suspect

_DASHBOARDS, _PUSHES = 50, 200
_SEARCHES = (
    "",
    "before=150",
    "q=caller+17",
    "q=nobody+has+this",
    "kind=swap&status=open",
    "until=2000-01-01T00:00:00Z",
)


def _fill(store: Store, engine: Engine, settings: Settings, finding: Finding, alerts: int) -> None:
    """With copies of one stored alert, under other names."""
    AlertWriter(store.database, engine, Outbox(store.database, settings), Metrics()).save(finding)
    with store.database.write() as session:
        connection, ids = session.connection(), range(2, alerts + 1)
        alert, *others = (
            dict(connection.execute(select(table.__table__)).one()._mapping)
            for table in (AlertRow, FindingRow, LikenessRow)
        )
        kinds, statuses = list(Kind), list(Status)
        for start in range(0, len(ids), 10_000):
            part = ids[start : start + 10_000]
            own = [
                {"id": at, "revision": at, "kind": kinds[at % 5], "status": statuses[at // 5 % 5]}
                | {"participant": f"Caller {at}", "words": f"weekly board call caller {at} the cfo"}
                for at in part
            ]
            connection.execute(insert(AlertRow), [alert | each for each in own])
            connection.execute(insert(FindingRow), [others[0] | {"alert_id": at} for at in part])
            connection.execute(insert(LikenessRow), [others[1] | {"alert_id": at, "frames": []} for at in part])
        bump(session, REVISION, alerts)


async def _pushes_ms(app: App, token: str, finding: Finding, width: int) -> list[float]:
    """Until the last of the reading dashboards has each alert. They share this process, so their work counts too."""

    async def receive(socket: websockets.ClientConnection) -> None:
        while json.loads(await socket.recv())["type"] != "alert":
            pass

    url, headers = f"ws{app.url[4:]}/api/events", {"Authorization": f"Bearer {token}"}
    rng, times_ms = np.random.default_rng(0), []
    async with AsyncExitStack() as held:
        connect = partial(websockets.connect, url, additional_headers=headers, proxy=None, close_timeout=1)
        stalled, *reading = [await held.enter_async_context(connect()) for _ in range(_DASHBOARDS)]
        stalled.transport.pause_reading()
        for _ in range(_PUSHES):
            suspect, start_s = Suspect(unit(rng.normal(size=width)), 1), time.perf_counter()
            traced = await asyncio.to_thread(app.people.watchlist.index.trace, suspect)
            writing = app.writer.write(replace(finding, leads=Leads(suspect, traced)))
            await asyncio.gather(writing, *map(receive, reading))
            times_ms.append(1000 * (time.perf_counter() - start_s))
        stalled.transport.abort()
    return times_ms


def finding_for(engine: Engine) -> Finding:
    head = Cast(engine.detector).swap.head.image
    leads = Leads(Suspect(engine.tracer.embed(head[None])[0], 1))
    finding = Finding("Weekly board call", "Caller", "The CFO", Kind.SWAP, "A benchmark.", leads=leads)
    return replace(finding, pictures=[Picture(head, 1, 0)] * 3, identity=engine.identify(head))


async def measure_alerts(engine: Engine, settings: Settings, alerts: int) -> AsyncIterator[Figure]:
    token, finding = secrets.token_urlsafe(), finding_for(engine)
    with tempfile.TemporaryDirectory(prefix="unmask-bench-") as data:
        settings = settings.apart(Path(data), token).model_copy(update={"port": 0})
        with closing(Store(settings)) as store:
            _fill(store, engine, settings, finding, alerts)
        app, search_ms = App(settings, engine), {}
        async with app.running(), api_client(app.url, token) as client:
            for search in _SEARCHES:
                replies = [(await client.get(f"/api/alerts?{search}")).raise_for_status() for _ in range(5)]
                times_ms = [1000 * each.elapsed.total_seconds() for each in replies]
                search_ms[search or "the newest"] = float(np.median(times_ms))
            pushes_ms = await _pushes_ms(app, token, finding, engine.tracer.width)
    median_ms, p99_ms = np.percentile(pushes_ms, (50, 99)).tolist()
    yield Figure(f"decision to the last of {_DASHBOARDS} dashboards, median", median_ms, "ms")
    yield Figure("the same, p99", p99_ms, "ms")
    for search, milliseconds in search_ms.items():
        yield Figure(f"a page of {alerts:,} alerts: {search}", milliseconds, "ms")
