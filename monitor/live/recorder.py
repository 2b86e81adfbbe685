"""Turns the verdicts of the moment into the spans of the history."""

from collections.abc import Iterable

from monitor.live.views import ParticipantView
from monitor.store.history import History, Span
from monitor.store.tables import now


class Recorder:
    """`observe` and `save` must take turns."""

    def __init__(self, history: History, models: str) -> None:
        self._history, self._models = history, models
        self._open: dict[tuple[str, str], Span] = {}
        self._ended: list[Span] = []

    def observe(self, views: Iterable[tuple[str, ParticipantView]]) -> None:
        at, before, self._open = now(), self._open, {}
        for call, view in views:
            span = before.get(key := (call, view.participant))
            if span and (span.claims, span.verdict) == (view.claims, view.verdict):
                del before[key]
                span.reason, span.scores, span.ended_at = view.reason, view.scores, at
            else:
                span = Span(*key, view.claims, view.verdict, view.reason, view.scores, at, at, self._models)
            self._open[key] = span
        self._ended += before.values()

    def save(self) -> None:
        if spans := [*self._ended, *self._open.values()]:
            self._history.save(spans)
            self._ended = []
