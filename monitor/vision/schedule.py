"""How often a face is read. Effort goes to faces that are new, changing or in doubt."""

import math

from monitor.core.verdicts import Verdict

_HURRY_LASTS_S = 3.0
_SETTLES_AFTER_S, _DOUBT_SETTLES_AFTER_S = 5.0, 20.0
# Each lies just under a multiple of the 0.2 s between sampled frames.
_HURRIED_FULL_PASS_S, _USUAL_FULL_PASS_S, _SETTLED_FULL_PASS_S, _SETTLED_IDENTITY_PASS_S = 0.35, 0.95, 1.9, 0.3
_CALM_AFTER_S, _CALM_IDENTITY_PASS_S = 10.0, 0.7
_EASED = 2.0


class InferenceSchedule:
    def __init__(self) -> None:
        self._hurried_at_s = self._steady_since_s = -math.inf
        self._verdict: Verdict | None = None

    def hurry(self, at_s: float) -> None:
        """Something has changed."""
        self._hurried_at_s = at_s

    def note(self, verdict: Verdict, at_s: float) -> None:
        if verdict is not self._verdict:
            self._verdict, self._steady_since_s = verdict, at_s

    def _steady_for_s(self, at_s: float) -> float:
        return at_s - max(self._steady_since_s, self._hurried_at_s) if self._verdict else 0

    def is_steady(self, at_s: float) -> bool:
        return self._steady_for_s(at_s) >= _SETTLES_AFTER_S

    def is_settled(self, at_s: float) -> bool:
        is_doubtful = self._verdict is Verdict.UNDECIDED
        return self._steady_for_s(at_s) >= (_DOUBT_SETTLES_AFTER_S if is_doubtful else _SETTLES_AFTER_S)

    def _is_calm(self, at_s: float) -> bool:
        return self.is_settled(at_s) and self._steady_for_s(at_s) >= _CALM_AFTER_S

    def identity_pass_every_s(self, at_s: float, *, eased: bool) -> float:
        """Between readings of its identity. `eased` is for a service that is short of processors."""
        if not self.is_steady(at_s):
            return 0
        return _CALM_IDENTITY_PASS_S if eased or self._is_calm(at_s) else _SETTLED_IDENTITY_PASS_S

    def full_pass_every_s(self, at_s: float, *, is_new: bool, eased: bool) -> float:
        if is_new or at_s - self._hurried_at_s < _HURRY_LASTS_S:
            return _HURRIED_FULL_PASS_S
        return (_SETTLED_FULL_PASS_S if self.is_settled(at_s) else _USUAL_FULL_PASS_S) * (_EASED if eased else 1)
