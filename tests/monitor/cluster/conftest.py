"""Two Ray nodes, two API nodes, PostgreSQL and MediaMTX. The far node has a network namespace of its own."""

import json
import os
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import httpx
import psutil
import pytest

from tests.peers import MediaServer, Postgres, free_ports, needs_namespace, running
from tests.receiver import SECRET, receiving
from tests.serving import TOKEN, UNMASK, serve_command

NEAR, FAR = "10.77.0.1", "10.77.0.2"


def until(probe, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not (found := probe()):
        assert time.monotonic() < deadline_s, f"not within {timeout_s} s"
        time.sleep(0.1)
    return found


def client_of(url):
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=20)


def items(client, path):
    return client.get(path).raise_for_status().json()["items"]


def views(client):
    return {each["participant"]: each for call in items(client, "/api/calls") for each in call["participants"]}


def actors(process, kind):
    found = []
    for each in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [each] * each.cmdline()[0].startswith(f"ray::{kind}") if each.cmdline() else []
    return found


def ip(line, *prefix):
    subprocess.run([*prefix, "ip", *line.split()], check=True)


@contextmanager
def far_machine():
    """Yields the words that run a command on it."""
    with running("unshare", "--net", "sleep", "infinity") as holder:
        until(lambda: psutil.Process(holder.pid).name() == "sleep")
        there = ["nsenter", f"--target={holder.pid}", "--net"]
        ip(f"link add near type veth peer name far netns {holder.pid}")
        for line in (f"address add {NEAR}/24 dev near", "link set near up"):
            ip(line)
        for line in (f"address add {FAR}/24 dev far", "link set far up", "link set lo up"):
            ip(line, *there)
        try:
            yield there
        finally:
            ip("link delete near")


class Cluster:
    def __init__(self, held, folder, ffmpeg, clip):
        self._held, self._folder, self.there = held, folder, held.enter_context(far_machine())
        self.postgres, self.receiver = held.enter_context(Postgres(folder, NEAR)), held.enter_context(receiving())
        self._media = media = MediaServer(folder, NEAR)
        held.enter_context(media.running())
        self.playing = partial(media.playing, ffmpeg, clip)
        held.enter_context(self.playing("camera"))
        self.head = f"{NEAR}:{free_ports(1)[0]}"
        self.environment = {
            "UNMASK_CLUSTER_TOKEN": "a-token-of-the-tests-cluster",
            "UNMASK_IDENTITY_MODEL": "builtin",
            "UNMASK_MODELS": "small",
            "XDG_STATE_HOME": str(folder / "state"),
        }
        self.near = self._node([], NEAR, "--port", self.head.split(":")[1])
        self.start_far_node()
        self._api_settings = {
            "UNMASK_DATABASE_URL": self.postgres.new_database(),
            "UNMASK_ADMIN_TOKEN": TOKEN,
            "UNMASK_NODE_ADDRESS": NEAR,
            "UNMASK_WEBHOOKS": json.dumps([{"name": "desk", "url": self.receiver.url, "secret": SECRET}]),
        }
        self.api, self.other_api = (held.enter_context(self.api_node(name)) for name in ("one", "other"))

    @contextmanager
    def api_node(self, name, **more):
        environment = self.environment | self._api_settings | more
        with (
            serve_command("--cluster", self.head, "--data", str(self._folder / name), **environment) as (_, url, _),
            client_of(url) as client,
        ):
            yield client

    def _node(self, prefix, address, *flags):
        environment = os.environ | self.environment | {"UNMASK_DATA": str(self._folder / address)}
        command = [*prefix, UNMASK, "node", "--cpus", "1", "--node-address", address, *flags]
        process = self._held.enter_context(running(*command, env=environment, stdout=subprocess.PIPE))
        assert b"the cluster at" in process.stdout.readline()
        self._held.callback(lambda: (process.terminate(), process.wait()))
        return process

    def start_far_node(self):
        self.far = self._node(self.there, FAR, "--cluster", self.head, "--gpus", "1")  # its replica finds none

    def kill_far_node(self):
        for each in [psutil.Process(self.far.pid), *psutil.Process(self.far.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()

    def workers(self):
        """Their names by their addresses, once both API nodes would give both a stream."""

        def ready(api):
            found = {each["address"]: each["name"] for each in items(api, "/api/workers") if each["takes_streams"]}
            return len(found) == 2 and found

        return until(lambda: ready(self.other_api) and ready(self.api))

    def drain(self, worker, draining=True):
        self.api.patch(f"/api/workers/{worker}", json={"draining": draining}).raise_for_status()

    @contextmanager
    def only_far_takes_streams(self):
        self.drain(near := self.workers()[NEAR])
        yield
        self.drain(near, False)

    def enrol(self, name, photo):
        return self.api.post("/api/people", data={"name": name}, files={"photos": photo.read_bytes()}).json()["id"]

    def pull(self, call, participant, claims, path="camera"):
        wanted = {"url": self._media.url("rtsp", path), "call": call, "participant": participant, "claims": claims}
        return self.api.post("/api/pulls", json=wanted).raise_for_status().json()


@pytest.fixture(scope="module")
def started(tmp_path_factory, ffmpeg, long_clip, media):
    needs_namespace()
    with ExitStack() as held:
        cluster = Cluster(held, tmp_path_factory.mktemp("cluster"), ffmpeg, long_clip)
        for name in ("astronaut", "admiral"):
            cluster.enrol(name, media / f"{name}.png")
        yield cluster


@pytest.fixture
def cluster(started):
    started.workers()
    yield started
    for pull in items(started.api, "/api/pulls"):
        started.api.delete(f"/api/pulls/{pull['id']}")
    for worker in items(started.api, "/api/workers"):
        if worker["draining"]:  # as a test that failed may leave it
            started.drain(worker["name"], False)
