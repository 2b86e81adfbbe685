"""Opens the store, in SQLite or PostgreSQL, migrated to the present schema."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from pydantic import SecretStr
from sqlalchemy import Connection, Executable, inspect, select, text
from sqlalchemy.exc import DatabaseError, OperationalError, SQLAlchemyError
from sqlalchemy.orm import Session

from monitor.core.errors import InputError
from monitor.store import postgres, sqlite
from monitor.store.tables import CounterRow

log = logging.getLogger(__name__)
_MIGRATIONS = Path(__file__).parent / "migrations"
_SCHEMA = max(each.name for each in _MIGRATIONS.glob("versions/[0-9]*.py"))[:4]
_SERVICE_WAITS_S, _SILENT_AFTER_S, _SHARING_WAITS_S, _SCRUB_WAITS_S = 3.0, 6.0, 1.0, 1.0
_MOST_POSTPONED, _POSTPONED_A_WRITE = 10_000, 200  # past the limit, the oldest are dropped
_IS_TAKEN = "another service uses this store"


def counter(session: Session, name: str) -> int:
    row = session.get(CounterRow, name)
    return row.value if row else 0


def bump(session: Session, name: str, to: int | None = None) -> int:
    return session.merge(CounterRow(name=name, value=counter(session, name) + 1 if to is None else to)).value


def cause_of(error: SQLAlchemyError | OSError) -> str:
    """In words that anyone may read: they hold no address, path or statement."""
    inner = getattr(error, "orig", error)
    if isinstance(inner, OSError):
        return (inner.strerror or str(inner)).lower()
    return sqlite.cause_of(inner) or postgres.cause_of(inner)


def _cannot_write(cause: str | None) -> str | None:
    return cause and f"The store cannot be written: {cause}."


class Database:
    def __init__(self, folder: Path, url: SecretStr | None = None, *, is_worker: bool = False) -> None:
        """With a `url`, the folder holds only this node's journal of erasures, and uploads under review.

        A cluster has many workers, so the threads of each share one connection to PostgreSQL.
        """
        address = postgres.checked_url(url.get_secret_value()) if url else None
        self.folder, self.is_shared = folder, address is not None
        self.name = postgres.shown(address) if address else str(folder / sqlite.STORE_FILE)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            file, kept = folder / sqlite.STORE_FILE, 1 if is_worker else 2
            self.engine = postgres.engine_of(address, kept) if address else sqlite.engine_of(file)
        except OSError as error:
            cause = f"cannot hold the store ({error.strerror})"
            raise InputError(f"{folder}: {cause}. Name another with --data.") from error
        self._connection = threading.Lock() if is_worker and address else None
        self._this_thread = threading.local()
        self._cause: str | None = None
        self._probing_since_s: float | None = None
        self._postponed: deque[Executable] = deque(maxlen=_MOST_POSTPONED)
        self._service_lock: postgres.ServiceLock | None = None
        self._is_in_service = self._is_scrub_owed = False
        self._wait_for_locks(None)
        try:
            self._migrate()
        except DatabaseError as error:
            self.close()
            raise InputError(f"{self.name}: cannot be opened ({str(error.orig).splitlines()[0]}).") from error

    def _wait_for_locks(self, seconds: float | None) -> None:
        self._reader = self.engine.execution_options(lock_wait_s=seconds)
        # A writer that has waited for its turn must see what the one before it wrote.
        level = {"isolation_level": "READ COMMITTED"} if self.is_shared else {}
        self._writer = self._reader.execution_options(writes=True, **level)
        self._writer_in_turn = self._writer.execution_options(in_turn=True)

    @contextmanager
    def locked_for_service(self, *, is_in_cluster: bool) -> Iterator[None]:
        """Keeps other services away, except those of the same cluster."""
        with ExitStack() as held:
            if self.is_shared:
                lock = held.enter_context(closing(postgres.ServiceLock(self.engine, is_in_cluster=is_in_cluster)))
                if not lock.hold():
                    raise InputError(f"{self.name}: {_IS_TAKEN}. Several must all join one cluster.")
                self._service_lock = lock
            else:
                held.enter_context(sqlite.lock_folder(self.folder))
            yield

    def fail_quickly(self) -> None:
        """A command can wait for a lock. A service that has started must answer."""
        self._is_in_service = True
        self._wait_for_locks(_SERVICE_WAITS_S)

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

    @contextmanager
    def _sharing(self) -> Iterator[None]:
        """A thread that has waited a second for the shared connection opens another."""
        is_held = self._connection and self._connection.acquire(timeout=_SHARING_WAITS_S)
        try:
            yield
        finally:
            if self._connection and is_held:
                self._connection.release()

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._sharing(), Session(self._reader) as session:
            yield session

    @contextmanager
    def write(self, *, in_turn: bool = True) -> Iterator[Session]:
        """One transaction: all of it is stored, or none. One that reads nothing first need not wait for its turn.

        Inside another write of the same thread, it is part of that one.
        """
        if outer := getattr(self._this_thread, "session", None):
            yield outer
            return
        if problem := self.problem:
            raise OperationalError(None, None, OSError(problem))
        engine = self._writer_in_turn if in_turn else self._writer
        with self._sharing(), Session(engine, expire_on_commit=False) as session, session.begin():
            self._this_thread.session = session
            try:
                yield session
            finally:
                self._this_thread.session = None

    def execute_soon(self, statement: Executable) -> None:
        """Now, or else when `watch` finds that the store can be written again."""
        try:
            with self.write(in_turn=False) as session:
                session.execute(statement)
        except OperationalError:
            self._postponed.append(statement)

    @property
    def problem(self) -> str | None:
        """Why nothing can be stored, as `watch` last found."""
        since_s = self._probing_since_s
        is_silent = since_s is not None and time.monotonic() - since_s > _SILENT_AFTER_S
        return _cannot_write(self._cause or ("it does not answer" if is_silent else None))

    def probe(self) -> str | None:
        """Why nothing can be stored at this moment."""
        return self.problem or _cannot_write(self._try_writing())

    def _try_writing(self) -> str | None:
        try:
            if self._service_lock and not self._service_lock.hold():
                return _IS_TAKEN
            with Session(self._writer_in_turn) as session:  # it is never committed
                bump(session, "probes")
                session.flush()
            if not self.is_shared:
                sqlite.check_folder(self.folder)
        except (SQLAlchemyError, OSError) as error:
            return cause_of(error)
        return None

    def watch(self) -> None:
        """For a service to call every second. While this finds a problem, every write fails at once."""
        before, self._probing_since_s = self._cause, time.monotonic()
        self._cause, self._probing_since_s = self._try_writing(), None
        if self._cause != before:
            log.log(logging.ERROR if self._cause else logging.WARNING, self.problem or "The store works again.")
        while self._postponed and not self._cause:
            with self.write(in_turn=False) as session:
                for statement in (batch := list(self._postponed)[:_POSTPONED_A_WRITE]):
                    session.execute(statement)
            for _ in batch:
                self._postponed.popleft()
        if self._is_scrub_owed and not self._cause:
            self._is_scrub_owed = False
            self.scrub()

    def counters(self) -> dict[str, int]:
        """Every process polls this, so it is kept cheaper than a `read`."""
        with self._sharing(), self.engine.connect() as connection:
            return {name: value for name, value in connection.execute(select(CounterRow.name, CounterRow.value))}  # noqa: C416

    def scrub(self) -> None:
        """SQLite zeroes deleted rows, but their old pages stay in its log until this.

        It waits for readers, and holds up all writers meanwhile. So a service soon gives up, and `watch` tries again.
        """
        if not self.is_shared:
            with closing(self.engine.raw_connection()) as connection:
                cursor = connection.cursor()
                cursor.execute(sqlite.waiting_for_locks(_SCRUB_WAITS_S if self._is_in_service else None))
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                self._is_scrub_owed |= bool(cursor.fetchall()[0][0])

    def close(self) -> None:
        self.engine.dispose()
