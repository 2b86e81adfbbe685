"""The streams that the service fetches, and the names of Attendee's participants."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "pulls",
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("call", "participant", "url")),
        *(sa.Column(name, sa.String) for name in ("claims", "secret", "meeting", "problem")),
        sa.Column("gallery", sa.Boolean, nullable=False),
        sa.Column("worker", sa.String, nullable=False, index=True),
        sa.Column("restarts", sa.Integer, nullable=False),
        sa.UniqueConstraint("call", "participant"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "attendees",
        *(sa.Column(name, sa.String, primary_key=True) for name in ("call", "bot", "uuid")),
        sa.Column("name", sa.String),
        sa.Column("has_left", sa.Boolean, nullable=False),
        sa.Column("stamp_ms", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
