"""People with their portraits and embeddings, alerts, and tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(**columns: sa.types.TypeEngine) -> list[sa.Column]:  # type: ignore[type-arg]
    return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]


def upgrade() -> None:
    text, number, blob, time = sa.String(), sa.Double[float](), sa.LargeBinary(), sa.DateTime(timezone=True)
    op.create_table(
        "people",
        sa.Column("id", sa.Integer, primary_key=True),
        *_required(name=text, key=text, watchlist=sa.Boolean(), created_at=time),
        sa.UniqueConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "portraits",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("person_id", sa.Integer, sa.ForeignKey("people.id", ondelete="CASCADE"), nullable=False, index=True),
        *_required(head_png=blob, quality=number, created_at=time),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "embeddings",
        sa.Column("portrait_id", sa.Integer, sa.ForeignKey("portraits.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("models", text, primary_key=True),
        *_required(identity=blob, driver=blob, morph=blob, swap_logit=number, morph_logit=number),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("claims", text),
        *_required(call=text, participant=text, kind=text, reason=text, scores=sa.JSON(), traced=sa.JSON()),
        *_required(models=text, thumbnail_jpeg=blob, created_at=time, updated_at=time),
        sqlite_autoincrement=True,
    )
    op.create_table("tokens", sa.Column("name", text, primary_key=True), *_required(sha256=text, created_at=time))
