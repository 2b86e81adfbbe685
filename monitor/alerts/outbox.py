"""Webhooks. A message is stored with what it reports and deleted once taken, so each arrives at least once."""

import asyncio
import logging
import secrets
from contextlib import suppress
from datetime import timedelta
from functools import partial

import httpx
import standardwebhooks
from sqlalchemy import delete, func, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from monitor.alerts.messages import event_message, message
from monitor.alerts.records import Alert
from monitor.core.settings import Settings, Webhook
from monitor.core.tasks import Job
from monitor.store.database import Database
from monitor.store.tables import OutboxRow, now

log = logging.getLogger(__name__)
_WAITS_S = (1, 5, 30, 120, 600, 1800, 3600)
_TIMEOUT_S, _POLL_EVERY_S = 15, 1
_CLAIMED_FOR = timedelta(seconds=_TIMEOUT_S + 5)


def _row(hook: Webhook, body: str, alert_id: int | None) -> OutboxRow:
    return OutboxRow(id=f"msg_{secrets.token_hex(16)}", hook=hook.name, alert_id=alert_id, body=body)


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

    def waiting(self) -> dict[str, int]:
        with self._database.read() as session:
            counts = session.execute(select(OutboxRow.hook, func.count()).group_by(OutboxRow.hook))
            return dict.fromkeys(self._wakers, 0) | {hook: count for hook, count in counts}  # noqa: C416

    @property
    def jobs(self) -> list[Job]:
        """One for each receiver, so that a dead one holds up no other."""
        return [(partial(self._send_all, hook), None) for hook in self._hooks]

    async def _send_all(self, hook: Webhook) -> None:
        waker = self._wakers[hook.name]
        async with httpx.AsyncClient(timeout=_TIMEOUT_S) as client:
            while True:
                waker.clear()
                with suppress(OperationalError):  # the periodic tasks log that the store is away
                    while row := await asyncio.to_thread(self._due, hook):
                        await asyncio.to_thread(self._settle, row, await _send(client, hook, row))
                with suppress(TimeoutError):
                    await asyncio.wait_for(waker.wait(), _POLL_EVERY_S)

    def _due(self, hook: Webhook) -> OutboxRow | None:
        query = select(OutboxRow).where(OutboxRow.hook == hook.name, OutboxRow.due_at <= now())
        query = query.order_by(OutboxRow.attempts, OutboxRow.due_at).limit(1)
        if not self._database.is_shared:
            with self._database.read() as session:
                return session.scalar(query)
        with self._database.write(in_turn=False) as session:
            if row := session.scalar(query.with_for_update(skip_locked=True)):
                row.due_at = now() + _CLAIMED_FOR  # if this node dies, another sends it then
            return row

    def _settle(self, row: OutboxRow, wait_s: float | None) -> None:
        with self._database.write(in_turn=False) as session:
            if wait_s is None:
                session.execute(delete(OutboxRow).where(OutboxRow.id == row.id))
            else:
                later = {"attempts": row.attempts + 1, "due_at": now() + timedelta(seconds=wait_s)}
                session.execute(update(OutboxRow).where(OutboxRow.id == row.id).values(later))


async def _send(client: httpx.AsyncClient, hook: Webhook, row: OutboxRow) -> float | None:
    """None if the message was taken, and otherwise how long to wait."""
    headers, wait_s = {"Content-Type": "application/json"}, _WAITS_S[min(row.attempts, len(_WAITS_S) - 1)]
    if hook.secret:
        sent_at = now()
        signature = standardwebhooks.Webhook(hook.secret.get_secret_value()).sign(row.id, sent_at, row.body)
        headers |= {
            "webhook-id": row.id,
            "webhook-timestamp": str(int(sent_at.timestamp())),
            "webhook-signature": signature,
        }
    try:
        request = client.stream("POST", hook.url, content=row.body, headers=headers)
        async with asyncio.timeout(_TIMEOUT_S), request as reply:
            if reply.is_success:
                return None
            cause, asked = f"status {reply.status_code}", reply.headers.get("retry-after", "")
            wait_s = max(wait_s, min(int(asked), _WAITS_S[-1])) if asked.isdecimal() else wait_s
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        cause = type(error).__name__  # its text may hold the address, which for a chat is the secret
    subject = f"alert {row.alert_id}" if row.alert_id else "an approval"
    log.warning("Webhook %r did not take %s (%s). Next try in %d s.", hook.name, subject, cause, wait_s)
    return wait_s
