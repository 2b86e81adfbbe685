"""The schema. Any change here needs a migration in `migrations/versions`."""

from datetime import UTC, datetime
from typing import Annotated, Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from models.arrays import Floats

_NAMES = {"pk": "pk_%(table_name)s"} | {each: f"{each}_%(table_name)s_%(column_0_name)s" for each in ("fk", "uq", "ix")}


class UtcTime(sa.TypeDecorator[datetime]):
    """SQLite drops the time zone, so it is put back on the way out."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Text(sa.TypeDecorator[str]):
    """PostgreSQL refuses NUL, which users can send."""

    impl = sa.String().with_variant(sa.String(collation="C"), "postgresql")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


def now() -> datetime:
    return datetime.now(UTC)


class Table(DeclarativeBase):
    metadata = sa.MetaData(naming_convention=_NAMES)
    type_annotation_map = {str: Text, int: sa.BigInteger().with_variant(sa.Integer(), "sqlite")}  # noqa: RUF012


_IDS_NEVER_REUSED = {"sqlite_autoincrement": True}
Id = Annotated[int, mapped_column(primary_key=True)]
Now = Annotated[datetime, mapped_column(UtcTime, default=now)]


def to_blob(vector: Floats) -> bytes:
    return vector.astype("<f4").tobytes()


def from_blob(blob: bytes) -> Floats:
    return np.frombuffer(blob, "<f4")


class PersonRow(Table):
    __tablename__ = "people"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    name: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)
    aliases: Mapped[list[str]] = mapped_column(sa.JSON, default=list)
    former_names: Mapped[list[str]] = mapped_column(sa.JSON, default=list, server_default="[]")
    """Records may still have them, so erasure looks for them too."""
    link_id: Mapped[int | None] = mapped_column(index=True)
    """For a customer of one check, the token with which the reference ends."""
    created_at: Mapped[Now]


class PortraitRow(Table):
    __tablename__ = "portraits"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    person_id: Mapped[int] = mapped_column(sa.ForeignKey("people.id", ondelete="CASCADE"), index=True)
    head_png: Mapped[bytes]
    quality: Mapped[float]
    created_at: Mapped[Now]


class EmbeddingRow(Table):
    """What one set of models read from a portrait."""

    __tablename__ = "embeddings"

    portrait_id: Mapped[int] = mapped_column(sa.ForeignKey("portraits.id", ondelete="CASCADE"), primary_key=True)
    models: Mapped[str] = mapped_column(primary_key=True)
    identity: Mapped[bytes]
    driver: Mapped[bytes]
    morph: Mapped[bytes]
    builtin: Mapped[bytes | None]
    """None only where an earlier release's models read it."""
    swap_logit: Mapped[float]
    morph_logit: Mapped[float]


class WatchedRow(Table):
    """One entry of the watchlist. Without a head it can be searched only with the tracer that made it."""

    __tablename__ = "watched"
    __table_args__ = (sa.Index("ix_watched_words", "words", "key", "portrait_id"), _IDS_NEVER_REUSED)

    id: Mapped[Id]
    name: Mapped[str]
    key: Mapped[str] = mapped_column(index=True)
    words: Mapped[str] = mapped_column(server_default="")
    portrait_id: Mapped[int | None] = mapped_column(sa.ForeignKey("portraits.id", ondelete="CASCADE"), index=True)
    created_at: Mapped[Now]
    tracer: Mapped[str] = mapped_column(index=True)
    embedding: Mapped[bytes]
    head_png: Mapped[bytes | None]


class WatchedBlockRow(Table):
    """Many entries as an index holds them. `store/watched_blocks.py` explains it. The table `watched` has triggers."""

    __tablename__ = "watched_blocks"

    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    tracer: Mapped[str] = mapped_column(primary_key=True)
    names: Mapped[bytes]
    ids: Mapped[bytes]
    signs: Mapped[bytes]
    halves: Mapped[bytes]


