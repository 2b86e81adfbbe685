"""Webhooks. A message is stored with what it reports and deleted once taken, so each arrives at least once."""

import asyncio
import hashlib
import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import httpx
from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session, defer

from monitor.alerts.delivery import TIMEOUT_S, Refusal, send
from monitor.alerts.messages import event_message, message, unstored_message
from monitor.alerts.records import Alert
from monitor.alerts.unstored import UnstoredAlert
from monitor.core.errors import NotFoundError
from monitor.core.names import fits
from monitor.core.settings import Settings, Webhook
from monitor.core.tasks import Job
from monitor.store.database import Database
from monitor.store.pages import Page, Paging
from monitor.store.tables import OutboxRow, ReceiverRow, now

log = logging.getLogger(__name__)
_POLL_EVERY_S = 1
_CLAIMED_FOR = timedelta(seconds=TIMEOUT_S + 5)
_IS_GONE = "It was not sent, since the receiver has answered 410 Gone."
_NO_MESSAGE = "There is no such message. It may have been delivered."


@dataclass(frozen=True)
class Receiver:
    name: str
    format: str
    waiting: int
    failed: int
    """Its messages that were given up."""
    paused_until: datetime | None
    is_gone: bool
    """It has answered 410, and gets nothing until an admin sends a message again or its address changes."""


@dataclass(frozen=True)
class Delivery:
    """A message that its receiver has not taken."""

    id: str
    webhook: str
    alert_id: int | None
    attempts: int
    problem: str | None
    tried_at: datetime | None
    next_try_at: datetime | None
    """None once it is given up."""


def _row(hook: Webhook, body: str, alert_id: int | None) -> OutboxRow:
    return OutboxRow(id=f"msg_{secrets.token_hex(16)}", hook=hook.name, alert_id=alert_id, body=body)


def _address_of(hook: Webhook) -> str:
    return hashlib.sha256(hook.url.encode()).hexdigest()


def _state_of(session: Session, hook: Webhook) -> tuple[datetime | None, bool]:
    """Until when it is paused, and whether it is gone."""
    row = session.get(ReceiverRow, hook.name)
    if not row or row.address != _address_of(hook):
        return None, False
    return row.paused_until if row.paused_until > now() else None, row.is_gone


def _delivery(row: OutboxRow) -> Delivery:
    next_try_at = None if row.is_given_up else row.due_at
    return Delivery(row.id, row.hook, row.alert_id, row.attempts, row.problem, row.tried_at, next_try_at)


def _log(hook: Webhook, row: OutboxRow, refusal: Refusal) -> None:
    subject = f"alert {row.alert_id}" if row.alert_id else "a message"
    then = "It is given up." if refusal.wait_s is None else f"Next try in {refusal.wait_s:.0f} s."
    log.warning("Webhook %r did not take %s (%s). %s", hook.name, subject, refusal.summary, then)


async def _send_unstored(hook: Webhook, unstored: Callable[[], list[UnstoredAlert]]) -> None:
    """Every API node sends each one, under the same id. It is tried until it is taken, or stored after all."""

    def row_of(alert: UnstoredAlert) -> OutboxRow:
        return OutboxRow(id=f"msg_{alert.key}", body=unstored_message(alert, hook), attempts=0, due_at=now())

    rows: dict[str, OutboxRow | None] = {}
    async with httpx.AsyncClient() as client:
        while True:
            await asyncio.sleep(_POLL_EVERY_S / 2)
            rows = {each.key: rows[each.key] if each.key in rows else row_of(each) for each in unstored()}
            for key, row in rows.items():
                if not row or row.due_at > now():
                    continue
                if refusal := await send(client, hook, row):
                    _log(hook, row, refusal)
                if refusal and refusal.wait_s is not None:
                    row.attempts, row.due_at = row.attempts + 1, now() + timedelta(seconds=refusal.wait_s)
                    await asyncio.sleep(refusal.pause_s)
                else:
                    rows[key] = None


