"""Reaches a worker in another process."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeAlias

from ray.exceptions import RayError, RayTaskError

from monitor.core.errors import InputError, UnreachableError
from monitor.pipeline.views import Report
from monitor.pipeline.worker import Method, P, R, Worker

Reported: TypeAlias = tuple[Report, list[logging.LogRecord]]
_ANSWER_S, _NEGOTIATION_S = 3.0, 8.0  # an answer may wait five seconds for a STUN server


class RemoteWorker:
    """A `WorkerClient`. `report` and `call` are the remote methods of a `WorkerActor`."""

    def __init__(
        self, name: str, report: Callable[[], Awaitable[Reported]], call: Callable[..., Awaitable[Any]]
    ) -> None:
        self._name, self._report, self._call = name, report, call

    @asynccontextmanager
    async def _answered(self, within_s: float) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(within_s):
                yield
        except RayTaskError:
            raise
        except (RayError, TimeoutError) as error:
            raise UnreachableError(f"{self._name}: the worker does not answer.") from error

    async def report(self) -> Report:
        async with self._answered(_ANSWER_S):
            report, records = await self._report()
        for record in records:
            logging.getLogger(record.name).handle(record)
        return report

    async def call(self, method: Method[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        async with self._answered(_NEGOTIATION_S if method.__name__ == Worker.publish.__name__ else _ANSWER_S):
            answer: R | InputError = await self._call(method, *args, **kwargs)
        if isinstance(answer, InputError):
            raise answer
        return answer
