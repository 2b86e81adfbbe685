import json
import os
import subprocess
import sys

import psutil
import pytest

from monitor.alerts.search import Search, find
from monitor.demo.meeting import api_client, enroll
from monitor.demo.publisher import RenderedTrack, publishing
from monitor.store.audit import AuditSearch
from tests import hosted
from tests.heads import talking
from tests.monitor.api.test_links import customer_link
from tests.monitor.cluster.conftest import actors
from tests.peers import free_ports, needs_namespace, running
from tests.performing import Caller, approve
from tests.serving import TOKEN, UNMASK, eventually, has, listed, participant, serve_command

pytestmark = pytest.mark.cluster
CONNECT = "import sys, ray._raylet as r; r.GcsClient(address=sys.argv[1]).internal_kv_get(b'a', None, timeout=3)"
IMPORTS = "import sys, monitor.app, monitor.cli.serve; sys.exit('ray' in sys.modules or 'psycopg' in sys.modules)"


def run(command, **environment):
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=180)


def connects(address, token):
    return not run([sys.executable, "-c", CONNECT, address], RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=token).returncode


async def test_local_cluster_approves_on_sqlite_stays_on_loopback_needs_its_token_and_ends_with_the_service(
    cast, media
):
    needs_namespace()
    with serve_command("--cluster", "local", UNMASK_ADMIN_TOKEN=TOKEN, UNMASK_MOST_WORKERS="1") as (service, url, _):
        async with api_client(url, TOKEN) as client:
            await eventually(lambda: is_ready(client), 60)
            person = (await customer_link(client, media / "astronaut.png", "17")).json()["person"]
            refused = await client.post("/whip/a/b", content="v=0", headers={"Content-Type": "application/sdp"})
            assert refused.status_code == 422
            caller = Caller(cast.astronaut)
            async with publishing(client, RenderedTrack(caller.frame), "call", "A", person):
                await participant(client, "A", has(verdict="verified"))
                assert (await approve(client, caller, person=person))["frames"]
        (worker,), processes = actors(service, "WorkerActor"), psutil.Process(service.pid).children(recursive=True)
        listening = [each.laddr for one in processes for each in one.net_connections() if each.status == "LISTEN"]
        assert {each.ip.removeprefix("::ffff:") for each in listening} == {"127.0.0.1"}
        (head,) = (each for each in processes if each.name() == "gcs_server")
        address = next(f"127.0.0.1:{each.laddr.port}" for each in head.net_connections() if each.status == "LISTEN")
        assert [connects(address, each) for each in (head.environ()["RAY_AUTH_TOKEN"], "wrong")] == [True, False]
        assert head.environ()["RAY_USAGE_STATS_ENABLED"] == "0"
        service.kill()
        await eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in (head, worker)))


async def test_full_worker_gets_company_and_bots_and_zoom_reach_it(cast):
    async def takes_streams(count):
        workers = await listed(client, "/api/workers")
        return (len(workers), any(each["takes_streams"] for each in workers)) == (count, True)

    needs_namespace()
    limits = {"UNMASK_LEAST_WORKERS": "1", "UNMASK_MOST_WORKERS": "2", "UNMASK_MAX_STREAMS": "1"}
    frame = talking(cast.astronaut)
    with serve_command(
        "--cluster", "local", UNMASK_ADMIN_TOKEN=TOKEN, UNMASK_ZOOM=json.dumps(hosted.ZOOM), **limits
    ) as (_, url, _):
        async with api_client(url, TOKEN) as client, hosted.Zoom({7: ("Dr A", frame)}).running() as zoom:
            await enroll(client, "A", cast.astronaut.photo)
            await eventually(lambda: takes_streams(1), 60)
            async with hosted.bot(url, await hosted.ingest_token(client), "recall h264", {1: ("A", frame)}):
                await participant(client, "A", has(verdict="verified"))
                await eventually(lambda: takes_streams(2), 60)
                await zoom.start(client)
                await participant(client, "Dr A", has(verdict="verified"))
                assert [each["streams"] for each in await listed(client, "/api/workers")] == [1, 1]


async def test_service_uses_a_head_on_loopback_only_with_its_token(in_postgres, monkeypatch):
    needs_namespace()
    monkeypatch.setenv("UNMASK_CLUSTER_TOKEN", "a" * 20)
    head = f"127.0.0.1:{(port := free_ports(1)[0])}"
    with running(UNMASK, "node", "--cpus", "1", "--port", port, stdout=subprocess.PIPE) as node:
        assert head.encode() in node.stdout.readline()
        refused = run([UNMASK, "serve", "--cluster", head], UNMASK_CLUSTER_TOKEN="b" * 20)
        assert (refused.returncode, "cluster_token" in refused.stderr) == (2, True)
        with serve_command("--cluster", head, UNMASK_ADMIN_TOKEN=TOKEN) as (_, url, _):
            async with api_client(url, TOKEN) as client:
                await eventually(lambda: is_ready(client), 60)
        node.terminate()
        assert node.wait() == 0


def test_crowd_bench_lists_everyone_and_leaves_the_database_empty_but_refuses_a_used_one(in_postgres, store):
    needs_namespace()
    command = [UNMASK, "bench", "crowd", "--size", "40", "--seconds", "1", "--json", "--database", in_postgres]
    figures = json.loads(run(command).stdout)["crowd"]
    assert (figures["participants listed"], find(store.database, Search())) == (40, [])
    store.audit.record("someone", "looked")
    assert ("holds a store already" in run(command).stderr, store.audit.page(AuditSearch()).total) == (True, 1)


async def is_ready(client):
    return (await client.get("/readyz")).is_success


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("node", "cluster_token"),
        ("node --node-address 8.8.4.4", "is public"),
        ("node --cluster somewhere", "--cluster"),
        ("node --cluster localhost:6379", "--node-address"),
        ("serve --cluster 127.0.0.1:1", "database_url"),
    ],
)
def test_unsafe_or_incomplete_cluster_is_refused_before_ray_starts(flags, cause):
    needs_namespace()
    result = run([UNMASK, *flags.split()])
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


def test_default_service_needs_neither_ray_nor_postgres():
    subprocess.run([sys.executable, "-c", IMPORTS], check=True)
