"""References for one check, renames, erasures that wait for an incident, and what ends a link or a sign-in."""

import sqlalchemy as sa
from alembic import op

from monitor.core.names import sortable
from monitor.store.migrations.kinds import text, whole

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    time = sa.DateTime(timezone=True)
    op.add_column("people", sa.Column("former_names", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("people", sa.Column("link_id", whole))
    op.create_index("ix_people_link_id", "people", ["link_id"])
    op.add_column("watched", sa.Column("words", text, nullable=False, server_default=""))
    _fill_words(op.get_bind())
    op.create_index("ix_watched_words", "watched", ["words", "key", "portrait_id"])
    op.add_column("tokens", sa.Column("issued_by", whole))
    op.add_column("tokens", sa.Column("in_use", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("ix_tokens_in_use", "tokens", ["in_use"])
    op.add_column("tokens", sa.Column("provider_grant", sa.LargeBinary))
    op.add_column("tokens", sa.Column("checked_at", time))
    op.add_column("tokens", sa.Column("confirmed_at", time))
    op.create_table("users", sa.Column("name", text, primary_key=True), sa.Column("signed_in_at", time, nullable=False))
    op.create_table(
        "pending_erasures",
        sa.Column("id", whole, primary_key=True),
        *(sa.Column(name, text, nullable=False) for name in ("key", "pseudonym")),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("names", "seats")),
        sa.Column("keeps_leads", sa.Boolean, nullable=False),
        *(sa.Column(name, time) for name in ("until", "due_at")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "retentions",
        sa.Column("id", whole, primary_key=True),
        sa.Column("alert_id", whole, sa.ForeignKey("alerts.id"), nullable=False),
        sa.Column("erasure_id", whole, sa.ForeignKey("pending_erasures.id")),
        sqlite_autoincrement=True,
    )


def _fill_words(connection: sa.Connection) -> None:
    rows = connection.execute(sa.text("SELECT id, name FROM watched")).all()
    if changes := [{"at": at, "words": sortable(name)} for at, name in rows]:
        connection.execute(sa.text("UPDATE watched SET words = :words WHERE id = :at"), changes)
