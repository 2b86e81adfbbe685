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
    """The same look by the same token within a minute is one entry. A route adds to it by `state.audit_detail`."""

    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._seen_at_s: dict[tuple[int, str, str], float] = {}

    async def record(self, scope: Scope, caller: Holder, status: int) -> None:
        method, query = scope.get("method", "WATCH"), unquote_plus(scope["query_string"].decode("latin-1"))
        if method == "GET" and _SHOW_NOBODY.fullmatch(scope["path"]):
            return
        query = re.sub(r"(^|&)token=[^&]*", r"\1token=…", query)
        action = f"{method} {scope['path']}{query and '?'}{query}"[:_MOST_CHARACTERS]
        detail = scope["state"].get("audit_detail", "") if status < 400 else f"refused with {status}"
        key, now_s = (caller.id, action, detail), time.monotonic()
        is_look = method == "GET" and scope["path"] != _EVERY_ANSWER
        if is_look and now_s - self._seen_at_s.get(key, -_REPEAT_S) < _REPEAT_S:
            return
        await asyncio.to_thread(self._audit.record, f"{caller.name} ({caller.role}, #{caller.id})", action, detail)
        if len(self._seen_at_s) >= _MOST_REMEMBERED:
            self._seen_at_s.clear()
        self._seen_at_s[key] = now_s
