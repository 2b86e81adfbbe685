"""What nodes need of each other: evidence, running incidents and the progress of uploads."""

import sqlalchemy as sa
from alembic import op

from monitor.store.migrations.kinds import text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "frames", sa.Column("file", text, primary_key=True), sa.Column("png", sa.LargeBinary, nullable=False)
    )
    op.add_column("alerts", sa.Column("seen_at", sa.DateTime(timezone=True)))
    op.create_index("ix_alerts_seen_at", "alerts", ["seen_at"])
    op.add_column("recordings", sa.Column("interim", sa.JSON))
    op.add_column("recordings", sa.Column("heard_at", sa.DateTime(timezone=True)))
