"""Approvals, the key that signs their receipts, and webhook messages that are about no alert."""

import sqlalchemy as sa
from alembic import op

from monitor.store.migrations.kinds import text, whole

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    time = sa.DateTime(timezone=True)
    op.create_table(
        "approvals",
        sa.Column("id", whole, primary_key=True),
        *(sa.Column(name, text, nullable=False, index=True) for name in ("call", "person_key", "status")),
        *(sa.Column(name, text, nullable=False) for name in ("participant", "person", "purpose", "requested_by")),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("reasons", "skipped", "models")),
        *(sa.Column(name, time, nullable=False) for name in ("created_at", "expires_at")),
        sa.Column("token_id", whole, nullable=False),
        sa.Column("is_attempt", sa.Boolean, nullable=False),
        sa.Column("finished_at", time),
        sa.Column("frames", sa.JSON),
        sa.Column("decision", sa.JSON),
        sa.Column("receipt", text),
        sa.Column("alert_id", whole, sa.ForeignKey("alerts.id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "keys", sa.Column("name", text, primary_key=True), sa.Column("secret", sa.LargeBinary, nullable=False)
    )
    with op.batch_alter_table("outbox") as outbox:
        outbox.alter_column("alert_id", existing_type=whole, nullable=True)