class TracerRow(Table):
    __tablename__ = "tracers"

    id: Mapped[str] = mapped_column(primary_key=True)
    bystanders: Mapped[dict[str, Any]] = mapped_column(sa.JSON)
    """Its calibration."""
    extractor: Mapped[bytes]
    disentangler: Mapped[bytes]
    """Empty, except for the tracers of release 0.1.0."""


class CounterRow(Table):
    """How other threads and processes see that something changed."""

    __tablename__ = "counters"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[int]


class AlertRow(Table):
    """What a search reads of an alert. It is kept small, so that a scan of them all is quick."""

    __tablename__ = "alerts"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    revision: Mapped[int] = mapped_column(index=True)
    kind: Mapped[str]
    status: Mapped[str]
    assignee: Mapped[str | None]
    legal_hold: Mapped[bool] = mapped_column(default=False)
    call: Mapped[str]
    participant: Mapped[str]
    claims: Mapped[str | None]
    lead: Mapped[str | None]
    """The watchlist's match."""
    link: Mapped[int | None] = mapped_column(index=True)
    """Equal for the incidents of one driver."""
    recording_id: Mapped[int | None] = mapped_column(sa.ForeignKey("recordings.id"), index=True)
    words: Mapped[str]
    """The names above, folded for searching."""
    created_at: Mapped[Now]
    updated_at: Mapped[Now]
    closed_at: Mapped[datetime | None] = mapped_column(UtcTime, index=True)
    seen_at: Mapped[datetime | None] = mapped_column(UtcTime, index=True)
    """When a worker last saw the incident go on in a live call."""
    origin: Mapped[str | None]
    """A meeting's own id of the participant, which outlasts a change of name."""


class FindingRow(Table):
    """Why an alert was raised."""

    __tablename__ = "findings"

    alert_id: Mapped[int] = mapped_column(sa.ForeignKey("alerts.id"), primary_key=True)
    reason: Mapped[str]
    scores: Mapped[dict[str, Any]] = mapped_column(sa.JSON)
    checks: Mapped[list[dict[str, Any]]] = mapped_column(sa.JSON)
    traced: Mapped[list[dict[str, Any]]] = mapped_column(sa.JSON)
    contributor: Mapped[dict[str, Any] | None] = mapped_column(sa.JSON)
    models: Mapped[dict[str, str]] = mapped_column(sa.JSON)
    portrait_id: Mapped[int | None] = mapped_column(sa.ForeignKey("portraits.id", ondelete="SET NULL"), index=True)
    at_s: Mapped[float]
    timeline: Mapped[list[dict[str, Any]]] = mapped_column(sa.JSON, deferred=True)


class LikenessRow(Table):
    """All that is biometric in an incident. It expires."""

    __tablename__ = "likenesses"

    alert_id: Mapped[int] = mapped_column(sa.ForeignKey("alerts.id"), primary_key=True)
    models: Mapped[str]
    quality: Mapped[float]
    frames: Mapped[list[dict[str, Any]]] = mapped_column(sa.JSON)
    embedding: Mapped[bytes | None]
    """Only release 0.1.0 filled this."""
    driver: Mapped[bytes | None]
    identity: Mapped[bytes | None]
    thumbnail_jpeg: Mapped[bytes]


class FrameRow(Table):
    """An incident's evidence, where nodes share the store. SQLite has it in files."""

    __tablename__ = "frames"

    file: Mapped[str] = mapped_column(primary_key=True)
    png: Mapped[bytes]


class NoteRow(Table):
    __tablename__ = "notes"

    id: Mapped[Id]
    alert_id: Mapped[int] = mapped_column(sa.ForeignKey("alerts.id"), index=True)
    at: Mapped[Now]
    author: Mapped[str]
    action: Mapped[str]
    text: Mapped[str]
    revision: Mapped[int | None]
    """The alert's, once the change that this note belongs to is whole."""


