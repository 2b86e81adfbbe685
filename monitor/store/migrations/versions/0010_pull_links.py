"""A pull keeps the state of its connection."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("pulls", sa.Column("link", sa.String, nullable=False, server_default="connecting"))
