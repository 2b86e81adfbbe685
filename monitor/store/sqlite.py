"""The default store: one SQLite file in a private folder."""

import sqlite3
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, create_engine, event

from monitor.core.errors import InputError

STORE_FILE = "unmask.db"


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver's own transactions leave schema changes out
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    # A reader that turns into a writer fails at once when another process has written; IMMEDIATE waits instead.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")


def engine_of(file: Path) -> Engine:
    file.touch(mode=0o600)  # faces are biometric data; SQLite gives its side files the same mode
    engine = create_engine(URL.create("sqlite", database=str(file)), connect_args={"timeout": 30}, hide_parameters=True)
    event.listen(engine, "connect", _configure)
    event.listen(engine, "begin", _begin)
    return engine


def check_has_store(folder: Path) -> None:
    if not (folder / STORE_FILE).exists():
        raise InputError(f"{folder}: there is no store in it. Name the service's folder with --data.")


def claim_folder(folder: Path) -> FileLock:
    """Held by the service, a restore and a move. The system releases it when its process dies."""
    lock = FileLock(folder / "service.lock", mode=0o600, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"{folder}: a running service uses this store. Stop it, or name another --data.") from error
    return lock