class ApprovalRow(Table):
    __tablename__ = "approvals"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    call: Mapped[str] = mapped_column(index=True)
    participant: Mapped[str]
    person: Mapped[str]
    person_key: Mapped[str] = mapped_column(index=True)
    purpose: Mapped[str]
    requested_by: Mapped[str]
    token_id: Mapped[int]
    status: Mapped[str] = mapped_column(index=True)
    reasons: Mapped[list[str]] = mapped_column(sa.JSON)
    is_attempt: Mapped[bool]
    """False only where it is known that no prompt was shown."""
    skipped: Mapped[list[str]] = mapped_column(sa.JSON)
    models: Mapped[dict[str, str]] = mapped_column(sa.JSON)
    created_at: Mapped[Now]
    expires_at: Mapped[datetime] = mapped_column(UtcTime)
    finished_at: Mapped[datetime | None] = mapped_column(UtcTime)
    frames: Mapped[list[dict[str, Any]] | None] = mapped_column(sa.JSON(none_as_null=True))
    """They expire."""
    decision: Mapped[dict[str, Any] | None] = mapped_column(sa.JSON)
    receipt: Mapped[str | None]
    alert_id: Mapped[int | None] = mapped_column(sa.ForeignKey("alerts.id"))


class KeyRow(Table):
    __tablename__ = "keys"

    name: Mapped[str] = mapped_column(primary_key=True)
    secret: Mapped[bytes]


