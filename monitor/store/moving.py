"""Copies a whole store from one database into another."""

import shutil
from contextlib import closing
from pathlib import Path

from pydantic import SecretStr
from sqlalchemy import exists, func, insert, select, text
from sqlalchemy.orm import Session

from monitor.core.errors import InputError
from monitor.store.database import Database
from monitor.store.evidence import EVIDENCE_FOLDER, EvidenceStore, frame_names
from monitor.store.sqlite import STORE_FILE, check_has_store, lock_folder
from monitor.store.tables import Table

_ROWS_A_WRITE = 500
_TABLES = [each for each in Table.metadata.sorted_tables if each.name not in ("frames", "watched_blocks")]
"""Frames are copied one by one, and the watchlist's blocks are made again."""


def check_empty(database: Database, session: Session) -> None:
    if any(session.scalar(select(exists().select_from(each))) for each in _TABLES):
        raise InputError(f"{database.name}: it holds a store already. Name an empty database.")


def _last_ids(database: Database, session: Session) -> dict[str, int]:
    """Ids are never used again, also those of deleted rows: the journal of erasures and receivers know them."""
    if not database.is_shared:
        given = {name: last for name, last in session.execute(text("SELECT name, seq FROM sqlite_sequence"))}  # noqa: C416
        return given | {"notes": session.scalar(text("SELECT max(id) FROM notes")) or 1}
    query = text("SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = current_schema()")
    return {name.removesuffix("_id_seq"): last for name, last in session.execute(query) if last}


def _set_last_id(database: Database, session: Session, table: str, last: int) -> None:
    if database.is_shared:
        session.execute(select(func.setval(func.pg_get_serial_sequence(table, "id"), max(last, 1))))
    else:
        session.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), {"table": table})
        session.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), {"table": table, "last": last})


def copy_store(source: Database, target: Database) -> dict[str, int]:
    """As it is at one moment, and all or nothing. Returns how many rows each table has."""
    counts = dict.fromkeys(Table.metadata.tables, 0)
    with source.read() as reading, target.write() as writing:
        check_empty(target, writing)
        for table in _TABLES:
            for rows in (
                reading.execute(select(table).execution_options(yield_per=_ROWS_A_WRITE)).mappings().partitions()
            ):
                writing.execute(insert(table), [dict(row) for row in rows])
                counts[table.name] += len(rows)
        old, new = EvidenceStore(source), EvidenceStore(target)
        for name in frame_names(reading):
            if png := old.get(name):
                new.put(writing, name, png)
                counts["frames"] += 1
        for name, last in _last_ids(source, reading).items():
            _set_last_id(target, writing, name, last)
    return counts


def move(folder: Path, url: SecretStr | None) -> dict[str, int]:
    """From the folder's SQLite store into PostgreSQL. The first is then deleted, as no erasure would reach it."""
    if url is None:
        raise InputError("database_url: it must name the PostgreSQL database to move into. See docs/cluster.md.")
    check_has_store(folder)
    with lock_folder(folder):
        with closing(Database(folder)) as source, closing(Database(folder, url)) as target:
            counts = copy_store(source, target)
        shutil.rmtree(folder / EVIDENCE_FOLDER)
        for ending in ("-wal", "-shm", ""):
            (folder / f"{STORE_FILE}{ending}").unlink(missing_ok=True)
        return counts
