"""What runs in Ray's processes: a worker, or a replica of the networks on a GPU."""

import asyncio
import hashlib
import json
import logging
import os
import time
from collections import deque
from collections.abc import Awaitable
from dataclasses import dataclass, field
from importlib.metadata import version
from logging.handlers import QueueHandler
from pathlib import Path

import ray
from pydantic import SecretStr

from models.arrays import Floats, Image
from monitor.alerts.outbox import Outbox
from monitor.alerts.writer import AlertWriter
from monitor.cluster.models import choices_of
from monitor.cluster.nodes import LOCAL
from monitor.cluster.replicas import Batches, RemoteReader
from monitor.core.errors import InputError
from monitor.core.metrics import Metrics
from monitor.core.settings import Settings, load_settings
from monitor.core.tasks import supervise
from monitor.inference.engine import Engine
from monitor.inference.readers import Pass
from monitor.pipeline.people_cache import PeopleCache
from monitor.pipeline.views import Report
from monitor.pipeline.worker import Method, P, R, Worker
from monitor.store.audit import siem
from monitor.store.store import Store

log = logging.getLogger(__name__)
_OF_THE_MACHINE = {"data", "weights", "trunks", "ffmpeg", "public_address", "media_ports"}
_OF_THE_API = {
    "host",
    "port",
    "admin_token",
    "oidc",
    "tls_certificate",
    "tls_key",
    "plain_http",
    "requests_per_second",
    "workers",
}
_OF_THE_CLUSTER = {"cluster", "cluster_token", "node_address", "least_workers", "most_workers"}
_MOST_LOG_RECORDS = 1000  # the oldest are dropped


@dataclass(frozen=True)
class ActorConfig:
    """What an API node gives the actors that it starts."""

    settings: Settings
    models: str
    address: str
    """The one that the API listens on."""
    made_at: float = field(default_factory=time.time)

    @classmethod
    def of(cls, settings: Settings, engine: Engine, address: str) -> "ActorConfig":
        changes: dict[str, object] = dict.fromkeys(("admin_token", "oidc", "cluster_token"))
        changes |= choices_of(settings, engine)
        return cls(settings.model_copy(update=changes), engine.id, address)

    @property
    def digest(self) -> str:
        """Equal for two API nodes whose actors would behave alike."""
        shared = self.settings.model_dump(exclude=_OF_THE_MACHINE | _OF_THE_API | _OF_THE_CLUSTER)
        text = json.dumps([shared, self.models, version("unmask")], default=SecretStr.get_secret_value).encode()
        return hashlib.sha256(text).hexdigest()

    def here(self) -> tuple[Settings, str]:
        """The settings on this machine, and the address for media."""
        if self.settings.cluster == LOCAL:
            return self.settings, self.address
        own = load_settings(Path(file) if (file := os.environ.get("UNMASK_CONFIG")) else None)
        changes = {name: getattr(own, name) for name in _OF_THE_MACHINE}
        return self.settings.model_copy(update=changes), ray.util.get_node_ip_address()

    def engine(self, settings: Settings) -> Engine:
        engine = Engine.from_settings(settings)
        if engine.id != self.models:
            raise InputError(f"{ray.util.get_node_ip_address()}: this node has other models than the API node.")
        return engine


class _Records(QueueHandler):
    def __init__(self) -> None:
        logging.Handler.__init__(self)
        self.records: deque[logging.LogRecord] = deque(maxlen=_MOST_LOG_RECORDS)

    def enqueue(self, record: logging.LogRecord) -> None:
        self.records.append(record)


class _Actor:
    def __init__(self, config: ActorConfig) -> None:
        self._config = config

    async def origin(self) -> tuple[str, float]:
        return self._config.digest, self._config.made_at

    def _run_or_exit(self, work: Awaitable[None]) -> None:
        async def run() -> None:
            try:
                await work
            except Exception:
                log.exception("An actor has failed.")
            os._exit(1)  # Ray starts it again

        self._task = asyncio.create_task(run())


class WorkerActor(_Actor):
    def __init__(self, name: str, config: ActorConfig) -> None:
        super().__init__(config)
        self._log = _Records()
        logging.getLogger().addHandler(self._log)
        settings, address = config.here()
        if settings.json_logs:
            siem.setLevel(logging.INFO)
        settings = settings.model_copy(update={"workers": 1, "device": "cpu"})
        engine = config.engine(settings)
        store, metrics = Store(settings, is_worker=True), Metrics()
        outbox = Outbox(store.database, settings)
        writer = AlertWriter(store.database, engine, outbox, metrics, keeps_full_frames=settings.keep_full_frames)
        people = PeopleCache(store, engine, writer.drivers)
        engine.reader = reader = RemoteReader(engine.reader, metrics.replica_faces)
        self._worker = Worker(name, address, settings, engine, store, people, writer, metrics)
        store.database.fail_quickly()
        finding_replicas = reader.find_replicas, RemoteReader.LOOK_EVERY_S
        self._run_or_exit(supervise(*writer.jobs, *people.jobs, *self._worker.jobs, finding_replicas))

    async def report(self) -> tuple[Report, list[logging.LogRecord]]:
        """With its log since the last report, which the API node that asks writes as its own."""
        records = self._log.records
        return await self._worker.report(), [records.popleft() for _ in range(len(records))]

    async def call(self, method: Method[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R | InputError:
        """A refusal is returned, since Ray would wrap one that is raised."""
        try:
            return await self._worker.call(method, *args, **kwargs)
        except InputError as error:
            return error


class ReplicaActor(_Actor):
    def __init__(self, name: str, config: ActorConfig) -> None:
        super().__init__(config)
        self._batches = Batches(config.engine(config.here()[0]).reader)
        self._run_or_exit(self._batches.run())  # after a CUDA error, only a new process is sound

    async def read(self, heads: Image, kind: Pass) -> list[Floats]:
        return await self._batches.read(heads, kind)
