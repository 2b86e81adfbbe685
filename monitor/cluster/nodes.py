"""Starts Ray on this machine: with a token, without usage reports, and on loopback unless told otherwise."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from monitor.core.errors import InputError, needs_extra
from monitor.core.settings import LOOPBACK, Settings, usable_cores

LOCAL = "local"
_OBJECT_STORE_BYTES = 256 * 2**20  # only crops and bots' pictures pass through it
_START_S, _HEAD_NODE_S = 90, 10
_TUNING = {
    # A node that is silent for about 8 s is dead, and its workers start elsewhere. Ray's own default is a minute.
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "1000",
    "RAY_health_check_failure_threshold": "4",
    "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",  # it would wait for workers, which never end
    "RAY_enable_worker_prestart": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}


@dataclass(frozen=True)
class Node:
    head_node: str
    process: subprocess.Popen[bytes] | None = None
    """None where the node is the head node's own, on this machine."""
    folder: Path | None = None
    """Its sockets and logs. It also distinguishes this node from others on the machine."""


def is_near(head_node: str) -> bool:
    return head_node.rpartition(":")[0].strip("[]") in LOOPBACK


def _address(settings: Settings, head_node: str | None) -> str | None:
    """None leaves Ray to take the address of the machine's default route."""
    if settings.node_address and settings.node_address.is_global:
        raise InputError(f"node_address: {settings.node_address} is public, and Ray is for private networks only.")
    if head_node and is_near(head_node):
        raise InputError(f"{head_node}: no node can join on loopback. Start it with --node-address, and name that.")
    return str(settings.node_address or "") or (None if head_node else "127.0.0.1")


def _prepare(settings: Settings, address: str | None) -> None:
    """Ray reads these when it is imported, and its processes inherit them."""
    if not find_spec("ray"):
        raise InputError(f"cluster: {needs_extra('cluster')}")
    token = settings.cluster_token.get_secret_value() if settings.cluster_token else None
    if not token and settings.cluster != LOCAL:
        raise InputError("cluster_token: every node needs the same one. Make it with `openssl rand -hex 32`.")
    os.environ.update(_TUNING | dict(os.environ))
    os.environ.update(
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=token or secrets.token_hex(32),
        RAY_USAGE_STATS_ENABLED="0",
        # Despite its name it holds on Linux too: with 1, Ray swaps 127.0.0.1 for an address that others can reach.
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=str(int(address != "127.0.0.1")),
    )


def _await_head_node(head_node: str) -> None:
    """It may be starting too. Ray itself would keep trying for many minutes."""
    (host, _, port), deadline_s = head_node.rpartition(":"), time.monotonic() + _HEAD_NODE_S
    while True:
        try:
            return socket.create_connection((host.strip("[]"), int(port)), 2).close()
        except OSError as error:
            if time.monotonic() > deadline_s:
                cause = f"no head node answers there ({error})"
                raise InputError(f"{head_node}: {cause}. Start one with `unmask node`.") from error
            time.sleep(0.5)


def near_node(settings: Settings, head_node: str) -> Node:
    _prepare(settings, "127.0.0.1")
    _await_head_node(head_node)
    return Node(head_node)


@contextmanager
def node(settings: Settings, *, head_node: str | None, port: int, cpus: int | None, gpus: int | None) -> Iterator[Node]:
    """Joins `head_node`, or else is the head node, on `port`. Ray counts the GPUs where `gpus` is None."""
    address = _address(settings, head_node)
    _prepare(settings, address)
    if head_node:
        _await_head_node(head_node)
    folder = Path(tempfile.mkdtemp(prefix="unmask-"))
    # Ray knows a container's share of the cores, and not those that a process is bound to.
    bound = usable_cores() if usable_cores() != os.cpu_count() else None
    flags = {
        "address": head_node,
        "port": None if head_node else port,
        "include-dashboard": None if head_node else "false",
        "node-ip-address": address,
        "num-cpus": bound if cpus is None else cpus,
        "num-gpus": gpus,
        "object-store-memory": _OBJECT_STORE_BYTES,
        "dashboard-agent-listen-port": 0,
        "min-worker-port": 0,
        "max-worker-port": 0,
        "temp-dir": folder,
    }
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--disable-usage-stats"]
    command += [] if head_node else ["--head"]
    command += [f"--{name}={value}" for name, value in flags.items() if value is not None]
    with (folder / "start.log").open("wb") as log:
        # Its standard input is a pipe that closes when this process dies, however that happens.
        watched = [sys.executable, "-m", "monitor.cluster.parent_watchdog", *command]
        process = subprocess.Popen(watched, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True)
    try:
        yield Node(_await_start(process, folder, head_node), process, folder)
    finally:
        process.communicate()
    shutil.rmtree(folder, ignore_errors=True)


def _await_start(process: subprocess.Popen[bytes], folder: Path, head_node: str | None) -> str:
    written, deadline_s = folder / "ray_current_cluster", time.monotonic() + _START_S
    while process.poll() is None and time.monotonic() < deadline_s:
        if written.exists() and (address := written.read_text().strip()):
            return address
        time.sleep(0.05)
    cause = f"Has {head_node} the same cluster_token and release?" if head_node else "Is its port free?"
    raise InputError(f"cluster: Ray did not start. {cause} Its log is {folder / 'start.log'}.")
