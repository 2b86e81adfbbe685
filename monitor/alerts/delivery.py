"""One attempt to deliver a webhook message, and what its answer means, as Standard Webhooks and the chats define it."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import httpx
import standardwebhooks

from monitor.core.names import printable
from monitor.core.settings import Webhook
from monitor.store.tables import OutboxRow, now

TIMEOUT_S = 15
_WAITS_S = (1, 5, 30, 120, 600, 1800, 3600)
_PAUSE_S, _LONGEST_PAUSE_S = 5, 3600
_GONE, _BUSY, _PASSING = 410, (429, 502, 504), (408, 425, 429)
_MOST_ANSWER_BYTES = 200


@dataclass(frozen=True)
class Refusal:
    summary: str
    """For the log. The receiver's own words may repeat its address, which for a chat is the secret."""
    problem: str
    wait_s: float | None
    """Until the next try. None gives the message up."""
    pause_s: float = 0
    """For which the receiver is sent nothing at all."""
    is_gone: bool = False


def _asked_wait_s(header: str) -> float:
    """`Retry-After` is a number of seconds or a date."""
    with suppress(ValueError, TypeError):
        asked_s = float(header) if header.isdecimal() else (parsedate_to_datetime(header) - now()).total_seconds()
        return min(max(asked_s, 0), _LONGEST_PAUSE_S)
    return 0


async def _refusal(reply: httpx.Response, hook: Webhook, attempts: int, wait_s: float) -> Refusal:
    status, words = reply.status_code, b""
    with suppress(httpx.HTTPError):
        words = await anext(reply.aiter_bytes(_MOST_ANSWER_BYTES), b"")
    text = printable(" ".join(words.decode(errors="replace").split()))
    summary, problem = f"status {status}", f"The receiver answered {status}{f': {text}' if text else '.'}"
    # A chat will refuse the same message again. A program may only be between two deployments, so it gets a while.
    is_final = reply.is_client_error and status not in _PASSING
    if status == _GONE or (is_final and (hook.format != "standard" or attempts >= len(_WAITS_S) - 1)):
        return Refusal(summary, problem, None, is_gone=status == _GONE)
    pause_s = _asked_wait_s(reply.headers.get("retry-after", "")) or (_PAUSE_S if status in _BUSY else 0)
    return Refusal(summary, problem, max(wait_s, pause_s), pause_s)


async def send(client: httpx.AsyncClient, hook: Webhook, row: OutboxRow) -> Refusal | None:
    """None if the message was taken."""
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
        request = client.stream("POST", hook.url, content=row.body, headers=headers, timeout=TIMEOUT_S)
        async with asyncio.timeout(TIMEOUT_S), request as reply:
            return None if reply.is_success else await _refusal(reply, hook, row.attempts, wait_s)
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        cause = type(error).__name__  # its text may hold the address
        return Refusal(cause, f"The receiver cannot be reached ({cause}).", wait_s)
