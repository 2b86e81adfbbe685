"""The way to PostgreSQL: TLS, a pooler, and how many connections a worker takes."""

import asyncio
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
import trustme
from pydantic import SecretStr
from sqlalchemy import text

from monitor.app import App
from monitor.core.errors import InputError
from monitor.core.settings import load_settings
from monitor.store.database import Database, bump
from monitor.store.postgres import _LOCK
from tests.monitor.test_store_faults import first_event, says
from tests.peers import Postgres, needs_namespace, pooler
from tests.serving import eventually, serving
from tests.stores import WiredStore


def activity(url, column):
    """Of the other connections to the database."""
    with psycopg.connect(url) as connection:
        own = "datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"
        return connection.execute(f"SELECT {column} FROM pg_stat_activity WHERE {own}").fetchall()


def test_server_on_another_host_is_verified_with_the_systems_roots(tmp_path, monkeypatch):
    def opened(host):
        url = server.new_database().removesuffix("?sslmode=disable").replace("127.0.0.2", host)
        return closing(Database(tmp_path, SecretStr(url)))

    needs_namespace()
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.2").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(tmp_path / "roots.pem")
    pem.chmod(0o600)
    tls = {"ssl": "on", "ssl_cert_file": pem, "ssl_key_file": pem, "listen_addresses": "127.0.0.2,127.0.0.3"}
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    with Postgres(tmp_path, "127.0.0.2", **tls) as server:
        with pytest.raises(InputError, match="certificate verify failed"):
            opened("127.0.0.2")
        # Python finds the system's roots here, where libpq's own OpenSSL does not look.
        paths = ssl.get_default_verify_paths()._replace(cafile=str(tmp_path / "roots.pem"))
        monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
        with opened("127.0.0.2") as database, database.read() as session:
            assert session.scalar(text("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
        with pytest.raises(InputError, match="does not match host name"):
            opened("127.0.0.3")


async def test_service_works_through_a_transaction_pooler(in_postgres, engine, findings, tmp_path, monkeypatch):
    with pooler(tmp_path, in_postgres) as url:
        monkeypatch.setenv("UNMASK_DATABASE_URL", url)
        async with serving(engine) as (server, client):
            for _ in range(6):  # each may get another of the pooler's connections
                with pytest.raises(InputError, match="another service"):
                    App(load_settings(data=tmp_path / "other", port=0), engine)
            assert (await client.get("/readyz")).is_success
            with closing(WiredStore(load_settings(data=tmp_path / "worker"), engine)) as worker:

                def fits(event):
                    return event["type"] == "alert" or not worker.alerts.save(findings(pictures=[]))

                await first_event(server.url, fits)
                saved = await asyncio.gather(*(server.writer.write(findings(pictures=[])) for _ in range(20)))
                assert len({each.revision for each in saved}) == 20
        with closing(Database(tmp_path, SecretStr(url))) as database, database.locked_for_service(is_in_cluster=True):
            database.watch()
            held = [row for row in activity(in_postgres, "state, backend_xmin") if row[0] != "idle"]
            assert held == [("idle in transaction", None)]


def test_service_keeps_others_away_after_the_server_restarts(tmp_path):
    with Postgres(tmp_path) as server:
        url = SecretStr(server.new_database())
        with closing(Database(tmp_path, url)) as first, closing(Database(tmp_path, url)) as second:
            with first.locked_for_service(is_in_cluster=False):
                server.crash()
                first.watch()
                assert "cannot be reached" in first.problem
                server.start()
                first.watch()
                assert first.problem is None
                with pytest.raises(InputError, match="another service"), second.locked_for_service(is_in_cluster=True):
                    pass
            first.watch()  # a last one may still run as the service stops
            with second.locked_for_service(is_in_cluster=False):
                assert second.probe() is None


async def test_service_that_lost_its_store_to_another_is_not_ready_until_that_one_ends(in_postgres, engine):
    async with serving(engine) as (_, client):
        with psycopg.connect(in_postgres) as other:
            # Those who wait for a lock get it first, so the service cannot take it back in between.
            held = "FROM pg_locks WHERE locktype = 'advisory' AND granted AND objid = %s"
            ((pid,),) = other.execute(f"SELECT pid {held}", [(_LOCK + 1) % 2**32])
            taking = asyncio.create_task(asyncio.to_thread(other.execute, f"SELECT pg_advisory_xact_lock({_LOCK + 1})"))
            await eventually(lambda: ("advisory",) in activity(in_postgres, "wait_event"))
            with psycopg.connect(in_postgres) as admin:
                admin.execute("SELECT pg_terminate_backend(%s)", [pid])
            await taking
            await says(client, "another service uses this store")
            assert (await client.post("/api/tokens", json={"name": "a", "role": "viewer"})).status_code == 503
        await says(client, None)


def test_threads_of_a_worker_share_one_connection(in_postgres, tmp_path, monkeypatch):
    def work(_):
        database.counters()
        with database.write() as session:
            bump(session, "work")
            return session.scalar(text("SELECT pg_backend_pid()"))

    monkeypatch.setattr("monitor.store.database._SHARING_WAITS_S", 30)
    with closing(Database(tmp_path, SecretStr(in_postgres), is_worker=True)) as database, ThreadPoolExecutor(6) as pool:
        assert (len(set(pool.map(work, range(60)))), database.counters()["work"]) == (1, 60)
