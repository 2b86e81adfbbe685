"""The default store: one SQLite file in a private folder."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import OperationalError

from monitor.core.errors import InputError

STORE_FILE = "unmask.db"
_LOCK_WAIT_S = 30
_LEAST_FREE_BYTES = 4 * 2**20  # an alert with its evidence
_DISK_FULL = "the disk is full"
_CAUSES = {sqlite3.SQLITE_FULL: _DISK_FULL, sqlite3.SQLITE_BUSY: "it is locked"}


def cause_of(error: BaseException) -> str | None:
    if not isinstance(error, sqlite3.Error):
        return None
    return _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, str(error))


def check_folder(folder: Path) -> None:
    """SQLite's open files may still take writes when no frame of evidence could be stored."""
    if not all(os.access(each, os.W_OK) for each in (folder, *folder.glob("evidence"), folder / STORE_FILE)):
        raise OSError("the data folder is read-only")
    if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
        raise OSError(_DISK_FULL)


def waiting_for_locks(seconds: float | None) -> str:
    return f"PRAGMA busy_timeout={1000 * (seconds or _LOCK_WAIT_S):.0f}"


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver's own transactions leave schema changes out
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def engine_of(file: Path) -> Engine:
    def check_file(*_: object) -> None:
        """What is written to a deleted file succeeds, and is lost."""
        with suppress(OSError):
            if os.path.samestat(file.stat(), opened):
                return
        raise OperationalError(None, None, OSError("its file has been deleted or replaced"))

    def begin(connection: Connection) -> None:
        options = connection.get_execution_options()
        if options.get("writes"):
            check_file()
            connection.exec_driver_sql(waiting_for_locks(options["lock_wait_s"]))
        # A reader that turns into a writer fails at once when another process has written; IMMEDIATE waits instead.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")

    file.touch(mode=0o600)  # faces are biometric data; SQLite gives its side files the same mode
    opened, url = file.stat(), URL.create("sqlite", database=str(file))
    engine = create_engine(url, connect_args={"timeout": _LOCK_WAIT_S}, hide_parameters=True)
    event.listen(engine, "do_connect", check_file)
    event.listen(engine, "connect", _configure)
    event.listen(engine, "begin", begin)
    return engine


def check_has_store(folder: Path) -> None:
    if not (folder / STORE_FILE).exists():
        raise InputError(f"{folder}: there is no store in it. Name the service's folder with --data.")


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Held by the service, a restore and a move. The system releases it when its process dies."""
    lock = FileLock(folder / "service.lock", mode=0o600, thread_local=False)
    try:
        held = lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"{folder}: a running service uses this store. Stop it, or name another --data.") from error
    with held:
        yield
