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
from monitor.inference.readers import FullPassOutputs, Reader

log = logging.getLogger(__name__)
REPLICA = "replica-"
_ANSWER_S = 1.0


class Batches:
    """What arrives during one batch is the next. Each worker waits for its answer, so it holds one request a worker."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._has_work = reader, asyncio.Event()
        self._waiting: dict[bool, list[tuple[Image, asyncio.Future[list[Floats]]]]] = {False: [], True: []}

    async def read(self, heads: Image, full: bool) -> list[Floats]:
        answer: asyncio.Future[list[Floats]] = asyncio.get_running_loop().create_future()
        self._waiting[full].append((heads, answer))
        self._has_work.set()
        return await answer

    def _read(self, crops: Sequence[Crop], full: bool) -> Sequence[Floats]:
        return self._reader.full_pass(crops) if full else [self._reader.identity_pass(crops)]

    async def run(self) -> None:
        while await self._has_work.wait():
            self._has_work.clear()
            for full in (False, True):
                batch, self._waiting[full] = self._waiting[full], []
                crops, start = [Crop.of(head) for heads, _ in batch for head in heads], 0
                outputs = await asyncio.to_thread(self._read, crops, full) if crops else []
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

    def _read(self, crops: Sequence[Crop], full: bool) -> list[Floats] | None:
        if not (replicas := list(self._replicas.items())):
            return None
        name, replica = random.choice(replicas)
        try:
            heads = np.stack([each.head for each in crops])
            outputs: list[Floats] = ray.get(replica.read.remote(heads, full), timeout=_ANSWER_S)
        except RayError:
            log.warning("%s does not answer, and is left out until it does.", name)
            self._replicas = {other: each for other, each in replicas if other != name}
            return None
        self._faces.inc(len(crops))
        return [each.copy() for each in outputs]  # Ray's own are read-only, and pin its memory

    def identity_pass(self, crops: Sequence[Crop]) -> Floats:
        outputs = self._read(crops, full=False)
        return outputs[0] if outputs else self._own.identity_pass(crops)

    def full_pass(self, crops: Sequence[Crop]) -> FullPassOutputs:
        outputs = self._read(crops, full=True)
        return FullPassOutputs(*outputs) if outputs else self._own.full_pass(crops)
