"""The schema. Any change here needs a migration in `migrations/versions`."""

from datetime import UTC, datetime

from sqlalchemy import JSON, DateTime, Dialect, ForeignKey, MetaData, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class UtcTime(TypeDecorator[datetime]):
    """SQLite drops the time zone, so it is put back on the way out."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value if value.tzinfo else value.replace(tzinfo=UTC))


def now() -> datetime:
    return datetime.now(UTC)


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )


_IDS_NEVER_REUSED = {"sqlite_autoincrement": True}


class PersonRow(Table):
    __tablename__ = "people"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)
    watchlist: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(UtcTime, default=now)


class PortraitRow(Table):
    __tablename__ = "portraits"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    person_id: Mapped[int] = mapped_column(ForeignKey("people.id", ondelete="CASCADE"), index=True)
    head_png: Mapped[bytes]
    quality: Mapped[float]
    created_at: Mapped[datetime] = mapped_column(UtcTime, default=now)


class EmbeddingRow(Table):
    """What one set of models read from a portrait. Vectors are little-endian float32."""

    __tablename__ = "embeddings"

    portrait_id: Mapped[int] = mapped_column(ForeignKey("portraits.id", ondelete="CASCADE"), primary_key=True)
    models: Mapped[str] = mapped_column(primary_key=True)
    identity: Mapped[bytes]
    driver: Mapped[bytes]
    morph: Mapped[bytes]
    swap_logit: Mapped[float]
    morph_logit: Mapped[float]


class AlertRow(Table):
    __tablename__ = "alerts"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[int] = mapped_column(primary_key=True)
    call: Mapped[str]
    participant: Mapped[str]
    claims: Mapped[str | None]
    kind: Mapped[str]
    reason: Mapped[str]
    scores: Mapped[dict[str, float | None]] = mapped_column(JSON)
    traced: Mapped[list[dict[str, object]]] = mapped_column(JSON)
    models: Mapped[str]
    thumbnail_jpeg: Mapped[bytes]
    created_at: Mapped[datetime] = mapped_column(UtcTime, default=now)
    updated_at: Mapped[datetime] = mapped_column(UtcTime, default=now, onupdate=now)


class TokenRow(Table):
    __tablename__ = "tokens"

    name: Mapped[str] = mapped_column(primary_key=True)
    sha256: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(UtcTime, default=now)
