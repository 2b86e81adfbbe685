"""Blocks of watchlist entries that load quickly, and the triggers that delete a block with any of its entries."""

import sqlalchemy as sa
from alembic import op

from monitor.store.migrations.kinds import text, whole

revision = "0011"
down_revision = "0010"
_DELETE = "DELETE FROM watched_blocks WHERE number = OLD.id / 4096;"
_EVENTS = {"deleted": "DELETE", "changed": "UPDATE OF name, tracer, embedding"}


def upgrade() -> None:
    op.create_table(
        "watched_blocks",
        sa.Column("number", whole, primary_key=True, autoincrement=False),
        sa.Column("tracer", text, primary_key=True),
        *(sa.Column(name, sa.LargeBinary, nullable=False) for name in ("names", "ids", "signs", "halves")),
    )
    action = f"BEGIN {_DELETE} END"
    if op.get_bind().dialect.name == "postgresql":
        body = f"BEGIN {_DELETE} RETURN NULL; END"
        op.execute(f"CREATE FUNCTION delete_watched_block() RETURNS trigger LANGUAGE plpgsql AS '{body}'")
        action = "EXECUTE FUNCTION delete_watched_block()"
    for name, event in _EVENTS.items():
        op.execute(f"CREATE TRIGGER watched_{name} AFTER {event} ON watched FOR EACH ROW {action}")
