"""Measures the fraud desk through its real sockets: how soon an alert is pushed, and how quickly many are searched."""

import asyncio
import json
import secrets
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import websockets
from sqlalchemy import insert, select

from monitor.alerts.records import REVISION, Finding, Kind, Status
from monitor.api.server import Server
from monitor.bench.figure import Figure
from monitor.core.rolling import unit
from monitor.core.settings import Settings
from monitor.decision.face import Picture
from monitor.demo.cast import Cast
from monitor.demo.meeting import api_client
from monitor.inference.engine import Engine
from monitor.pipeline.storage import Store
from monitor.store.database import bump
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


def _fill(store: Store, finding: Finding, alerts: int) -> None:
    """With copies of one stored alert, under other names."""
    store.alerts.save(finding)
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
                {
                    "id": at,
                    "revision": at,
                    "participant": f"Caller {at}",
                    "words": f"weekly board call caller {at} the cfo",
                }
                | {"kind": kinds[at % 5], "status": statuses[at // 5 % 5]}
                for at in part
            ]
            connection.execute(insert(AlertRow), [alert | each for each in own])
            connection.execute(insert(FindingRow), [others[0] | {"alert_id": at} for at in part])
            connection.execute(insert(LikenessRow), [others[1] | {"alert_id": at, "frames": []} for at in part])
        bump(session, REVISION, alerts)


async def _pushes_ms(server: Server, token: str, finding: Finding) -> list[float]:
    """Until the last of the reading dashboards has each alert. They share this process, so their work counts too."""

    async def receive(socket: websockets.ClientConnection) -> None:
        while json.loads(await socket.recv())["type"] != "alert":
            pass

    url, headers = f"ws{server.url[4:]}/api/events", {"Authorization": f"Bearer {token}"}
    rng, service, times_ms = np.random.default_rng(0), server.service, []
    async with AsyncExitStack() as held:
        stalled, *reading = [
            await held.enter_async_context(
                websockets.connect(url, additional_headers=headers, proxy=None, close_timeout=1)
            )
            for _ in range(_DASHBOARDS)
        ]
        stalled.transport.pause_reading()
        for _ in range(_PUSHES):
            suspect, start_s = Suspect(unit(rng.normal(size=service.engine.tracer.width)), 1), time.perf_counter()
            traced = await asyncio.to_thread(service.store.watched.watchlist.trace, suspect)
            await asyncio.gather(
                service.desk.herald.raise_alert(replace(finding, leads=Leads(suspect, traced))), *map(receive, reading)
            )
            times_ms.append(1000 * (time.perf_counter() - start_s))
        stalled.transport.abort()
    return times_ms


def finding_for(engine: Engine) -> Finding:
    head = Cast(engine.detector).swap.head.image
    leads = Leads(Suspect(engine.tracer.embed(head[None])[0], 1))
    finding = Finding("Weekly board call", "Caller", "The CFO", Kind.SWAP, "A benchmark.", leads=leads)
    return replace(finding, pictures=[Picture(head, 1, 0)] * 3, identity=engine.identify(head))


async def measure_desk(engine: Engine, settings: Settings, alerts: int) -> AsyncIterator[Figure]:
    token, finding = secrets.token_urlsafe(), finding_for(engine)
    with tempfile.TemporaryDirectory(prefix="unmask-bench-") as data:
        settings = settings.apart(Path(data), token).model_copy(update={"port": 0})
        with closing(Store(settings, engine)) as store:
            _fill(store, finding, alerts)
        server, search_ms = Server(settings, engine), {}
        async with server.running(), api_client(server.url, token) as client:
            for search in _SEARCHES:
                replies = [(await client.get(f"/api/alerts?{search}")).raise_for_status() for _ in range(5)]
                search_ms[search or "the newest"] = 1000 * float(
                    np.median([each.elapsed.total_seconds() for each in replies])
                )
            median_ms, p99_ms = np.percentile(await _pushes_ms(server, token, finding), (50, 99)).tolist()
    yield Figure(f"decision to the last of {_DASHBOARDS} dashboards, median", median_ms, "ms")
    yield Figure("the same, p99", p99_ms, "ms")
    for search, milliseconds in search_ms.items():
        yield Figure(f"a page of {alerts:,} alerts: {search}", milliseconds, "ms")
