"""What `unmask evaluate` reports of a set of labelled calls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monitor.core.errors import InputError
from monitor.core.names import name_key
from monitor.core.verdicts import Verdict
from monitor.evaluation.statistics import Estimate, auc, by_person, equal_error_rate, event_rate, separation, share
from monitor.pipeline.call_reports import CallReport, FaceReport
from monitor.pipeline.replay import BATCH_COLUMNS
from monitor.sources.batch import Row, read_batch
from monitor.tracing.watchlist import Watchlist

TRUTHS = {
    "genuine": None,
    "impostor": Verdict.IMPOSTOR,
    "swap": Verdict.SWAP,
    "morph": Verdict.MORPH,
    "reenactment": Verdict.SWAP,
    "loop": Verdict.LOOP,
}
ALL_SETS, HOURLY, DELAY = "all sets", "false alerts in 100 hours", "median seconds to alert"
_NO_SCORE = 0.5


def truth_of(row: Row) -> str:
    truth = row.cells["truth"].lower()
    if truth not in TRUTHS:
        raise InputError(f"{row.file}, line {row.line}: the truth {truth!r} is not one of {', '.join(TRUTHS)}.")
    return truth


def key_of(row: Row, column: str) -> str:
    """Equal for names that differ only in case or Unicode form, and empty where the row has none."""
    try:
        return name_key(name) if (name := row.cells.get(column)) else ""
    except InputError as error:
        raise InputError(f"{row.file}, line {row.line}: {error}") from error


def read_labelled_calls(file: Path) -> list[Row]:
    """A mistaken truth or name is refused before any call is replayed."""
    rows = read_batch(file, (*BATCH_COLUMNS, "truth"))
    for row in rows:
        truth_of(row)
        for column in ("set", "claimed", "driver"):
            key_of(row, column)
    return rows


@dataclass(frozen=True)
class Case:
    row: Row
    report: CallReport

    @property
    def truth(self) -> str:
        return truth_of(self.row)

    @property
    def person(self) -> str:
        return key_of(self.row, "driver") or key_of(self.row, "claimed") or self.row.cells["clip"]

    @property
    def face(self) -> FaceReport | None:
        return self.report.faces[0] if self.report.faces else None

    @property
    def alerted_at_s(self) -> float | None:
        return min((alert.at_s for face in self.report.faces for alert in face.alerts), default=None)

    def score(self, name: str) -> float:
        """A call with no face or no readable reference stays in the figures, with a score that says nothing."""
        score: float | None = getattr(self.face.scores, name) if self.face else None
        return _NO_SCORE if score is None else score


def _share(cases: Sequence[Case], hit: Callable[[Case], bool]) -> Estimate | None:
    return share([hit(case) for case in cases], [case.person for case in cases])


def _alerted(case: Case) -> bool:
    return case.alerted_at_s is not None


def _verified(case: Case) -> bool:
    return case.report.verdict is Verdict.VERIFIED


def _passed(case: Case) -> bool:
    """At any moment, as a payment system that asks during the call would see it."""
    return any(stretch.verdict.passes for face in case.report.faces for stretch in face.stretches)


def _traced(case: Case) -> bool:
    return bool(case.face and case.face.traced and name_key(case.face.traced[0].person) == case.person)


def _driver_is_match(case: Case) -> bool:
    return _traced(case) and bool(case.face and case.face.traced[0].match)


def _trace_figures(of: dict[str, list[Case]], watchlist: Watchlist) -> dict[str, Estimate | None]:
    def names_another(case: Case) -> bool:
        return any(lead.match for lead in watchlist.trace(case.report.suspect, [people[case.person]]))

    people = {name_key(name): name for name in watchlist.people}
    swaps, genuine = (
        [case for case in of[truth] if key_of(case.row, "driver") in people] for truth in ("swap", "genuine")
    )
    return {
        "trace top-1": _share(swaps, _traced),
        "driver called a match": _share(swaps, _driver_is_match),
        "anyone a match, driver absent": _share(swaps, names_another),
        "genuine traced to themselves": _share(genuine, _traced),
    }


def _false_alerts_in_100_hours(genuine: Sequence[Case]) -> Estimate | None:
    videos = [case.report for case in genuine if case.report.seconds]
    alerts = sum(len(face.alerts) for video in videos for face in video.faces)
    return event_rate(alerts, sum(video.seconds for video in videos) / 360_000, len(videos))


def figures(cases: Sequence[Case], watchlist: Watchlist) -> dict[str, Estimate | None]:
    """Shares are from 0 to 1. A figure is None where the set has no case for it."""
    of = {truth: [case for case in cases if case.truth == truth] for truth in TRUTHS}
    claiming = {truth: [case for case in group if case.row.cells["reference"]] for truth, group in of.items()}
    result = {
        "false alerts": _share(of["genuine"], _alerted),
        HOURLY: _false_alerts_in_100_hours(of["genuine"]),
        "genuine passed": _share(claiming["genuine"], _passed),
        "genuine verified": _share(claiming["genuine"], _verified),
    }
    for truth, verdict in TRUTHS.items():
        if verdict:
            result[f"{truth}s alerted"] = _share(of[truth], _alerted)
            result[f"{truth}s named"] = _share(of[truth], lambda case: case.report.verdict is TRUTHS[case.truth])
            result[f"{truth}s passed"] = _share(claiming[truth], _passed)
            result[f"{truth}s wrongly verified"] = _share(claiming[truth], _verified)
    for name, measure, truth, pool in (
        ("swap AUC", auc, "swap", of),
        ("morph D-EER", equal_error_rate, "morph", claiming),
    ):
        both = pool[truth] + pool["genuine"]
        scores, attacks = [case.score(truth) for case in both], [case.truth == truth for case in both]
        result[name] = separation(measure, scores, attacks, [case.person for case in both])
    result |= _trace_figures(of, watchlist)
    timed = [case for case in cases if case.truth != "genuine" and _alerted(case) and case.report.seconds]
    result[DELAY] = by_person(
        lambda rows: float(np.median(rows)),
        np.array([case.alerted_at_s for case in timed]),
        [case.person for case in timed],
    )
    result["calls unreadable"] = _share(cases, lambda case: case.report.error is not None)
    return result


def figures_by_set(cases: Sequence[Case], watchlist: Watchlist) -> dict[str, dict[str, Estimate | None]]:
    """A set goes by the first spelling of its name."""
    sets: dict[str, tuple[str, list[Case]]] = {}
    for case in cases:
        if key := key_of(case.row, "set"):
            sets.setdefault(key, (case.row.cells["set"], []))[1].append(case)
    return {name: figures(group, watchlist) for name, group in [*sets.values(), (ALL_SETS, list(cases))]}
