"""Names are the same whatever their Unicode form and invisible characters, and a search ignores punctuation."""

import logging
from itertools import count

import sqlalchemy as sa
from alembic import op

from monitor.core.names import MOST_CHARACTERS, name_key, searchable

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    _replace_keys(connection := op.get_bind())
    _replace_words(connection, "alerts", "call", "participant", "claims", "lead", "assignee")
    _replace_words(connection, "spans", "call", "participant", "claims")


def _replace_keys(connection: sa.Connection) -> None:
    """Two people whose names now share a key stay two: the one with the odd spelling gets a number after it."""
    names: dict[str, str] = {}
    for query in ("name, key FROM people", "name, key FROM watched", "person, person_key FROM approvals"):
        for name, key in connection.execute(sa.text(f"SELECT {query} ORDER BY id")):
            names.setdefault(key, name)
    changed = {old: name for old, name in names.items() if not old.isascii() and name_key(name) != old}
    taken = names.keys() - changed.keys()
    for old, name in changed.items():
        new, numbers = name, count(2)
        while name_key(new) in taken or not name_key(new):
            new = f"{name[: MOST_CHARACTERS - 8]} ({next(numbers)})"
        if new != name:
            logging.warning("%a is now called %a, since it could not be told from another name.", name, new)
        taken.add(name_key(new))
        values = {"old": old, "name": new, "key": name_key(new)}
        for table in ("people", "watched"):
            connection.execute(sa.text(f"UPDATE {table} SET name = :name, key = :key WHERE key = :old"), values)
        connection.execute(sa.text("UPDATE approvals SET person_key = :key WHERE person_key = :old"), values)


def _replace_words(connection: sa.Connection, name: str, *sources: str) -> None:
    table, last = sa.table(name, *map(sa.column, ("id", "words", *sources))), 0
    query = sa.select(table).order_by(table.c.id).limit(10_000)
    change = sa.update(table).where(table.c.id == sa.bindparam("at")).values(words=sa.bindparam("new"))
    while rows := connection.execute(query.where(table.c.id > last)).all():
        connection.execute(change, [{"at": at, "new": searchable(*texts)} for at, _, *texts in rows])
        last = rows[-1].id
