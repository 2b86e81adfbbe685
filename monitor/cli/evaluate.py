"""`unmask evaluate`."""

import io
from pathlib import Path

from pydantic_core import to_json
from rich.console import Console
from rich.table import Table

from monitor.cli.options import check_output
from monitor.cli.replay import replayer_for, with_progress
from monitor.cli.terminal import err, out, plain
from monitor.core.settings import Settings
from monitor.evaluation.figures import DELAY, HOURLY, TRUTHS, Case, figures_by_set, read_labelled_calls
from monitor.evaluation.statistics import Estimate


def evaluate(file: Path, watchlist: Path | None, report: Path | None, settings: Settings, *, as_json: bool) -> None:
    rows = read_labelled_calls(file)
    check_output(report, file)
    if watchlist is None and (file.parent / "people").is_dir():
        watchlist = file.parent / "people"
    replayer = replayer_for(settings, watchlist)
    cases = [Case(row, call) for call, row in zip(with_progress(replayer, rows), rows, strict=True)]
    for problem in dict.fromkeys(case.report.error for case in cases if case.report.error):
        err.print(plain(problem))
    sets = figures_by_set(cases, replayer.watchlist)
    tables = [_table(name, figures) for name, figures in sets.items()]
    if as_json:
        print(to_json(sets).decode())
    else:
        out.print(*tables)
    if report:
        page = Console(record=True, file=io.StringIO(), width=140, markup=False, emoji=False, highlight=False)
        page.print(*tables, _mistakes(cases))
        page.save_html(str(report))


def _table(name: str, figures: dict[str, Estimate | None]) -> Table:
    table = Table(plain(name), "value", "95% interval", "calls")
    for figure, estimate in figures.items():
        if estimate:
            form = {DELAY: "{:.1f} s", HOURLY: "{:,.1f}"}.get(figure, "{:.1%}")
            value, low, high = map(form.format, (estimate.value, estimate.low, estimate.high))
            table.add_row(figure, value, f"{low} to {high}", str(estimate.cases))
    return table


def _mistakes(cases: list[Case]) -> Table:
    table = Table("call", "truth", "verdict", "reason", title="Calls without the right verdict")
    for case in cases:
        if case.report.verdict not in (
            [TRUTHS[case.truth]] if TRUTHS[case.truth] else ["verified", "matched", "clear"]
        ):
            call = case.report
            table.add_row(plain(call.id), case.truth, call.verdict, plain(call.error or call.reason))
    return table
