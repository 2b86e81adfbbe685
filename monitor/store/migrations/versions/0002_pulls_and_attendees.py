"""The streams that the service fetches, and the names of Attendee's participants."""

import sqlalchemy as sa
from alembic import op

from monitor.store.migrations.kinds import text, whole

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "pulls",
        sa.Column("id", whole, primary_key=True),
        *(sa.Column(name, text, nullable=False) for name in ("call", "participant", "url")),
        *(sa.Column(name, text) for name in ("claims", "secret", "meeting", "problem")),
        sa.Column("gallery", sa.Boolean, nullable=False),
        sa.Column("worker", text, nullable=False, index=True),
        sa.Column("restarts", whole, nullable=False),
        sa.UniqueConstraint("call", "participant"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "attendees",
        *(sa.Column(name, text, primary_key=True) for name in ("call", "bot", "uuid")),
        sa.Column("name", text),
        sa.Column("has_left", sa.Boolean, nullable=False),
        sa.Column("stamp_ms", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
