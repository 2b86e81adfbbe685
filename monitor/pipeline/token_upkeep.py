"""Keeps tokens and streams in step: a stream ends with its token, and a link lasts as long as its stream."""

import asyncio
import time
from contextlib import suppress

from monitor.core.errors import InputError
from monitor.core.tasks import Job
from monitor.pipeline.worker import Worker
from monitor.pipeline.worker_registry import WorkerHandle, WorkerRegistry
from monitor.store.tokens import Tokens

RECONNECT_WITHIN_S = 60.0
_EVERY_S, _EXPIRE_EVERY_S, _ANSWER_S = 0.5, 600.0, 2.0


class TokenUpkeep:
    def __init__(self, tokens: Tokens, workers: WorkerRegistry) -> None:
        self._tokens, self._workers = tokens, workers
        self._used_s: dict[int, float] = {}
        self._without_workers_s = time.monotonic()
        """When no sender could last have connected again."""
        self.jobs: list[Job] = [
            (self._follow, _EVERY_S),
            (self._end_streams, _EVERY_S),
            (self._expire, _EXPIRE_EVERY_S),
        ]

    async def _follow(self) -> None:
        """Learns of other processes' changes, and marks the links that have a stream or have just had one."""
        now_s, handles = time.monotonic(), self._answering()
        self._used_s = {each: at_s for each, at_s in self._used_s.items() if now_s - at_s < RECONNECT_WITHIN_S}
        self._used_s |= {each: now_s for handle in handles for each in handle.report.token_ids}
        since_s, self._without_workers_s = self._without_workers_s, now_s  # it stays so if the store fails
        has_waited = now_s - since_s > RECONNECT_WITHIN_S
        await asyncio.to_thread(self._tokens.refresh)
        await asyncio.to_thread(self._tokens.mark_in_use, set(self._used_s), unmarks_others=has_waited)
        if any(handle.is_usable for handle in handles):
            self._without_workers_s = since_s

    def _answering(self) -> list[WorkerHandle]:
        return [handle for handle in self._workers.handles.values() if not handle.is_silent]

    async def _end_streams(self) -> None:
        """Those of expired and revoked tokens, also on a worker that could not be reached at the time."""

        async def end(handle: WorkerHandle, token_id: int) -> None:
            with suppress(InputError, TimeoutError):
                await asyncio.wait_for(handle.worker.call(Worker.revoke, token_id), _ANSWER_S)

        handles = self._answering()
        ended = self._tokens.ended({each for handle in handles for each in handle.report.token_ids})
        await asyncio.gather(*(end(handle, each) for handle in handles for each in ended & {*handle.report.token_ids}))

    async def _expire(self) -> None:
        await asyncio.to_thread(self._tokens.expire)
