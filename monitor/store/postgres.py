"""The store that several nodes share. It also notifies them of each other's changes."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec

from pydantic_core import to_json
from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError

from monitor.core.errors import InputError, needs_extra
from monitor.core.settings import LOOPBACK

CHANNEL = "unmask"
_LOCK = int.from_bytes(b"unmask")
# A cut cable sends no reset, so without these a query would wait for a quarter of an hour.
_PATIENCE = {
    "connect_timeout": "3",
    "tcp_user_timeout": "4000",
    "keepalives_idle": "2",
    "keepalives_interval": "1",
    "keepalives_count": "3",
}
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
    return url.set(drivername="postgresql+psycopg", query=_PATIENCE | tls | dict(url.query))


def shown(url: URL) -> str:
    return f"postgresql://{url.host or ''}{f':{url.port}' if url.port else ''}/{url.database or ''}"


def _begin(connection: Connection) -> None:
    options = connection.get_execution_options()
    if not options.get("writes"):
        return
    # Writers take turns, as in SQLite, so revisions and ids become visible in their order.
    lock = f", pg_advisory_xact_lock({_LOCK})" if options.get("in_turn") else ""
    limit = f"set_config('idle_in_transaction_session_timeout', '{_IDLE_WRITER}', true)"
    connection.exec_driver_sql(f"SELECT {limit}{lock}")


def engine_of(url: URL) -> Engine:
    if not find_spec("psycopg"):
        raise InputError(f"database_url: {needs_extra('cluster')}")
    engine = create_engine(
        url,
        isolation_level="REPEATABLE READ",  # a reader sees one moment
        pool_pre_ping=True,
        pool_size=2,
        max_overflow=14,
        hide_parameters=True,
        json_serializer=lambda value: to_json(value, inf_nan_mode="null").decode(),
    )
    event.listen(engine, "begin", _begin)
    return engine


@contextmanager
def claim(engine: Engine, *, is_in_cluster: bool) -> Iterator[None]:
    """A service with workers of its own would pull every stream a second time, and see only its own calls."""
    with engine.connect() as connection:
        # The server must notice soon that a machine has died with the claim.
        connection.exec_driver_sql("SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 1")
        lock = func.pg_try_advisory_lock_shared if is_in_cluster else func.pg_try_advisory_lock
        is_claimed = connection.scalar(select(lock(_LOCK + 1)))
        connection.commit()
        try:
            if not is_claimed:
                cause = "another service uses this store"
                raise InputError(f"{shown(engine.url)}: {cause}. Several must all join one cluster.")
            yield
        finally:
            connection.invalidate()


async def changes(engine: Engine) -> AsyncIterator[str]:
    """The names of the counters that any node bumps. Those of an outage are missed."""
    import psycopg

    address = engine.dialect.create_connect_args(engine.url)[1]
    while True:
        with suppress(psycopg.Error):
            async with await psycopg.AsyncConnection.connect(**address, autocommit=True) as connection:
                await connection.execute(f"LISTEN {CHANNEL}")
                async for notice in connection.notifies():
                    yield notice.payload
        await asyncio.sleep(1)
