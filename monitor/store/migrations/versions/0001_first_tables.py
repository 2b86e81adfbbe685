"""The first schema."""

import sqlalchemy as sa
from alembic import op

from monitor.store.migrations.kinds import text, whole

revision = "0001"
down_revision = None


def _required(**columns: sa.types.TypeEngine) -> list[sa.Column]:  # type: ignore[type-arg]
    return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]


def upgrade() -> None:
    number, blob, time = sa.Double[float](), sa.LargeBinary(), sa.DateTime(timezone=True)
    flag, json = sa.Boolean(), sa.JSON()
    op.create_table(
        "audit",
        sa.Column("id", whole, primary_key=True),
        *_required(at=time, actor=text, action=text, detail=text),
        sqlite_autoincrement=True,
    )
    op.create_table("counters", sa.Column("name", text, primary_key=True), *_required(value=whole))
    op.create_table(
        "people",
        sa.Column("id", whole, primary_key=True),
        *_required(name=text),
        sa.Column("key", text, nullable=False, unique=True),
        *_required(aliases=json, created_at=time),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "recordings",
        sa.Column("id", whole, primary_key=True),
        *_required(name=text),
        sa.Column("claims", text),
        *_required(created_at=time),
        sa.Column("outcome", json),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "spans",
        sa.Column("id", whole, primary_key=True),
        sa.Column("call", text, nullable=False, index=True),
        *_required(participant=text),
        sa.Column("claims", text),
        *_required(verdict=text, words=text, started_at=time, ended_at=time, reason=text, scores=json, models=text),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tokens",
        sa.Column("id", whole, primary_key=True),
        *_required(name=text, role=text, kind=text),
        sa.Column("sha256", text, nullable=False, unique=True),
        sa.Column("seat", json),
        *_required(created_at=time),
        sa.Column("expires_at", time),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tracers",
        sa.Column("id", text, primary_key=True),
        *_required(bystanders=json, extractor=blob, disentangler=blob),
    )
    op.create_table(
        "alerts",
        sa.Column("id", whole, primary_key=True),
        sa.Column("revision", whole, nullable=False, index=True),
        *_required(kind=text, status=text),
        sa.Column("assignee", text),
        *_required(legal_hold=flag, call=text, participant=text),
        sa.Column("claims", text),
        sa.Column("lead", text),
        sa.Column("link", whole, index=True),
        sa.Column("recording_id", whole, sa.ForeignKey("recordings.id"), index=True),
        *_required(words=text, created_at=time, updated_at=time),
        sa.Column("closed_at", time, index=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "portraits",
        sa.Column("id", whole, primary_key=True),
        sa.Column("person_id", whole, sa.ForeignKey("people.id", ondelete="CASCADE"), nullable=False, index=True),
        *_required(head_png=blob, quality=number, created_at=time),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "embeddings",
        sa.Column("portrait_id", whole, sa.ForeignKey("portraits.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("models", text, primary_key=True),
        *_required(identity=blob, driver=blob, morph=blob, swap_logit=number, morph_logit=number),
    )
    op.create_table(
        "findings",
        sa.Column("alert_id", whole, sa.ForeignKey("alerts.id"), primary_key=True),
        *_required(reason=text, scores=json, checks=json, traced=json),
        sa.Column("contributor", json),
        *_required(models=json),
        sa.Column("portrait_id", whole, sa.ForeignKey("portraits.id", ondelete="SET NULL"), index=True),
        *_required(at_s=number, timeline=json),
    )
    op.create_table(
        "likenesses",
        sa.Column("alert_id", whole, sa.ForeignKey("alerts.id"), primary_key=True),
        *_required(models=text, quality=number, frames=json),
        sa.Column("embedding", blob),
        sa.Column("driver", blob),
        sa.Column("identity", blob),
        *_required(thumbnail_jpeg=blob),
    )
    op.create_table(
        "notes",
        sa.Column("id", whole, primary_key=True),
        sa.Column("alert_id", whole, sa.ForeignKey("alerts.id"), nullable=False, index=True),
        *_required(at=time, author=text, action=text, text=text),
    )
    op.create_table(
        "outbox",
        sa.Column("id", text, primary_key=True),
        *_required(hook=text),
        sa.Column("alert_id", whole, sa.ForeignKey("alerts.id"), nullable=False, index=True),
        *_required(attempts=whole, due_at=time, body=text),
        sa.Index("ix_outbox_due", "hook", "due_at"),
    )
    op.create_table(
        "watched",
        sa.Column("id", whole, primary_key=True),
        *_required(name=text),
        sa.Column("key", text, nullable=False, index=True),
        sa.Column("portrait_id", whole, sa.ForeignKey("portraits.id", ondelete="CASCADE"), index=True),
        *_required(created_at=time),
        sa.Column("tracer", text, nullable=False, index=True),
        *_required(embedding=blob),
        sa.Column("head_png", blob),
        sqlite_autoincrement=True,
    )
