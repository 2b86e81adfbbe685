"""Swap scores beside a baseline's, as AUCs and ROC curves."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from monitor.evaluation.statistics import auc, separation
from training.report import Section, as_label, panels, percent, with_legend


@dataclass(frozen=True)
class Scored:
    """Higher is more suspicious."""

    person: str
    attack: bool
    score: float
    baseline: float


def _auc(cases: Sequence[Scored], name: str) -> str:
    scores = [getattr(each, name) for each in cases]
    return percent(separation(auc, scores, [each.attack for each in cases], [each.person for each in cases]))


def roc_section(title: str, baseline: str, groups: dict[str, list[Scored]]) -> Section:
    """A group that lacks attacks or genuine cases has no curve, and is left out."""
    curves = {name: cases for name, cases in groups.items() if len({each.attack for each in cases}) == 2}
    rows = []
    for name, cases in curves.items():
        attacks = sum(each.attack for each in cases)
        rows.append((name, str(attacks), str(len(cases) - attacks), _auc(cases, "score"), _auc(cases, "baseline")))
    columns = ("", "swaps", "genuine", "AUC", "baseline's AUC")
    return Section(title, f"Baseline: {baseline}", columns, rows, _plot(curves) if curves else None)


def _plot(curves: dict[str, list[Scored]]) -> Figure:
    figure, grid = panels(("Unmask", "Baseline"))
    for axes, attribute in zip(grid, ("score", "baseline"), strict=True):
        for name, cases in curves.items():
            flagged, caught, _ = roc_curve(
                [each.attack for each in cases], [getattr(each, attribute) for each in cases]
            )
            axes.plot(100 * flagged, 100 * caught, label=as_label(name))
        axes.set(xlabel="genuine flagged, %", xlim=(-1, 100), ylim=(0, 101))
    grid[0].set_ylabel("swaps caught, %")
    return with_legend(figure)
