"""Who may do what, how large a request may be, and how many may come."""

import time
from dataclasses import dataclass

from monitor.store.tokens import Role

_EVERYONE, _ADMINS = set(Role), {Role.ADMIN}
_READERS, _WORKERS = {Role.VIEWER, Role.ANALYST, Role.ADMIN}, {Role.ANALYST, Role.ADMIN}
_PAYMENTS = {Role.PAYMENTS}
_BURST_S, _MOST_CLIENTS = 10, 10_000


@dataclass(frozen=True)
class Rule:
    readers: set[Role]
    writers: set[Role]
    most_bytes: int = 64 * 2**10


_RULES = {
    ("api", "me"): Rule(_EVERYONE, _EVERYONE),
    ("api", "tokens"): Rule(_ADMINS, _ADMINS),
    ("api", "audit"): Rule(_ADMINS, _ADMINS),
    ("api", "audit.csv"): Rule(_ADMINS, _ADMINS),
    ("api", "pulls"): Rule(_ADMINS, _ADMINS),
    ("api", "webhooks"): Rule(_ADMINS, _ADMINS),
    ("api", "workers"): Rule(_READERS, _ADMINS),
    ("api", "people"): Rule(_READERS, _ADMINS, 64 * 2**20),
    ("api", "watchlist"): Rule(_READERS, _ADMINS, 64 * 2**20),
    ("api", "customer-links"): Rule(_WORKERS, _WORKERS | _PAYMENTS, 64 * 2**20),
    ("api", "recordings"): Rule(_READERS, _WORKERS, 2 * 2**30),
    ("api", "approvals"): Rule(_READERS | _PAYMENTS, _WORKERS | _PAYMENTS),
    ("api", "verification"): Rule(_READERS | _PAYMENTS, _WORKERS),
    ("api", "receipt-key"): Rule(_READERS | _PAYMENTS, _WORKERS),
    ("api",): Rule(_READERS, _WORKERS),
    ("metrics",): Rule(_READERS, _ADMINS),
    ("bots",): Rule({Role.INGEST}, {Role.INGEST}),  # its token is given to a third party, so it must be a weak one
    ("whip",): Rule(_WORKERS | {Role.INGEST}, _WORKERS | {Role.INGEST}),
}


def rule_for(path: str) -> Rule | None:
    """None for what needs no token."""
    parts = tuple(filter(None, path.split("/")))
    if parts[:2] == ("api", "approvals") and len(parts) > 3:  # frames, prompts and decisions are for people
        return _RULES["api",]
    return _RULES.get(parts[:2]) or _RULES.get(parts[:1])


class Throttle:
    """Lets each client through at a steady rate, after a burst of ten seconds' worth."""

    def __init__(self, per_second: float) -> None:
        self._cost_s = 1 / per_second
        self._paid_until_s: dict[object, float] = {}

    def allows(self, client: object) -> bool:
        now_s = time.monotonic()
        until_s = max(self._paid_until_s.pop(client, 0), now_s)
        allowed = until_s - now_s < _BURST_S
        self._paid_until_s[client] = until_s + allowed * self._cost_s
        if len(self._paid_until_s) > _MOST_CLIENTS:
            del self._paid_until_s[next(iter(self._paid_until_s))]
        return allowed
