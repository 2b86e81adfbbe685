"""Writes each request that has a token into the audit log, before its answer leaves."""

import asyncio
import re
import time
from urllib.parse import unquote_plus

from starlette.types import Scope

from monitor.store.audit import Audit
from monitor.store.tokens import Holder

_REPEAT_S, _MOST_REMEMBERED, _MOST_CHARACTERS = 60, 10_000, 1000
_SHOW_NOBODY = re.compile("/metrics|/api/me|/whip/[^/]+/[^/]+/[^/]+/prompts")
_EVERY_ANSWER = "/api/verification"


class Auditor:
    """Repeated reads by one token within a minute are logged once. A route adds detail by `state.audit_detail`."""

    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._seen_at_s: dict[tuple[int, str, str], float] = {}

    async def record_now(self, scope: Scope, caller: Holder) -> None:
        """For a route that must not answer without its entry. The answer then gets another only if it has changed."""
        await self.record(scope, caller, 200, may_wait=False)
        scope["state"]["audited_detail"] = scope["state"]["audit_detail"]

    async def record(self, scope: Scope, caller: Holder, status: int, *, may_wait: bool = True) -> None:
        """What has been done must be answered as done, so the entry may wait for a store that fails."""
        method, query = scope.get("method", "WATCH"), unquote_plus(scope["query_string"].decode("latin-1"))
        if method == "GET" and _SHOW_NOBODY.fullmatch(scope["path"]):
            return
        query = re.sub(r"(^|&)token=[^&]*", r"\1token=…", query)
        action = f"{method} {scope['path']}{query and '?'}{query}"[:_MOST_CHARACTERS]
        detail = scope["state"].get("audit_detail", "") if status < 400 else f"refused with {status}"
        if detail == scope["state"].get("audited_detail"):
            return
        key, now_s = (caller.id, action, detail), time.monotonic()
        is_look = method == "GET" and scope["path"] != _EVERY_ANSWER
        if is_look and now_s - self._seen_at_s.get(key, -_REPEAT_S) < _REPEAT_S:
            return
        actor = f"{caller.name} ({caller.role}, #{caller.id})"
        await asyncio.to_thread(self._audit.record, actor, action, detail, may_wait=may_wait)
        if len(self._seen_at_s) >= _MOST_REMEMBERED:
            self._seen_at_s.clear()
        self._seen_at_s[key] = now_s
