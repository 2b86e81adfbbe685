"""Tables and ROC plots of scores beside a baseline's, for the terminal and as one HTML file."""

import base64
import html
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure
from rich.table import Table
from sklearn.metrics import roc_curve

from monitor.commands.terminal import plain
from monitor.evaluation.statistics import Estimate, auc, separation

_STYLE = """body { font: 15px/1.5 system-ui; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse } img { max-width: 100% }
td, th { padding: 4px 16px 4px 0; border-bottom: 1px solid #ddd; text-align: left }"""


@dataclass(frozen=True)
class Scored:
    """Higher is more suspicious."""

    person: str
    attack: bool
    score: float
    baseline: float


@dataclass(frozen=True)
class Section:
    title: str
    baseline: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    curves: dict[str, list[Scored]] = field(default_factory=dict)


def percent(estimate: Estimate | None) -> str:
    return f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})" if estimate else "–"


def _auc(cases: Sequence[Scored], name: str) -> str:
    scores = [getattr(each, name) for each in cases]
    return percent(separation(auc, scores, [each.attack for each in cases], [each.person for each in cases]))


def roc_section(title: str, baseline: str, groups: dict[str, list[Scored]]) -> Section:
    """A group that lacks attacks or genuine cases has no curve, and is left out."""
    curves = {name: cases for name, cases in groups.items() if len({each.attack for each in cases}) == 2}
    rows: list[tuple[str, ...]] = []
    for name, cases in curves.items():
        attacks = sum(each.attack for each in cases)
        rows.append((name, str(attacks), str(len(cases) - attacks), _auc(cases, "score"), _auc(cases, "baseline")))
    return Section(title, baseline, ("", "swaps", "genuine", "AUC", "baseline's AUC"), rows, curves)


def console_table(section: Section) -> Table:
    table = Table(*section.columns, title=section.title, caption=f"Baseline: {section.baseline}")
    for row in section.rows:
        table.add_row(*map(plain, row))
    return table


def _plot(curves: dict[str, list[Scored]]) -> str:
    figure = Figure((10, 4.2), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, attribute, title in zip(panels, ("score", "baseline"), ("Unmask", "Baseline"), strict=True):
        for name, cases in curves.items():
            flagged, caught, _ = roc_curve(
                [each.attack for each in cases], [getattr(each, attribute) for each in cases]
            )
            axes.plot(100 * flagged, 100 * caught, label=" " + name.replace("$", r"\$"))
        axes.set(title=title, xlabel="genuine flagged, %", xlim=(-1, 100), ylim=(0, 101))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("swaps caught, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return f'<img alt="ROC curves" src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}">'


def write_report(file: Path, sections: Sequence[Section]) -> None:
    def cells(tag: str, row: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(each)}</{tag}>" for each in row) + "</tr>"

    parts = [f'<!doctype html><meta charset="utf-8"><title>Swap detection</title><style>{_STYLE}</style>']
    parts.append("<h1>Swap detection on test people</h1><p>In brackets: 95% intervals, by person.</p>")
    for section in sections:
        parts += [f"<h2>{section.title}</h2><p>Baseline: {section.baseline}</p><table>", cells("th", section.columns)]
        parts += [*(cells("td", row) for row in section.rows), "</table>"]
        if section.curves:
            parts.append(_plot(section.curves))
    file.write_text("\n".join(parts), encoding="utf-8")
