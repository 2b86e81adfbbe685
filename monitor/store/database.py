"""Opens the SQLite store, migrated to the present schema."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from monitor.errors import InputError

_MIGRATIONS = Path(__file__).parent / "migrations"


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver's own transactions leave schema changes out
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    # A reader that turns into a writer fails at once when another process has written; IMMEDIATE waits instead.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")


class Database:
    def __init__(self, folder: Path) -> None:
        file = folder / "unmask.db"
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
        except CommandError as error:
            raise InputError(f"{file}: a newer release of Unmask wrote it. Upgrade to open it.") from error

    def _migrate(self) -> None:
        with self._writer.begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")

    def read(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction: all of it is stored, or none."""
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def close(self) -> None:
        self.engine.dispose()
