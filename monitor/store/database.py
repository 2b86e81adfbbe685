"""Opens the store, in SQLite or PostgreSQL, migrated to the present schema."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import SecretStr
from sqlalchemy import Connection, func, inspect, select, text
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from monitor.core.errors import InputError
from monitor.store import postgres, sqlite
from monitor.store.tables import CounterRow

_MIGRATIONS = Path(__file__).parent / "migrations"
_SCHEMA = max(each.name for each in _MIGRATIONS.glob("versions/[0-9]*.py"))[:4]


def counter(session: Session, name: str) -> int:
    row = session.get(CounterRow, name)
    return row.value if row else 0


def bump(session: Session, name: str, to: int | None = None) -> int:
    if session.get_bind().dialect.name == "postgresql":
        session.execute(select(func.pg_notify(postgres.CHANNEL, name)))
    return session.merge(CounterRow(name=name, value=counter(session, name) + 1 if to is None else to)).value


class Database:
    def __init__(self, folder: Path, url: SecretStr | None = None) -> None:
        """With a `url`, the folder holds only this node's journal of erasures, and uploads under review."""
        address = postgres.checked_url(url.get_secret_value()) if url else None
        self.folder, self.is_shared = folder, address is not None
        self.name = postgres.shown(address) if address else str(folder / sqlite.STORE_FILE)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.engine = postgres.engine_of(address) if address else sqlite.engine_of(folder / sqlite.STORE_FILE)
        except OSError as error:
            cause = f"cannot hold the store ({error.strerror})"
            raise InputError(f"{folder}: {cause}. Name another with --data.") from error
        # A writer that has waited for its turn must see what the one before it wrote.
        level = {"isolation_level": "READ COMMITTED"} if address else {}
        self._writer = self.engine.execution_options(writes=True, **level)
        self._writer_in_turn = self._writer.execution_options(in_turn=True)
        try:
            self._migrate()
        except DatabaseError as error:
            self.close()
            raise InputError(f"{self.name}: cannot be opened ({str(error.orig).splitlines()[0]}).") from error

    def _migrate(self) -> None:
        with self._writer_in_turn.begin() as connection:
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
            raise InputError(f"{self.name}: a newer release of Unmask wrote it. Upgrade to open it.") from error

    def read(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def write(self, *, in_turn: bool = True) -> Iterator[Session]:
        """One transaction: all of it is stored, or none. One that reads nothing first need not wait for its turn."""
        engine = self._writer_in_turn if in_turn else self._writer
        with Session(engine, expire_on_commit=False) as session, session.begin():
            yield session

    def counters(self) -> dict[str, int]:
        with self.engine.connect() as connection:
            return {name: value for name, value in connection.execute(select(CounterRow.name, CounterRow.value))}  # noqa: C416

    def scrub(self) -> None:
        """SQLite zeroes deleted rows, but their old pages stay in its log until this."""
        if not self.is_shared:
            with closing(self.engine.raw_connection()) as connection:
                connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()
