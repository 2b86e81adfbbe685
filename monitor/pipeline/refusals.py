"""The senders that no worker had room for. Nobody checks them, so the desk must see them."""

import logging
import time

from monitor.core.metrics import Metrics
from monitor.core.streams import ConnectionState, Key, StreamSpec
from monitor.core.verdicts import Verdict
from monitor.pipeline.participant import implied_claim
from monitor.pipeline.people_cache import PeopleCache
from monitor.pipeline.views import ParticipantView

log = logging.getLogger(__name__)
_LISTED_FOR_S = 60.0
_MOST_LISTED = 1000  # the oldest are dropped


class Refusals:
    def __init__(self, people: PeopleCache, metrics: Metrics) -> None:
        self._people, self._metrics = people, metrics
        self.views: dict[Key, ParticipantView] = {}
        self._refused_at_s: dict[Key, float] = {}
        """The oldest first."""

    def add(self, spec: StreamSpec, cause: str) -> None:
        """One who tries again while listed is counted once."""
        if self._refused_at_s.pop(spec.key, None) is None:
            log.warning("%r in %r was turned away. %s", spec.participant, spec.call, cause)
            self.count()
        claims = None if spec.gallery else implied_claim(spec.claims, spec.participant, self._people.directory)[0]
        reason, self._refused_at_s[spec.key] = f"They were turned away, and are not checked. {cause}", time.monotonic()
        self.views[spec.key] = ParticipantView(
            spec.participant, claims, ConnectionState.REFUSED, Verdict.UNDECIDED, reason
        )
        self.forget()

    def count(self) -> None:
        self._metrics.refused.inc()

    def remove(self, key: Key) -> None:
        if self.views.pop(key, None):
            del self._refused_at_s[key]

    def forget(self) -> None:
        for key, at_s in list(self._refused_at_s.items()):
            if time.monotonic() - at_s <= _LISTED_FOR_S and len(self.views) <= _MOST_LISTED:
                break
            self.remove(key)
