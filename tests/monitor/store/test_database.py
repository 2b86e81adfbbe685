import sqlite3
import time
from contextlib import closing
from datetime import timedelta

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, insert, select

from monitor.alerts.search import Search, find
from monitor.alerts.triage import Change, amend
from monitor.core.errors import InputError
from monitor.store.audit import Audit, AuditSearch
from monitor.store.database import Database
from monitor.store.pages import LARGEST_ID
from monitor.store.pulls import Pulls
from monitor.store.tables import AuditRow, Table, TokenRow
from monitor.store.tokens import Tokens
from tests.conftest import ROOT


def test_migrations_give_the_schema_that_the_code_expects(either_database, store):
    with store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


def test_only_its_owner_can_read_the_store(tmp_path):
    with closing(Database(tmp_path / "100% new?")):
        modes = [each.stat().st_mode & 0o077 for each in tmp_path.rglob("*")]
    assert modes == [0] * 4


def test_store_of_a_newer_release_is_refused(tmp_path):
    Database(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "unmask.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer release"):
        Database(tmp_path)


def test_other_file_in_its_place_is_refused_and_kept(tmp_path):
    (tmp_path / "unmask.db").write_text("my notes " * 100)
    with pytest.raises(InputError, match="not a database"):
        Database(tmp_path)
    assert (tmp_path / "unmask.db").read_text() == "my notes " * 100


def test_token_is_shown_once_stored_hashed_and_replaceable(either_database, store):
    first = Tokens(database := store.database, None).generated
    again = Tokens(database, None)
    assert (again.generated, again.holder(first).role, again.holder("")) == (None, "admin", None)
    with database.read() as session:
        assert first not in str(session.execute(select(TokenRow.__table__)).all())
    Tokens(database, "chosen")
    assert [bool(Tokens(database, None).holder(each)) for each in (first, "chosen")] == [False, True]


def test_rows_of_the_first_schema_are_there_in_the_present_one(tmp_path):
    settings = Config()
    settings.set_main_option("script_location", str(ROOT / "monitor/store/migrations"))
    with create_engine(f"sqlite:///{tmp_path}/unmask.db").begin() as settings.attributes["connection"]:
        command.upgrade(settings, "0001")
        settings.attributes["connection"].execute(insert(AuditRow).values(actor="a", action="b", detail="c"))
    with closing(Database(tmp_path)) as database:
        assert ([each.action for each in Audit(database).find(AuditSearch(q="B"))], Pulls(database).all()) == (
            ["b"],
            [],
        )


def test_nul_and_the_largest_id_are_harmless(either_database, store, findings):
    alert = store.alerts.save(findings())
    amend(store.database, store.outbox, alert.id, Change(comment="a\0b"), "analyst")
    assert find(store.database, Search(q="\0", call="\0")) == []
    assert find(store.database, Search(before=LARGEST_ID))[0].created_at.utcoffset() == timedelta(0)


def test_service_does_not_wait_for_a_long_reader_to_scrub_and_scrubs_after_it(tmp_path):
    with closing(Database(tmp_path)) as database:
        database.fail_quickly()
        with database.read() as session:
            session.execute(select(AuditRow)).all()
            Audit(database).record("someone", "looked")
            started_s = time.monotonic()
            database.scrub()
            assert time.monotonic() - started_s < 20 and (tmp_path / "unmask.db-wal").stat().st_size
        database.watch()
        assert not (tmp_path / "unmask.db-wal").stat().st_size
