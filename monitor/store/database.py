"""Opens the SQLite store, migrated to the present schema."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from monitor.errors import InputError
from monitor.store.tables import CounterRow

STORE_FILE = "unmask.db"
_MIGRATIONS = Path(__file__).parent / "migrations"
_SCHEMA = max(each.name for each in _MIGRATIONS.glob("versions/[0-9]*.py"))[:4]


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver's own transactions leave schema changes out
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    # A reader that turns into a writer fails at once when another process has written; IMMEDIATE waits instead.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")


def counter(session: Session, name: str) -> int:
    row = session.get(CounterRow, name)
    return row.value if row else 0


def bump(session: Session, name: str, to: int | None = None) -> int:
    return session.merge(CounterRow(name=name, value=counter(session, name) + 1 if to is None else to)).value


def claim_folder(folder: Path) -> FileLock:
    """Held by the service, and by a restore. The system releases it when its process dies."""
    lock = FileLock(folder / "service.lock", mode=0o600, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"{folder}: a running service uses this store. Stop it, or name another --data.") from error
    return lock


class Database:
    def __init__(self, folder: Path) -> None:
        self.folder, file = folder, folder / STORE_FILE
        self.engine = create_engine(
            URL.create("sqlite", database=str(file)), connect_args={"timeout": 30}, hide_parameters=True
        )
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin)
        self._writer = self.engine.execution_options(writes=True)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.touch(mode=0o600)  # faces are biometric data; SQLite gives its side files the same mode
            self._migrate()
        except OSError as error:
            raise InputError(
                f"{folder}: cannot hold the store ({error.strerror}). Name another with --data."
            ) from error
        except DatabaseError as error:
            raise InputError(f"{file}: cannot be opened ({error.orig}).") from error

    def _migrate(self) -> None:
        with self._writer.begin() as connection:
            is_made = inspect(connection).has_table("alembic_version")
            if not is_made or connection.scalar(text("SELECT version_num FROM alembic_version")) != _SCHEMA:
                self._upgrade(connection)

    def _upgrade(self, connection: Connection) -> None:
        from alembic import command, config, util  # a tenth of the service's start, and seldom needed

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        try:
            command.upgrade(settings, "head")
        except util.CommandError as error:
            raise InputError(
                f"{self.folder}: a newer release of Unmask wrote its store. Upgrade to open it."
            ) from error

    def read(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction: all of it is stored, or none."""
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def scrub(self) -> None:
        """Deleted rows are zeroed in the store, but their old pages stay in its log until this."""
        with closing(self.engine.raw_connection()) as connection:
            connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()
