"""`unmask evaluate`."""

import io
from collections.abc import Sequence
from pathlib import Path

from pydantic_core import to_json
from rich.console import Console
from rich.table import Table

from monitor.cli.options import check_output
from monitor.cli.replay import replayer_for, with_progress
from monitor.cli.terminal import err, out
from monitor.core.names import printable
from monitor.core.settings import Settings
from monitor.evaluation.figures import DELAY, HOURLY, TRUTHS, Case, figures_by_set, read_labelled_calls
from monitor.evaluation.plot import plot
from monitor.evaluation.statistics import Estimate
from monitor.evaluation.trade_off import Point, trade_off
from monitor.pipeline.replay import Replayer
from monitor.sources.batch import Row


def replayed(replayer: Replayer, rows: Sequence[Row]) -> list[Case]:
    reports = with_progress(replayer.replay_rows(rows), len(rows))
    cases = [Case(row, call) for call, row in zip(reports, rows, strict=True)]
    for problem in dict.fromkeys(case.report.error for case in cases if case.report.error):
        err.print(printable(problem))
    return cases


def evaluate(
    file: Path, watchlist: Path | None, report: Path | None, settings: Settings, *, as_json: bool, with_trade_off: bool
) -> None:
    rows = read_labelled_calls(file)
    check_output(report, file)
    if watchlist is None and (file.parent / "people").is_dir():
        watchlist = file.parent / "people"
    replayer = replayer_for(settings, watchlist)
    cases = replayed(replayer, rows)
    sets = figures_by_set(cases, replayer.watchlist)
    points = list(trade_off(cases, replayer.engine.limits)) if with_trade_off or report else []
    tables = [_table(name, figures) for name, figures in sets.items()]
    if as_json:
        print(to_json({"sets": sets, "trade_off": points} if with_trade_off else sets).decode())
    else:
        out.print(*tables, *[_trade_off_table(points)] * with_trade_off)
    if report:
        page = Console(record=True, file=io.StringIO(), width=140, markup=False, emoji=False, highlight=False)
        page.print(_trade_off_table(points), *tables, _mistakes(cases))
        report.write_text(page.export_html().replace("<body>", f"<body>{plot(points)}", 1), encoding="utf-8")


def _trade_off_table(points: Sequence[Point]) -> Table:
    columns = ("false alerts", "attacks alerted", "genuine passed", "attacks passed")
    table = Table("setting", "value", *columns, title="What each setting would give, estimated from the same readings")
    for point in points:
        shares = (getattr(point, each.replace(" ", "_")) for each in columns)
        cells = ("" if each is None else f"{each:.1%}" for each in shares)
        table.add_row(point.setting, f"{point.value:g}{' (now)' * point.is_current}", *cells)
    return table


def _table(name: str, figures: dict[str, Estimate | None]) -> Table:
    table = Table(printable(name), "value", "95% interval", "calls")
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
            table.add_row(printable(call.id), case.truth, call.verdict, printable(call.error or call.reason))
    return table
