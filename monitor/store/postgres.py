"""The store that several nodes share. Nothing outlasts a transaction, so a pooler may stand in between."""

import ssl
import threading
from contextlib import closing, suppress
from importlib.util import find_spec

import certifi
from pydantic_core import to_json
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from monitor.core.errors import InputError, needs_extra
from monitor.core.settings import LOOPBACK

_LOCK = int.from_bytes(b"unmask")
# A cut cable sends no reset, so without these a query would wait for a quarter of an hour.
_PATIENCE = {
    "connect_timeout": "3",
    "tcp_user_timeout": "4000",
    "keepalives_idle": "2",
    "keepalives_interval": "1",
    "keepalives_count": "3",
}
_CONNECTION_ERRORS, _LOCK_TIMEOUT = ("08", "57P"), "55P03"
_IDLE_WRITER = "10s"  # a node that is cut off inside a transaction holds its locks for this long


def checked_url(text: str) -> URL:
    """Faces cross the network only to a server with a valid certificate, unless the URL's `sslmode` says otherwise."""
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        url = None
    if not url or url.drivername not in ("postgres", "postgresql") or "@" in (url.host or ""):
        form = "postgresql://USER:PASSWORD@HOST:PORT/NAME"
        raise InputError(f"database_url: write it as {form}, with any @ in the password as %40.")
    hosts = url.normalized_query.get("host") or [url.host or "/"]
    is_near = all(host in LOOPBACK or host.startswith("/") for host in hosts)
    tls = {} if is_near or "sslmode" in url.query else {"sslmode": "verify-full", "sslrootcert": "system"}
    query = _PATIENCE | tls | dict(url.query)
    if query.get("sslrootcert") == "system":  # the OpenSSL inside psycopg's wheel looks for roots where there are none
        query = {"sslmode": "verify-full"} | query
        query["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
    return url.set(drivername="postgresql+psycopg", query=query)


def cause_of(error: BaseException) -> str:
    """The server's own words, if it has said any."""
    state = getattr(error, "sqlstate", None)
    if not state or state.startswith(_CONNECTION_ERRORS):
        return "the database cannot be reached"
    return "it is locked" if state == _LOCK_TIMEOUT else str(error).splitlines()[0]


def shown(url: URL) -> str:
    return f"postgresql://{url.host or ''}{f':{url.port}' if url.port else ''}/{url.database or ''}"


def _set_locally(**values: object) -> str:
    return "".join(f"SET LOCAL {name} = '{value}';" for name, value in values.items() if value is not None)


def _begin(connection: Connection) -> None:
    options = connection.get_execution_options()
    statements = _set_locally(
        lock_timeout=(wait_s := options.get("lock_wait_s")) and f"{wait_s}s",
        idle_in_transaction_session_timeout=_IDLE_WRITER if options.get("writes") else None,
    )
    # Writers take turns, as in SQLite, so revisions and ids become visible in their order.
    statements += f"SELECT pg_advisory_xact_lock({_LOCK})" if options.get("in_turn") else ""
    if statements:
        connection.exec_driver_sql(statements)


def engine_of(url: URL, kept_connections: int) -> Engine:
    if not find_spec("psycopg"):
        raise InputError(f"database_url: {needs_extra('cluster')}")
    engine = create_engine(
        url,
        isolation_level="REPEATABLE READ",  # a reader sees one moment
        pool_pre_ping=True,
        pool_size=kept_connections,
        max_overflow=14,
        connect_args={"prepare_threshold": None},  # a prepared statement belongs to one of a pooler's connections
        hide_parameters=True,
        json_serializer=lambda value: to_json(value, inf_nan_mode="null").decode(),
    )
    event.listen(engine, "begin", _begin)
    return engine


class ServiceLock:
    """A second service with workers of its own would pull every stream again, and see only its own calls.

    The lock is a transaction that stays open, so it ends with its connection, as when the server restarts.
    """

    def __init__(self, engine: Engine, *, is_in_cluster: bool) -> None:
        # At this level the transaction holds no snapshot, so it does not hinder vacuuming.
        self._engine = engine.execution_options(isolation_level="READ COMMITTED")
        self._statement = f"SELECT pg_try_advisory_xact_lock{'_shared' * is_in_cluster}({_LOCK + 1})"
        self._connection: Connection | None = None
        self._in_use, self._is_closed = threading.Lock(), False

    def hold(self) -> bool:
        """Takes the lock, or takes it again if it was lost. False while another service has it."""
        with self._in_use:
            if self._is_closed:
                return False
            if self._connection:
                with suppress(SQLAlchemyError):
                    return bool(self._connection.exec_driver_sql(self._statement).scalar())
            self._disconnect()
            self._connection = connection = self._engine.connect()
            connection.detach()  # it is not to take one of the pool's places
            # The server must notice soon that a machine has died with the lock.
            connection.exec_driver_sql(
                _set_locally(tcp_keepalives_idle=5, tcp_keepalives_interval=1, idle_in_transaction_session_timeout=0)
            )
            return bool(connection.exec_driver_sql(self._statement).scalar())

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            with closing(connection), suppress(SQLAlchemyError):  # the server may have gone meanwhile
                connection.rollback()

    def close(self) -> None:
        with self._in_use:
            self._is_closed = True
            self._disconnect()
