"""Shared replicas of the networks: workers send aligned heads, and a GPU reads those of many workers as one batch."""

import asyncio
import logging
import random
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import ray
from prometheus_client import Counter
from ray.exceptions import RayError

from models.alignment import Crop
from models.arrays import Floats, Image
from monitor.inference.readers import Pass, Reader

log = logging.getLogger(__name__)
REPLICA = "replica-"
_ANSWER_S = 1.0


class Batches:
    """What arrives during one batch is the next. Each worker waits for its answer, so it holds one request a thread."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._has_work = reader, asyncio.Event()
        self._waiting: dict[Pass, list[tuple[Image, asyncio.Future[list[Floats]]]]] = {kind: [] for kind in Pass}

    async def read(self, heads: Image, kind: Pass) -> list[Floats]:
        answer: asyncio.Future[list[Floats]] = asyncio.get_running_loop().create_future()
        self._waiting[kind].append((heads, answer))
        self._has_work.set()
        return await answer

    async def run(self) -> None:
        while await self._has_work.wait():
            self._has_work.clear()
            for kind in Pass:
                batch, self._waiting[kind] = self._waiting[kind], []
                crops, start = [Crop.of(head) for heads, _ in batch for head in heads], 0
                outputs = await asyncio.to_thread(self._reader.read, crops, kind) if crops else []
                for heads, answer in batch:
                    answer.set_result([each[start : start + len(heads)] for each in outputs])
                    start += len(heads)


class RemoteReader:
    """It reads on the worker's own CPU while no replica answers."""

    LOOK_EVERY_S = 3.0

    def __init__(self, own: Reader, faces: Counter) -> None:
        self._own, self._faces = own, faces
        self._replicas: dict[str, Any] = {}

    async def find_replicas(self) -> None:
        for name in await asyncio.to_thread(ray.util.list_named_actors):
            if isinstance(name, str) and name.startswith(REPLICA) and name not in self._replicas:
                with suppress(RayError, ValueError, TimeoutError):  # it is starting, or has just ended
                    replica = await asyncio.to_thread(ray.get_actor, name)
                    await asyncio.wait_for(replica.origin.remote(), _ANSWER_S)
                    self._replicas = self._replicas | {name: replica}

    def read(self, crops: Sequence[Crop], kind: Pass) -> list[Floats]:
        if not (replicas := list(self._replicas.items())):
            return self._own.read(crops, kind)
        name, replica = random.choice(replicas)
        try:
            heads = np.stack([each.head for each in crops])
            outputs: list[Floats] = ray.get(replica.read.remote(heads, kind), timeout=_ANSWER_S)
        except RayError:
            log.warning("%s does not answer, and is left out until it does.", name)
            self._replicas = {other: each for other, each in replicas if other != name}
            return self._own.read(crops, kind)
        self._faces.inc(len(crops))
        return [each.copy() for each in outputs]  # Ray's own are read-only, and pin its memory
