"""Analysts' claims, an alert's place in its meeting, webhooks that fail, and the models of a cluster."""

import sqlalchemy as sa
from alembic import op

from monitor.store.migrations.kinds import text, whole

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    time = sa.DateTime(timezone=True)
    op.create_table(
        "claims",
        sa.Column("id", whole, primary_key=True),
        *(sa.Column(name, text, nullable=False) for name in ("call", "stream")),
        *(sa.Column(name, text) for name in ("origin", "models")),
        *(sa.Column(name, sa.LargeBinary) for name in ("identity", "driver")),
        sa.Column("person_id", whole, sa.ForeignKey("people.id", ondelete="CASCADE")),
        sa.Column("asked_id", whole, sa.ForeignKey("people.id", ondelete="SET NULL")),
        sa.Column("used_at", time, nullable=False),
        sqlite_autoincrement=True,
    )
    op.add_column("alerts", sa.Column("origin", text))
    op.add_column("outbox", sa.Column("tried_at", time))
    op.add_column("outbox", sa.Column("problem", text))
    op.add_column("outbox", sa.Column("is_given_up", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "receivers",
        sa.Column("hook", text, primary_key=True),
        sa.Column("address", text, nullable=False),
        sa.Column("paused_until", time, nullable=False),
        sa.Column("is_gone", sa.Boolean, nullable=False),
    )
    op.create_table("choices", sa.Column("name", text, primary_key=True), sa.Column("value", text, nullable=False))
