"""A note knows the revision that it made, and the audit log can be searched."""

import sqlalchemy as sa
from alembic import op

from monitor.store.audit import words_of
from monitor.store.migrations.kinds import text, whole

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("notes", sa.Column("revision", whole))
    op.execute("UPDATE notes SET revision = 0")
    op.add_column("audit", sa.Column("words", text, nullable=False, server_default=""))
    table, last = sa.table("audit", *map(sa.column, ("id", "actor", "action", "detail", "words"))), 0
    query, connection = sa.select(table).order_by(table.c.id).limit(10_000), op.get_bind()
    change = sa.update(table).where(table.c.id == sa.bindparam("at")).values(words=sa.bindparam("new"))
    while rows := connection.execute(query.where(table.c.id > last)).all():
        connection.execute(change, [{"at": at, "new": words_of(*texts)} for at, *texts, _ in rows])
        last = rows[-1].id
