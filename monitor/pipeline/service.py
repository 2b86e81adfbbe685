"""What stands behind the API: the store, the workers, and the tasks that keep dashboards and webhooks told."""

import asyncio
from contextlib import suppress

from monitor.core.errors import InputError
from monitor.core.streams import Key, stream_name
from monitor.pipeline.broadcast import Broadcast
from monitor.pipeline.desk import Desk
from monitor.pipeline.routines import keep_running
from monitor.pipeline.uploads import Uploads
from monitor.pipeline.worker_registry import WorkerHandle, WorkerRegistry

_TELL_EVERY_S, _TEND_EVERY_S, _EXPIRE_EVERY_S = 0.4, 1.0, 600.0


class Service:
    def __init__(self, desk: Desk, board: WorkerRegistry) -> None:
        self.desk, self.board, self.engine, self.store = desk, board, desk.engine, desk.store
        self.broadcast, self.uploads = Broadcast(desk, board), Uploads(desk)
        self.store.expire()

    async def run(self) -> None:
        await keep_running(
            self.desk.run,
            self.store.outbox.run,
            self.uploads.run,
            self.broadcast.tell_of_alerts,
            self.board.run,
            self.broadcast.hear_other_nodes,
            (_TEND_EVERY_S, self.uploads.tell_other_nodes),
            (_TELL_EVERY_S, self.broadcast.tell_of_calls),
            (_TEND_EVERY_S, self._name_drivers),
            (_TEND_EVERY_S, self._rehome_pulls),
            (_EXPIRE_EVERY_S, self._expire),
        )

    async def claimed(self, name: str | None) -> str | None:
        """The enrolled person whom `name` means."""
        return (await self.desk.claim(name)).name if name else None

    async def worker_for(self, key: Key) -> str:
        """For a stream that a worker fetches itself, which it begins once the store says so."""

        async def start(post: WorkerHandle) -> str:
            await post.worker.check_pull(key)
            return post.name

        return await self.board.place(lambda other: (other[0], stream_name(other[1])) == key, start)

    async def _rehome_pulls(self) -> None:
        """Other nodes do the same, and the store lets one of them move each."""
        kept = [name for name, post in self.board.posts.items() if post.keeps_pulls]
        for pull in await asyncio.to_thread(self.store.pulls.outside, kept):
            with suppress(InputError):
                await asyncio.to_thread(self.store.pulls.move, pull, await self.worker_for(pull.place.key))

    async def _name_drivers(self) -> None:
        for alert in await asyncio.to_thread(list, self.store.drivers.name(self.store.watched, self.desk.directory)):
            self.desk.herald.announce(alert)

    async def _expire(self) -> None:
        await asyncio.to_thread(self.store.expire)
