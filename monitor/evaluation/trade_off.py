"""What each error-rate setting would give on a set of labelled calls."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from monitor.core.verdicts import Verdict
from monitor.decision.calibration import Limits
from monitor.evaluation.figures import Case
from monitor.evaluation.redeciding import verdicts_of

_TRIED = {
    "false_alert": (0.001, 0.003, 0.01, 0.03, 0.1),
    "missed_forgery": (0.002, 0.007, 0.02, 0.07, 0.2),
    "false_match": (1e-6, 1e-5, 1e-4, 1e-3, 1e-2),
}


@dataclass(frozen=True)
class Point:
    """Shares from 0 to 1, with the other settings as they are. One is None where no call is of its kind."""

    setting: str
    value: float
    is_current: bool
    false_alerts: float | None
    attacks_alerted: float | None
    genuine_passed: float | None
    attacks_passed: float | None


def shown_by(case: Case, limits: Limits) -> set[Verdict]:
    """A loop rests on no limit, so it stays as it was."""
    loops = {each.kind for face in case.report.faces for each in face.alerts} & {Verdict.LOOP}
    return loops.union(*(verdicts_of(each, limits) for each in case.report.examinations))


def _shares(cases: Sequence[Case], limits: Limits) -> tuple[float | None, float | None]:
    """That alerted, and that passed among those with a claim."""
    shown = [(shown_by(case, limits), case.row.cells["reference"]) for case in cases]
    alerted = [any(each.alerts for each in verdicts) for verdicts, _ in shown]
    passed = [any(each.passes for each in verdicts) for verdicts, reference in shown if reference]
    return fmean(alerted) if alerted else None, fmean(passed) if passed else None


def trade_off(cases: Sequence[Case], limits: Limits) -> Iterator[Point]:
    genuine, attacks = ([case for case in cases if (case.truth == "genuine") is kind] for kind in (True, False))
    for rate, values in _TRIED.items():
        current = getattr(limits.rates, rate)
        for value in sorted({*values, current}):
            tried = replace(limits, rates=replace(limits.rates, **{rate: value}))
            (false_alerts, passed), (caught, missed) = (_shares(each, tried) for each in (genuine, attacks))
            yield Point(f"{rate}_rate", value, value == current, false_alerts, caught, passed, missed)
