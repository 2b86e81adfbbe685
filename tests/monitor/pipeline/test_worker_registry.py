import asyncio

from monitor.core.streams import StreamSpec
from monitor.pipeline.views import Report
from monitor.pipeline.worker_registry import WorkerHandle, WorkerRegistry
from tests.serving import listed, serving


class Reporting:
    """A worker whose report is made when it is asked for, and arrives once `may_answer` is set."""

    def __init__(self, load, streams=0):
        self.load, self.streams, self.is_asked, self.may_answer = load, streams, asyncio.Event(), asyncio.Event()
        self.may_answer.set()

    async def report(self):
        report = Report([], self.streams, self.load, True, False, False, started_at=1)
        self.is_asked.set()
        await self.may_answer.wait()
        return report


async def registry_of(store, **workers):
    registry = WorkerRegistry(store.database)
    registry.handles = {name: WorkerHandle(name, each, is_remote=True) for name, each in workers.items()}
    await registry.refresh()
    return registry


async def assign(registry):
    async def start(handle):
        handle.worker.streams += 1
        return handle.name

    return await registry.assign(lambda _: False, start, StreamSpec("call", "a"))


async def test_worker_that_is_busy_starting_up_still_gets_its_share(store):
    registry = await registry_of(store, a=Reporting(0.02), b=Reporting(0.7))
    assert [await assign(registry) for _ in range(4)] == ["a", "b", "a", "b"]


async def test_worker_with_costly_streams_gets_fewer(store):
    registry = await registry_of(store, a=Reporting(0.7, streams=1), b=Reporting(0.15, streams=3))
    assert await assign(registry) == "b"


async def test_report_from_before_a_placement_does_not_hide_it(store):
    registry = await registry_of(store, a=(slow := Reporting(0)), b=Reporting(0))
    slow.is_asked.clear()
    slow.may_answer.clear()
    refreshing = asyncio.create_task(registry.refresh())
    await slow.is_asked.wait()
    first = await assign(registry)
    slow.may_answer.set()
    await refreshing
    assert (first, await assign(registry)) == ("a", "b")


async def test_pull_counts_as_a_stream_before_it_begins(engine):
    async with serving(engine) as (server, client):
        await server.workers.assign_pull(("call", "camera"))
        await server.workers.refresh()
        assert [each["streams"] for each in await listed(client, "/api/workers")] == [1]
