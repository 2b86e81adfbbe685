"""A worker in another process, with the methods of one in this."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from ray.exceptions import RayError, RayTaskError

from monitor.core.errors import InputError, UnreachableError
from monitor.pipeline.views import Report

_ANSWER_S, _NEGOTIATION_S = 3.0, 8.0  # an answer may wait five seconds for a STUN server


class RemoteWorker:
    def __init__(self, name: str, actor: Any) -> None:
        self._name, self._actor = name, actor

    async def _ask(self, method: Any, *arguments: object, patience_s: float = _ANSWER_S) -> Any:
        try:
            async with asyncio.timeout(patience_s):
                return await method.remote(*arguments)
        except RayTaskError:
            raise
        except (RayError, TimeoutError) as error:
            raise UnreachableError(f"{self._name}: the worker does not answer.") from error

    async def report(self) -> Report:
        answer: tuple[Report, list[logging.LogRecord]] = await self._ask(self._actor.report)
        for record in answer[1]:
            logging.getLogger(record.name).handle(record)
        return answer[0]

    async def _call(self, method: str, *arguments: object) -> object:
        patience_s = _NEGOTIATION_S if method == "publish" else _ANSWER_S
        answer: object = await self._ask(self._actor.call, method, *arguments, patience_s=patience_s)
        if isinstance(answer, InputError):
            raise answer
        return answer

    def __getattr__(self, method: str) -> Callable[..., Awaitable[object]]:
        return partial(self._call, method)