class OutboxRow(Table):
    __tablename__ = "outbox"
    __table_args__ = (sa.Index("ix_outbox_due", "hook", "due_at"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    hook: Mapped[str]
    alert_id: Mapped[int | None] = mapped_column(sa.ForeignKey("alerts.id"), index=True)
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[Now]
    body: Mapped[str]
    tried_at: Mapped[datetime | None] = mapped_column(UtcTime)
    problem: Mapped[str | None]
    is_given_up: Mapped[bool] = mapped_column(server_default=sa.false())


class ReceiverRow(Table):
    """A webhook that has asked for a pause, or said that it is gone."""

    __tablename__ = "receivers"

    hook: Mapped[str] = mapped_column(primary_key=True)
    address: Mapped[str]
    """The SHA-256 of the URL that said so."""
    paused_until: Mapped[datetime] = mapped_column(UtcTime)
    is_gone: Mapped[bool]


class ChoiceRow(Table):
    """What a cluster takes a setting of `auto` to mean."""

    __tablename__ = "choices"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class ClaimRow(Table):
    """An analyst's word on whom a participant claims to be. `store/claims.py` explains the columns."""

    __tablename__ = "claims"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    call: Mapped[str]
    stream: Mapped[str]
    origin: Mapped[str | None]
    models: Mapped[str | None]
    identity: Mapped[bytes | None]
    driver: Mapped[bytes | None]
    person_id: Mapped[int | None] = mapped_column(sa.ForeignKey("people.id", ondelete="CASCADE"))
    """None is nobody."""
    asked_id: Mapped[int | None] = mapped_column(sa.ForeignKey("people.id", ondelete="SET NULL"))
    used_at: Mapped[Now]


class SpanRow(Table):
    """A stretch of time in which a participant had one claim and one verdict."""

    __tablename__ = "spans"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    call: Mapped[str] = mapped_column(index=True)
    participant: Mapped[str]
    claims: Mapped[str | None]
    verdict: Mapped[str]
    words: Mapped[str]
    started_at: Mapped[Now]
    ended_at: Mapped[Now]
    reason: Mapped[str]
    scores: Mapped[dict[str, Any]] = mapped_column(sa.JSON)
    models: Mapped[str]


class RecordingRow(Table):
    """The outcome of an upload. The video itself is not kept."""

    __tablename__ = "recordings"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    name: Mapped[str]
    claims: Mapped[str | None]
    created_at: Mapped[Now]
    outcome: Mapped[dict[str, Any] | None] = mapped_column(sa.JSON)
    interim: Mapped[dict[str, Any] | None] = mapped_column(sa.JSON)
    """How far the node that reviews it was at `heard_at`, for the other nodes."""
    heard_at: Mapped[datetime | None] = mapped_column(UtcTime)


class PullRow(Table):
    __tablename__ = "pulls"
    __table_args__ = (sa.UniqueConstraint("call", "participant"), _IDS_NEVER_REUSED)

    id: Mapped[Id]
    call: Mapped[str]
    participant: Mapped[str]
    claims: Mapped[str | None]
    gallery: Mapped[bool]
    url: Mapped[str]
    secret: Mapped[str | None]
    meeting: Mapped[str | None]
    worker: Mapped[str] = mapped_column(index=True)
    restarts: Mapped[int]
    link: Mapped[str] = mapped_column(server_default="connecting")
    problem: Mapped[str | None]


class AttendeeRow(Table):
    __tablename__ = "attendees"

    call: Mapped[str] = mapped_column(primary_key=True)
    bot: Mapped[str] = mapped_column(primary_key=True)
    uuid: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str | None]
    has_left: Mapped[bool]
    stamp_ms: Mapped[int] = mapped_column(sa.BigInteger)
    created_at: Mapped[Now]


class TokenRow(Table):
    __tablename__ = "tokens"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    name: Mapped[str]
    role: Mapped[str]
    kind: Mapped[str]
    sha256: Mapped[str] = mapped_column(unique=True)
    seat: Mapped[dict[str, Any] | None] = mapped_column(sa.JSON)
    created_at: Mapped[Now]
    expires_at: Mapped[datetime | None] = mapped_column(UtcTime)
    issued_by: Mapped[int | None]
    """The token that made a link. Revoking it revokes the link."""
    in_use: Mapped[bool] = mapped_column(default=False, server_default=sa.false(), index=True)
    """A link outlasts its time while its stream is there, or has just broken."""
    provider_grant: Mapped[bytes | None]
    """For a sign-in: what the identity provider is asked with again, encrypted."""
    checked_at: Mapped[datetime | None] = mapped_column(UtcTime)
    confirmed_at: Mapped[datetime | None] = mapped_column(UtcTime)
    """When the provider was last asked, and when it last vouched for the account."""


class UserRow(Table):
    """Someone who has signed in through the identity provider, and can be given incidents."""

    __tablename__ = "users"

    name: Mapped[str] = mapped_column(primary_key=True)
    signed_in_at: Mapped[Now]


class PendingErasureRow(Table):
    """An erased person whose name is still in an incident's records, or in a call that goes on."""

    __tablename__ = "pending_erasures"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    key: Mapped[str]
    names: Mapped[list[str]] = mapped_column(sa.JSON)
    seats: Mapped[list[list[str]]] = mapped_column(sa.JSON, default=list)
    """Each call and participant under which they were claimed."""
    pseudonym: Mapped[str]
    keeps_leads: Mapped[bool]
    until: Mapped[datetime | None] = mapped_column(UtcTime)
    """Later records stay, since the name was enrolled again."""
    due_at: Mapped[datetime | None] = mapped_column(UtcTime)


class RetentionRow(Table):
    """What an incident keeps only for as long as it is needed: an erased name, or else a deleted reference."""

    __tablename__ = "retentions"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    alert_id: Mapped[int] = mapped_column(sa.ForeignKey("alerts.id"))
    erasure_id: Mapped[int | None] = mapped_column(sa.ForeignKey("pending_erasures.id"))


class AuditRow(Table):
    __tablename__ = "audit"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    at: Mapped[Now]
    actor: Mapped[str]
    action: Mapped[str]
    detail: Mapped[str]
    words: Mapped[str] = mapped_column(server_default="")
