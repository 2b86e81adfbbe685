"""Keeps an API node's registry in step with Ray's named actors, and starts and ends them. Every API node does so."""

import asyncio
import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import ray
from ray.exceptions import ActorDiedError, RayError

from monitor.cluster.actors import ActorConfig, ReplicaActor, WorkerActor
from monitor.cluster.nodes import Node
from monitor.cluster.remote import RemoteWorker
from monitor.cluster.replicas import REPLICA
from monitor.cluster.scaling import Scaler
from monitor.core.errors import InputError, UnreachableError
from monitor.pipeline.worker import Worker
from monitor.pipeline.worker_registry import WorkerHandle, WorkerRegistry

log = logging.getLogger(__name__)
WORKER = "worker-"


@contextmanager
def connected(node: Node) -> Iterator[None]:
    options: dict[str, Any] = {"namespace": "unmask", "log_to_driver": False, "logging_level": "error"}
    options["_temp_dir"] = node.folder and str(node.folder)
    try:
        with ThreadPoolExecutor(1) as thread:  # off the main thread, Ray leaves the signal handlers alone
            thread.submit(ray.init, node.head_node, **options).result()
    except ConnectionError as error:
        raise InputError(f"cluster: has {node.head_node} the same cluster_token?") from error
    try:
        yield
    finally:
        ray.shutdown()


class ActorSupervisor:
    def __init__(self, workers: WorkerRegistry, config: ActorConfig) -> None:
        self._workers, self._config, self._digest, self._scaler = workers, config, config.digest, Scaler()
        self._actors: dict[str, Any] = {}
        self._origins: dict[str, asyncio.Future[tuple[str, float]]] = {}
        """Of each actor, until it has said whose it is. One that waits for a machine has not."""
        self._classes: dict[str, Any] = {WORKER: ray.remote(WorkerActor), REPLICA: ray.remote(ReplicaActor)}

    async def reconcile(self) -> None:
        names, resources = await asyncio.to_thread(lambda: (ray.util.list_named_actors(), ray.cluster_resources()))
        await self._follow(set(map(str, names)))
        settings, handles = self._config.settings, self._workers.handles
        own = {int(name.removeprefix(WORKER)): handles[name] for name in self._actors if name.startswith(WORKER)}
        workers = {number: None if each.is_silent else each.report for number, each in own.items()}
        # The worker of a lost core waits for it to return.
        every_core = max(int(resources.get("CPU", 0)), len(workers))
        least = settings.least_workers or min(every_core, settings.most_workers or every_core)
        steps = self._scaler.steps(workers, least, max(settings.most_workers or 0, least), time.monotonic())
        for number in steps.start:
            await self._start(WORKER, number, num_cpus=1)
        for number in steps.drain:
            with suppress(UnreachableError):
                await handles[f"{WORKER}{number}"].worker.call(Worker.drain, True)
        for number in steps.end:
            await self._end(f"{WORKER}{number}")
        for number in range(1, 1 + int(resources.get("GPU", 0)) * (settings.device != "cpu")):
            if f"{REPLICA}{number}" not in self._actors:
                await self._start(REPLICA, number, num_cpus=0, num_gpus=1)

    async def _follow(self, names: set[str]) -> None:
        for name, origin in list(self._origins.items()):
            if origin.done():
                await self._check_origin(name, self._origins.pop(name))
        for name in self._actors.keys() - names:
            del self._actors[name]
        for name in sorted(names - self._actors.keys()):
            with suppress(ValueError):  # it has just ended
                self._adopt(name, await asyncio.to_thread(ray.get_actor, name))
        for name, handle in list(self._workers.handles.items()):
            if name not in self._actors and not handle.orphans and not handle.report.statuses:
                del self._workers.handles[name]
            elif name in self._actors and handle.is_silent and name not in self._origins:
                with suppress(ValueError):  # another node may have put a new actor under its name
                    self._adopt(name, await asyncio.to_thread(ray.get_actor, name))

    def _adopt(self, name: str, actor: Any) -> None:
        self._actors[name], self._origins[name] = actor, asyncio.wrap_future(actor.origin.remote().future())
        if name.startswith(WORKER):
            worker = RemoteWorker(name, actor.report.remote, actor.call.remote)
            self._workers.handles.setdefault(name, WorkerHandle(name, worker, is_remote=True)).worker = worker

    async def _check_origin(self, name: str, origin: asyncio.Future[tuple[str, float]]) -> None:
        """The API node that started last decides on the settings and the release."""
        try:
            digest, made_at = origin.result()
        except RayError as error:
            if isinstance(error, ActorDiedError) and error.actor_init_failed:
                log.error("%s could not start: %s", name, str(error).strip().splitlines()[-1])
            self._actors.pop(name, None)
            return
        if digest != self._digest and made_at < self._config.made_at and name in self._actors:
            log.warning("%s has other settings, and is replaced.", name)
            await self._end(name)

    async def _start(self, kind: str, number: int, **needs: int) -> None:
        name = f"{kind}{number}"
        options = self._classes[kind].options(
            name=name, get_if_exists=True, lifetime="detached", max_restarts=-1, scheduling_strategy="SPREAD", **needs
        )
        self._adopt(name, await asyncio.to_thread(options.remote, name, self._config))

    async def _end(self, name: str) -> None:
        await asyncio.to_thread(ray.kill, self._actors.pop(name))
