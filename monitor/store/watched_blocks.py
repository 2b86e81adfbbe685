"""The watchlist's entries once more, in blocks that load quickly.

An entry's block is `id // BLOCK_IDS`. Triggers delete a block in the very transaction that deletes or changes one of
its entries, so it never holds an erased face or a stale name.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Exists, exists, func, select

from monitor.store.database import Database
from monitor.store.tables import WatchedBlockRow, WatchedRow
from monitor.tracing.index import Encoded

BLOCK_IDS = 4096
"""The triggers have this number too."""


@dataclass(frozen=True)
class Block:
    """What one tracer made of a range of entries."""

    tracer: str
    names: Sequence[str]
    encoded: Encoded


class WatchedBlocks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def last_id(self) -> int:
        with self._database.read() as session:
            return session.scalar(select(func.max(WatchedRow.id))) or 0

    def read(self, number: int) -> list[Block]:
        row = WatchedBlockRow
        query = select(row.tracer, row.names, row.ids, row.halves, row.signs).where(row.number == number)
        with self._database.read() as session:
            return [_block(*each) for each in session.connection().execute(query)]

    def fill(self, blocks_of: Callable[[int], Iterable[Block]]) -> None:
        """Stores the missing blocks that can get no further entry. Each is read and written in one transaction."""
        with self._database.read() as session:
            stored = set(session.scalars(select(WatchedBlockRow.number)))
            closed = range(((session.scalar(select(func.max(WatchedRow.id))) or 0) + 1) // BLOCK_IDS)
            missing = [each for each in closed if each not in stored and session.scalar(select(_has_entries(each)))]
        for number in missing:
            with self._database.write() as session:
                if not session.scalar(select(exists().where(WatchedBlockRow.number == number))):
                    session.add_all(_row(number, each) for each in blocks_of(number))


def _has_entries(number: int) -> Exists:
    return exists().where(WatchedRow.id >= number * BLOCK_IDS, WatchedRow.id < (number + 1) * BLOCK_IDS)


def _row(number: int, block: Block) -> WatchedBlockRow:
    encoded = block.encoded
    blobs = {"ids": encoded.ids.astype("<i8"), "halves": encoded.halves, "signs": encoded.signs}
    own = {name: each.tobytes() for name, each in blobs.items()}
    return WatchedBlockRow(number=number, tracer=block.tracer, names="\n".join(block.names).encode(), **own)


def _block(tracer: str, names: bytes, ids: bytes, halves: bytes, signs: bytes) -> Block:
    own = np.frombuffer(ids, "<i8")
    codes = (np.frombuffer(each, np.uint8).reshape(len(own), -1) for each in (halves, signs))
    return Block(tracer, names.decode().split("\n"), Encoded(own, *codes))
