import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from monitor.errors import InputError
from monitor.store.database import Database
from monitor.store.tables import Table
from monitor.store.tokens import Tokens


def test_migrations_give_the_schema_that_the_code_expects(tmp_path):
    with closing(Database(tmp_path)) as database, database.engine.connect() as connection:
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


def test_token_is_shown_once_stored_hashed_and_replaceable(tmp_path):
    with closing(Database(tmp_path)) as database:
        first = Tokens(database, None).generated
        again = Tokens(database, None)
        assert (again.generated, again.holder(first).role, again.holder("")) == (None, "admin", None)
        assert not any(first.encode() in file.read_bytes() for file in tmp_path.glob("*.*"))
        Tokens(database, "chosen")
        assert [bool(Tokens(database, None).holder(each)) for each in (first, "chosen")] == [False, True]
