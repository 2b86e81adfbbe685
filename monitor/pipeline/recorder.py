"""Turns the verdicts of the moment into the spans of the history."""

import logging
import time
from collections.abc import Iterable

from monitor.pipeline.views import ParticipantView
from monitor.store.history import History, Span
from monitor.store.tables import now

log = logging.getLogger(__name__)
_EXTEND_EVERY_S = 5.0
_MOST_UNSAVED = 20_000  # while the store is away; the oldest are dropped


class Recorder:
    """`observe` and `save` must take turns."""

    def __init__(self, history: History, models: str) -> None:
        self._history, self._models = history, models
        self._open: dict[tuple[str, str], Span] = {}
        self._ended: list[Span] = []
        self._extended_s, self._dropped = time.monotonic(), 0

    def observe(self, views: Iterable[tuple[str, ParticipantView]]) -> None:
        at, before, self._open = now(), self._open, {}
        for call, view in views:
            span = before.get(key := (call, view.participant))
            if span and (span.claims, span.verdict, span.reason) == (view.claims, view.verdict, view.reason):
                del before[key]
                span.scores, span.ended_at = view.scores, at
            else:
                span = Span(*key, view.claims, view.verdict, view.reason, view.scores, at, at, self._models)
            self._open[key] = span
        self._ended += before.values()
        self._dropped += len(self._ended[:-_MOST_UNSAVED])
        del self._ended[:-_MOST_UNSAVED]

    @property
    def _is_due(self) -> bool:
        return time.monotonic() - self._extended_s >= _EXTEND_EVERY_S

    @property
    def has_news(self) -> bool:
        """A change is stored at once, and that a verdict still holds only every few seconds."""
        return bool(self._ended) or any(self._is_due or each.id is None for each in self._open.values())

    def save(self) -> None:
        is_due = self._is_due
        self._history.save([*self._ended, *(each for each in self._open.values() if is_due or each.id is None)])
        self._ended, self._extended_s = [], time.monotonic() if is_due else self._extended_s
        if self._dropped:
            log.error("The history lacks %d stretches, since the store was away for too long.", self._dropped)
            self._dropped = 0
