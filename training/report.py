"""Tables and plots, for the terminal and as one HTML file."""

import html
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.table import Table

from monitor.core.names import printable
from monitor.core.pictures import data_url
from monitor.evaluation.statistics import Estimate

_STYLE = """body { font: 15px/1.5 system-ui; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse } img { max-width: 100% }
td, th { padding: 4px 16px 4px 0; border-bottom: 1px solid #ddd; text-align: left }"""


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    plot: Figure | None = None


def percent(estimate: Estimate | None) -> str:
    return f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})" if estimate else "–"


def as_label(text: str) -> str:
    """Matplotlib reads dollars as mathematics, and leaves out a label that begins with an underscore."""
    return " " + text.replace("$", r"\$")


def panels(titles: Sequence[str], *, across: int = 3, sharey: bool = True) -> tuple[Figure, list[Axes]]:
    across = min(across, len(titles))
    down = -(-len(titles) // across)
    figure = Figure((10, 3.6 * down), layout="constrained")
    grid = list(figure.subplots(down, across, sharey=sharey, squeeze=False).flat)
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(as_label(title))
        axes.grid(alpha=0.3)
    for axes in grid[len(titles) :]:
        axes.remove()
    return figure, grid[: len(titles)]


def with_legend(figure: Figure) -> Figure:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def sweep(title: str, note: str, step: str, curves: Mapping[str, Mapping[str, Mapping[float, float]]]) -> Section:
    """Top-1 against `step`: a panel for each key of `curves`, and a line for each key in that."""
    if not curves:
        return Section(title, note)
    figure, grid = panels(list(curves))
    rows, steps = [], list(next(iter(next(iter(curves.values())).values())))
    for axes, (name, lines) in zip(grid, curves.items(), strict=True):
        axes.set(xlabel=step, ylim=(0, 101), xticks=steps)
        for label, line in lines.items():
            axes.plot(steps, [100 * each for each in line.values()], "o-", label=as_label(label))
            rows.append((name, label, *(f"{each:.1%}" for each in line.values())))
    grid[0].set_ylabel("top-1, %")
    return Section(title, note, ("", step, *(f"{each:g}" for each in steps)), rows, with_legend(figure))


def console_table(section: Section) -> Table:
    table = Table(*map(printable, section.columns), title=section.title, caption=section.note)
    for row in section.rows:
        table.add_row(*map(printable, row))
    return table


def write_report(file: Path, title: str, sections: Sequence[Section]) -> None:
    def cells(tag: str, row: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(each)}</{tag}>" for each in row) + "</tr>"

    parts = [f'<!doctype html><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>']
    parts.append(f"<h1>{title}</h1><p>In brackets: 95% intervals, by person.</p>")
    for section in sections:
        parts += [f"<h2>{section.title}</h2><p>{html.escape(section.note)}</p><table>", cells("th", section.columns)]
        parts += [*(cells("td", row) for row in section.rows), "</table>"]
        if section.plot:
            picture = io.BytesIO()
            section.plot.savefig(picture, format="png", dpi=110)
            parts.append(f'<img alt="{section.title}" src="{data_url(picture.getvalue(), "png")}">')
    file.write_text("\n".join(parts), encoding="utf-8")
