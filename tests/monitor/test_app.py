import asyncio

import pytest

from monitor.alerts.records import Finding, Kind
from monitor.core.tasks import in_background
from monitor.demo.publisher import publishing
from tests.receiver import SECRET, receiving
from tests.serving import camera, eventually, has, participant, serving


async def test_failing_webhook_task_logs_its_cause_stops_no_other_and_starts_again(engine, cast, caplog, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "/no/such/certificates.pem")
    with receiving() as receiver:
        async with serving(engine, webhooks=[{"name": "a", "url": receiver.url, "secret": SECRET}]) as (server, client):
            await eventually(lambda: "Outbox._send_all` failed" in caplog.text)
            assert "FileNotFoundError" in caplog.text
            async with publishing(client, camera(cast.astronaut), "call", "A"):
                await participant(client, "A", has(link="live"))
            await server.writer.write(Finding("call", "B", None, Kind.SWAP, ""))
            assert not receiver.taken
            monkeypatch.delenv("SSL_CERT_FILE")
            await eventually(lambda: receiver.taken, 90)


async def test_failure_of_a_task_that_cannot_restart_ends_its_owner_with_the_cause():
    async def fail():
        raise OSError("the cause")

    async def own():
        async with in_background(fail()):
            await asyncio.Event().wait()

    with pytest.raises(OSError, match="the cause"):
        await asyncio.wait_for(asyncio.create_task(own()), 30)
