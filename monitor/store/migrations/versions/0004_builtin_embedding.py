"""A reference keeps the built-in identity model's embedding beside the chosen model's."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("embeddings", sa.Column("builtin", sa.LargeBinary))
