"""The released store's names, under today's keys."""

import hashlib
import sqlite3
import tarfile
from contextlib import closing

from sqlalchemy import select

from monitor.store.database import Database
from monitor.store.erasure import Eraser, Erasure
from monitor.store.tables import AlertRow, PersonRow, WatchedRow, now


def test_released_names_that_now_share_a_key_stay_apart_and_erasable(test_data, tmp_path):
    with tarfile.open(test_data / "stores/0003.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    odd, wide = "Zoë Sam\u200bple", "\uff37ith Photo"
    with closing(sqlite3.connect(tmp_path / "data/unmask.db")) as connection, connection:
        for table, old, new in (("people", "Second Sample", odd), ("watched", "With Photo", wide)):
            connection.execute(f"UPDATE {table} SET name = ?, key = ? WHERE name = ?", (new, new.casefold(), old))

    def keys():
        with database.read() as session:
            return {*session.scalars(select(PersonRow.key)), *session.scalars(select(WatchedRow.key))}

    with closing(Database(tmp_path / "data")) as database:
        assert keys() == {"zoë sample", "zoë sample (2)", "with photo", "without photo"}
        with database.read() as session:
            assert "zoesample" in session.get(AlertRow, 1).words.split()
        subjects = [hashlib.sha256(name.casefold().encode()).hexdigest() for name in (odd, wide)]
        Eraser(database).again(Erasure("person", subject, now()) for subject in subjects)
        assert keys() == {"zoë sample", "without photo"}