class Outbox:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._hooks, self._public_url = database, settings.webhooks, settings.public_url
        self._wakers = {hook.name: asyncio.Event() for hook in self._hooks}

    def enqueue(self, session: Session, alert: Alert, *, is_new: bool, is_news: bool) -> None:
        """Chats get only what `is_news`, and nobody is called for a recording that an analyst uploaded."""
        for hook in self._hooks if alert.recording_id is None else []:
            if is_news or hook.format == "standard":
                session.add(_row(hook, message(alert, hook, self._public_url, is_new=is_new), alert.id))

    def enqueue_event(self, session: Session, event: str, data: object) -> None:
        """For programs only, so no chat gets it."""
        body = event_message(event, now(), data)
        session.add_all(_row(hook, body, None) for hook in self._hooks if hook.format == "standard")

    def wake(self) -> None:
        for waker in self._wakers.values():
            waker.set()

    def receivers(self) -> list[Receiver]:
        by = OutboxRow.hook, OutboxRow.is_given_up
        with self._database.read() as session:
            found = session.execute(select(*by, func.count()).group_by(*by))
            counts = {(name, is_given_up): count for name, is_given_up, count in found}
            return [
                Receiver(
                    hook.name,
                    hook.format,
                    counts.get((hook.name, False), 0),
                    counts.get((hook.name, True), 0),
                    *_state_of(session, hook),
                )
                for hook in self._hooks
            ]

    def deliveries(self, paging: Paging, webhook: str | None, failed: bool | None) -> Page[Delivery]:
        query = select(OutboxRow).order_by(OutboxRow.is_given_up.desc(), OutboxRow.due_at.desc(), OutboxRow.id)
        query = query.where(OutboxRow.hook == webhook) if webhook else query
        query = query if failed is None else query.where(OutboxRow.is_given_up == failed)
        with self._database.read() as session:
            found = map(_delivery, session.scalars(query.options(defer(OutboxRow.body))))
            return paging.cut([each for each in found if fits(paging.q, each.webhook, each.problem)])

    def retry_message(self, message_id: str) -> None:
        with self._database.write() as session:
            if not (row := session.get(OutboxRow, message_id)):
                raise NotFoundError(_NO_MESSAGE)
            self._retry(row.hook, OutboxRow.id == message_id)

    def retry_all(self, name: str) -> None:
        self._retry(name, OutboxRow.hook == name)

    def _retry(self, name: str, which: ColumnElement[bool]) -> None:
        """It also ends the receiver's pause, and sends to one that was gone."""
        if name not in self._wakers:
            raise NotFoundError(f"{name}: the settings have no webhook of this name.")
        with self._database.write() as session:
            session.execute(delete(ReceiverRow).where(ReceiverRow.hook == name))
            session.execute(update(OutboxRow).where(which).values(is_given_up=False, due_at=now()))

    def discard(self, message_id: str) -> None:
        with self._database.write(in_turn=False) as session:
            if not session.scalar(delete(OutboxRow).where(OutboxRow.id == message_id).returning(OutboxRow.id)):
                raise NotFoundError(_NO_MESSAGE)

    @property
    def jobs(self) -> list[Job]:
        """One for each receiver, so that a dead one holds up no other."""
        return [(partial(self._send_all, hook), None) for hook in self._hooks]

    def unstored_jobs(self, unstored: Callable[[], list[UnstoredAlert]]) -> list[Job]:
        """They send from memory, since the store takes nothing."""
        return [(partial(_send_unstored, hook, unstored), None) for hook in self._hooks]

    async def _send_all(self, hook: Webhook) -> None:
        waker = self._wakers[hook.name]
        async with httpx.AsyncClient() as client:
            while True:
                waker.clear()
                with suppress(OperationalError):  # the periodic tasks log that the store is away
                    while row := await asyncio.to_thread(self._due, hook):
                        await asyncio.to_thread(self._settle, hook, row, await send(client, hook, row))
                with suppress(TimeoutError):
                    await asyncio.wait_for(waker.wait(), _POLL_EVERY_S)

    def _due(self, hook: Webhook) -> OutboxRow | None:
        is_waiting = (OutboxRow.hook == hook.name) & ~OutboxRow.is_given_up
        query = select(OutboxRow).where(is_waiting, OutboxRow.due_at <= now())
        query = query.order_by(OutboxRow.attempts, OutboxRow.due_at).limit(1)
        with self._database.read() as session:
            row, (paused_until, is_gone) = session.scalar(query), _state_of(session, hook)
        # A message that cannot be marked as taken would be sent again every second.
        if not row or paused_until or self._database.problem:
            return None
        if not (is_gone or self._database.is_shared):
            return row
        with self._database.write(in_turn=False) as session:
            if is_gone:
                session.execute(update(OutboxRow).where(is_waiting).values(is_given_up=True, problem=_IS_GONE))
                return None
            if row := session.scalar(query.with_for_update(skip_locked=True)):
                row.due_at = now() + _CLAIMED_FOR  # if this node dies, another sends it then
            return row

    def _settle(self, hook: Webhook, row: OutboxRow, refusal: Refusal | None) -> None:
        with self._database.write(in_turn=refusal is not None) as session:
            if refusal is None:
                session.execute(delete(OutboxRow).where(OutboxRow.id == row.id))
                return
            _log(hook, row, refusal)
            tried = {"attempts": row.attempts + 1, "tried_at": now(), "problem": refusal.problem}
            then = {"due_at": now() + timedelta(seconds=refusal.wait_s or 0), "is_given_up": refusal.wait_s is None}
            session.execute(update(OutboxRow).where(OutboxRow.id == row.id).values(tried | then))
            if refusal.pause_s or refusal.is_gone:
                state = {"paused_until": now() + timedelta(seconds=refusal.pause_s), "is_gone": refusal.is_gone}
                session.merge(ReceiverRow(hook=hook.name, address=_address_of(hook), **state))
