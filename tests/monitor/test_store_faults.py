"""While the store fails, the service says so, and loses no alert."""

import asyncio
import json
import sqlite3
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest
import websockets

from monitor.alerts.incidents import Incidents
from monitor.alerts.search import Search, find
from monitor.core.settings import load_settings
from monitor.demo.meeting import api_client, enroll
from monitor.demo.publisher import RenderedTrack, publishing
from tests.heads import talking
from tests.peers import needs_namespace
from tests.performing import ASKED, verification
from tests.receiver import SECRET, receiving
from tests.serving import TOKEN, camera, eventually, has, listed, participant, serve_command, serving

FORMATS = ("standard", "slack")


class Switchable(RenderedTrack):
    """It sends nothing while `is_on` is clear."""

    def __init__(self, render):
        super().__init__(render)
        self.is_on = asyncio.Event()
        self.is_on.set()

    async def recv(self):
        await self.is_on.wait()
        return await super().recv()


@contextmanager
def locked():
    settings = load_settings()
    if settings.database_url:
        with psycopg.connect(settings.database_url.get_secret_value()) as connection:
            connection.execute("LOCK counters IN EXCLUSIVE MODE")
            yield
    else:
        with closing(sqlite3.connect(settings.data / "unmask.db", timeout=30)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield


@contextmanager
def without_folder():
    folder = load_settings().data
    away = folder.rename(folder.with_name("away"))
    try:
        yield
    finally:
        away.rename(folder)


async def says(client, cause):
    async def has_cause():
        answer = await client.get("/readyz")
        return answer.status_code == 503 and cause in answer.json()["detail"] if cause else answer.is_success

    await eventually(has_cause)


async def first_event(url, fits):
    """Of a dashboard that opens only now."""
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with websockets.connect(f"ws{url[4:]}/api/events", additional_headers=headers, proxy=None) as events:
        async with asyncio.timeout(30):
            return await anext(event async for each in events if fits(event := json.loads(each)))


async def test_alert_without_a_data_folder_is_shown_sent_and_logged_and_outlasts_a_stop(engine, cast, caplog):
    track = Switchable(talking(cast.astronaut))
    track.is_on.clear()
    with receiving() as receiver, ExitStack() as fault:
        hooks = [{"name": name, "url": f"{receiver.url}/{name}", "secret": SECRET, "format": name} for name in FORMATS]
        async with serving(engine, webhooks=hooks) as (server, client):
            await enroll(client, "A", cast.admiral.photo)
            async with publishing(client, track, "call", "caller", "A"):
                fault.enter_context(without_folder())
                assert (await client.post("/api/tokens", json={"name": "a", "role": "viewer"})).status_code == 503
                track.is_on.set()
                await says(client, "deleted or replaced. 1 alert is not stored yet.")
                event = await first_event(server.url, lambda each: each.get("unstored"))
                assert (event["unstored"][0]["kind"], len(event["problems"]) >= 2) == ("impostor", True)
                assert "unmask_unstored_alerts 1.0" in (await client.get("/metrics")).text
                await eventually(lambda: len(receiver.taken) == 2)
        sent = {each.path: each.json for each in receiver.taken}
        assert (sent["/standard"]["type"], sent["/slack"]["text"]) == ("alert.unstored", "Impostor: not stored yet")
        assert "Impostor: 'caller' in 'call', claims 'A'" in caplog.text
        fault.close()
        async with serving(engine, webhooks=hooks) as (_, client):
            (alert,) = await eventually(lambda: listed(client, "/api/alerts"))
            assert (alert["kind"], alert["created_at"]) == ("impostor", sent["/standard"]["data"]["created_at"])
            assert len((await client.get(f"/api/alerts/{alert['id']}")).json()["exhibits"]) > 1
            await eventually(lambda: len(receiver.taken) == 4)
            await says(client, None)
    assert not list(load_settings().data.parent.glob("state/**/*.json"))


async def test_full_disk_and_read_only_folder_fail_readiness_and_old_frames_verify_nobody(cast, tmp_path):
    """One service for all three, since each needs a process of its own."""
    needs_namespace()
    (disk := tmp_path / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=32m none "$0" && exec unshare --map-user=1000 --map-group=1000 "$@"'
    prefix = "unshare", "--mount", "sh", "-c", mount, str(disk)  # root would write to a read-only folder
    with serve_command("--data", str(disk / "data"), prefix=prefix, UNMASK_ADMIN_TOKEN=TOKEN) as (process, url, _):
        disk = Path(f"/proc/{process.pid}/root{disk}")
        track, other = Switchable(talking(cast.astronaut)), Switchable(talking(cast.admiral))
        async with api_client(url, TOKEN) as client:
            await enroll(client, "A", cast.astronaut.photo)
            other.is_on.clear()
            async with publishing(client, other, "other call", "caller", "A"):
                with suppress(OSError):
                    (disk / "ballast").write_bytes(bytes(2**25))
                other.is_on.set()
                await says(client, "the disk is full. 1 alert is not stored yet.")
                (disk / "ballast").unlink()
                (alert,) = await eventually(lambda: listed(client, "/api/alerts"))
                assert len((await client.get(f"/api/alerts/{alert['id']}")).json()["exhibits"]) > 1

            (disk / "data").chmod(0o500)
            await says(client, "read-only")
            with pytest.raises(httpx.HTTPStatusError, match="503"):
                await enroll(client, "B", cast.admiral.photo)
            (disk / "data").chmod(0o700)
            await says(client, None)

            async with publishing(client, track, "call", "A"):
                await participant(client, "A", has(verdict="verified"))
                psutil.Process(process.pid).suspend()
                try:
                    await asyncio.sleep(1.5)  # these frames wait in the socket
                    track.is_on.clear()
                    await asyncio.sleep(5)
                finally:
                    psutil.Process(process.pid).resume()
                for _ in range(30):
                    answer = await client.get("/api/verification", params=ASKED)
                    assert answer.status_code == 503 or answer.json()["verdict"] == "undecided"
                    await asyncio.sleep(0.05)


@pytest.mark.usefixtures("either_database")
async def test_lock_gets_quick_refusals_that_change_nothing_and_the_audit_log_catches_up(engine, cast):
    async with serving(engine) as (_, client), publishing(client, camera(cast.astronaut), "call", "A"):
        await enroll(client, "B", cast.admiral.photo)
        await participant(client, "A", has(link="live"))
        with locked():
            started_s = time.monotonic()
            assert (await client.put("/api/calls/call/A/claim", json={"claims": "B"})).status_code == 503
            await says(client, "it is locked")
            refused = await client.get("/api/verification", params=ASKED | {"person": "B"})
            assert (refused.status_code, "it is locked" in refused.text) == (503, True)
            with pytest.raises(httpx.HTTPStatusError, match="503"):
                async with publishing(client, camera(cast.admiral), "call", "late"):
                    pass
            assert time.monotonic() - started_s < 25
            assert (await client.patch("/api/workers/local", json={"draining": False})).status_code == 200
        await says(client, None)
        assert (await participant(client, "A", has(link="live")))["claims"] is None
        assert [each["participant"] for each in await eventually(lambda: listed(client, "/api/alerts"))] == ["late"]

        async def is_audited():
            return any(each["action"] == "PATCH /api/workers/local" for each in await listed(client, "/api/audit"))

        await eventually(is_audited)


async def test_verdict_that_lapses_while_its_audit_entry_waits_is_not_answered(engine, cast, monkeypatch):
    async def is_undecided():
        return (await server.workers.ask_about(("call", "A"))).link != "live"

    monkeypatch.setattr("monitor.store.database._SERVICE_WAITS_S", 30)
    async with serving(engine) as (server, client):
        await enroll(client, "A", cast.astronaut.photo)
        async with publishing(client, track := Switchable(talking(cast.astronaut)), "call", "A"):
            await participant(client, "A", has(verdict="verified"))
            with locked():
                asking = asyncio.create_task(verification(client))
                track.is_on.clear()
                await eventually(is_undecided)
            assert (await asking)["verdict"] == "undecided"


async def test_alert_whose_evidence_breaks_the_writer_is_stored_without_it_and_holds_up_no_other(
    engine, findings, monkeypatch
):
    monkeypatch.setattr("monitor.alerts.backlog._RETRY_S", 0.05)
    broken = findings(participant="broken", timeline=["not a moment"])
    async with serving(engine) as (server, client):
        for each in (broken, findings()):
            await server.writer.backlog.submit(each, Incidents())
        await eventually(lambda: len(find(server.store.database, Search())) == 2)
        reasons = {each["participant"]: each["reason"] for each in await listed(client, "/api/alerts")}
        assert [reasons[each].endswith("could not be stored.") for each in ("broken", "caller")] == [True, False]
        await says(client, None)
