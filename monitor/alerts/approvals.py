"""Approvals in the store. Each outcome is written in one transaction with its frames, receipt and webhook messages."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from monitor.alerts.outbox import Outbox
from monitor.alerts.records import Kind
from monitor.core import receipts
from monitor.core.errors import InputError, NotFoundError
from monitor.core.names import name_key
from monitor.core.pictures import to_png
from monitor.core.streams import Key
from monitor.decision.features import Picture
from monitor.store.database import Database
from monitor.store.evidence import EvidenceStore, StoredFrame
from monitor.store.keys import receipt_key
from monitor.store.pages import NewestFirst, Page
from monitor.store.tables import AlertRow, ApprovalRow, PersonRow, now
from monitor.store.tokens import Holder

_EXPIRES_AFTER, _ATTEMPTS_COUNT_FOR = timedelta(minutes=3), timedelta(hours=1)
NO_APPROVAL = "There is no such approval."
OPEN_ALERT = "The call has an open alert."
_AT_ONCE = "Two approvals were asked of this participant or person at once."
_EXPIRED = "It was not decided in time. The service may have been restarted, or cut off from its store."
_APPROVED = (
    "The participant passed the challenge.",
    "The same face was verified as this person afterwards.",
    "The call has no open alert, and no second claim to this person.",
)


class ApprovalStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    DECLINED = "declined"
    EXPIRED = "expired"


@dataclass(frozen=True)
class AnalystDecision:
    status: Literal["approved", "declined"]
    reason: str
    by: str
    at: datetime


@dataclass(frozen=True)
class Approval:
    id: int
    status: ApprovalStatus
    """The service's own finding. An analyst's decision never makes it `approved`."""
    reasons: list[str]
    call: str
    participant: str
    person: str
    purpose: str
    requested_by: str
    created_at: datetime
    expires_at: datetime
    finished_at: datetime | None
    skipped: list[str]
    """The prompts that were replaced because the participant could not follow them."""
    models: dict[str, str]
    frames: list[str]
    """The SHA-256 of each frame that is held."""
    decision: AnalystDecision | None
    alert_id: int | None
    """The last incident that an analyst opened from it."""
    receipt: str | None


@dataclass(frozen=True)
class Result:
    """How a challenge ended. Without objections it approves."""

    objections: Sequence[str]
    was_prompted: bool = True
    skipped: Sequence[str] = ()
    pictures: Sequence[Picture] = ()
    checked_at: datetime = field(default_factory=now)


_DECISION: TypeAdapter[AnalystDecision | None] = TypeAdapter(AnalystDecision | None)
_RESULT_LASTS = timedelta(seconds=2.5)
_IS_PENDING = ApprovalRow.status == ApprovalStatus.PENDING


def _approval(row: ApprovalRow) -> Approval:
    own = {name: getattr(row, name) for name in Approval.__dataclass_fields__}
    own["status"], own["decision"] = ApprovalStatus(row.status), _DECISION.validate_python(row.decision)
    own["frames"] = [each["sha256"] for each in row.frames or []]
    return Approval(**own)


def _row(session: Session, approval_id: int, token_id: int | None = None) -> ApprovalRow:
    row = session.get(ApprovalRow, approval_id)
    if not row or token_id not in (None, row.token_id):
        raise NotFoundError(NO_APPROVAL)
    return row


def _has_open_alert(session: Session, call: str) -> bool:
    """A notice that someone is not verified accuses nobody, and does not count."""
    is_open = AlertRow.closed_at.is_(None), AlertRow.recording_id.is_(None), AlertRow.kind != Kind.UNVERIFIED
    return bool(session.scalar(select(exists().where(AlertRow.call == call, *is_open))))


class ApprovalSearch(NewestFirst):
    """`q` is looked for in the purpose, participant, person and call."""

    call: str | None = None
    participant: str | None = None
    status: ApprovalStatus | None = None


class Approvals:
    def __init__(self, database: Database, outbox: Outbox, models: dict[str, str], most_attempts: int) -> None:
        self._database, self._outbox, self._models, self._most_attempts = database, outbox, models, most_attempts
        self._evidence, self._key = EvidenceStore(database), receipt_key(database)
        self.public_key = receipts.public_pem(self._key)

    def open(self, key: Key, person: str, purpose: str, caller: Holder) -> Approval:
        """It is declined at once past the limit of attempts, or together with another that is pending."""
        row = ApprovalRow(call=key[0], participant=key[1], person=person, person_key=name_key(person), purpose=purpose)
        row.status, row.reasons, row.skipped, row.models = ApprovalStatus.PENDING, [], [], self._models
        row.requested_by, row.token_id, row.expires_at = caller.name, caller.id, now() + _EXPIRES_AFTER
        of_participant = (ApprovalRow.call == row.call) & (ApprovalRow.participant == row.participant)
        of_person = ApprovalRow.person_key == row.person_key
        failed = select(func.count()).where(
            ApprovalRow.is_attempt,
            ApprovalRow.status != ApprovalStatus.APPROVED,
            ApprovalRow.created_at > now() - _ATTEMPTS_COUNT_FOR,
        )
        with self._database.write() as session:
            self._expire(session)
            others = session.scalars(select(ApprovalRow).where(_IS_PENDING, of_participant | of_person)).all()
            attempts = max(session.scalar(failed.where(each)) or 0 for each in (of_participant, of_person))
            row.is_attempt = not others and attempts < self._most_attempts
            session.add(row)
            session.flush()
            if not row.is_attempt:
                reason = (
                    _AT_ONCE if others else "This participant or person has had too many attempts in the last hour."
                )
                for each in (*others, row):
                    self._close(session, each, ApprovalStatus.DECLINED, [reason])
            return _approval(row)

    def finish(self, approval_id: int, result: Result) -> Approval:
        """It stays pending if the result has waited too long for the store to be relied on."""
        pngs = [(to_png(each.head), each.at_s) for each in sorted(result.pictures, key=lambda each: each.at_s)]
        with self._database.write() as session:
            self._expire(session)
            if (row := _row(session, approval_id)).status != ApprovalStatus.PENDING:
                return _approval(row)
            is_enrolled = session.scalar(select(exists().where(PersonRow.key == row.person_key)))
            objections = [*result.objections, *([] if is_enrolled else ["The person is no longer enrolled."])]
            objections += [OPEN_ALERT] if _has_open_alert(session, row.call) else []
            if objections or now() - result.checked_at <= _RESULT_LASTS:
                row.is_attempt, row.skipped = result.was_prompted, [*result.skipped]
                if pngs and is_enrolled:  # a face that was erased meanwhile is not stored again
                    row.frames = [asdict(self._evidence.write(session, *each)) for each in pngs]
                status = ApprovalStatus.DECLINED if objections else ApprovalStatus.APPROVED
                self._close(session, row, status, objections or _APPROVED)
            return _approval(row)

    def decide(self, approval_id: int, decision: AnalystDecision) -> Approval:
        """It ends a challenge that goes on, and a refusal takes back what the service approved."""
        with self._database.write() as session:
            if (row := _row(session, approval_id)).decision:
                raise InputError("An analyst has decided this approval already. Ask for a new one.")
            row.decision = to_jsonable_python(decision)
            if row.status == ApprovalStatus.PENDING:
                self._close(session, row, ApprovalStatus.DECLINED, ["An analyst decided before the challenge ended."])
            elif (row.status, decision.status) == (ApprovalStatus.APPROVED, ApprovalStatus.DECLINED):
                row.status, row.reasons = ApprovalStatus.DECLINED, ["An analyst took the approval back."]
            self._publish(session, row, "approval.decided")
            return _approval(row)

    def expire(self) -> None:
        """Those that no node has finished."""
        with self._database.read() as session:
            is_due = session.scalar(select(exists().where(_IS_PENDING, ApprovalRow.expires_at <= now())))
        if is_due:
            with self._database.write() as session:
                self._expire(session)

    def _expire(self, session: Session) -> None:
        for row in session.scalars(select(ApprovalRow).where(_IS_PENDING, ApprovalRow.expires_at <= now())).all():
            self._close(session, row, ApprovalStatus.EXPIRED, [_EXPIRED])

    def _close(self, session: Session, row: ApprovalRow, status: ApprovalStatus, reasons: Sequence[str]) -> None:
        row.status, row.reasons, row.finished_at = status, list(dict.fromkeys(reasons)), now()
        self._publish(session, row, "approval.finished")

    def _publish(self, session: Session, row: ApprovalRow, event: str) -> None:
        signed = {name: value for name, value in vars(_approval(row)).items() if name not in ("receipt", "alert_id")}
        row.receipt = receipts.sign(signed, self._key)
        self._outbox.enqueue_event(session, event, _approval(row))

    def link(self, approval_id: int, alert_id: int) -> None:
        with self._database.write() as session:
            _row(session, approval_id).alert_id = alert_id

    def get(self, approval_id: int, token_id: int | None = None) -> Approval:
        """With a `token_id`, only one that this token asked for."""
        with self._database.read() as session:
            return _approval(_row(session, approval_id, token_id))

    def page(self, search: ApprovalSearch, token_id: int | None = None) -> Page[Approval]:
        """The newest first. With a `token_id`, only those that this token asked for."""
        equal = search.model_dump(include={"call", "participant", "status"}) | {"token_id": token_id}
        names = select(
            ApprovalRow.id, ApprovalRow.purpose, ApprovalRow.participant, ApprovalRow.person, ApprovalRow.call
        )
        names = names.filter_by(**{name: value for name, value in equal.items() if value})
        with self._database.read() as session:
            return search.scan(session, ApprovalRow, names, _approval)

    def frames(self, approval_id: int) -> list[tuple[float, bytes]]:
        """Each PNG that is still whole, with its time in the stream."""
        with self._database.read() as session:
            stored = [StoredFrame(**each) for each in _row(session, approval_id).frames or []]
        return [(each.at_s or 0, png) for each in stored if (png := self._evidence.read(each))]

    def has_open_alert(self, call: str) -> bool:
        with self._database.read() as session:
            return _has_open_alert(session, call)
