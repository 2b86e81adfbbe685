"""`unmask calibrate`."""

from pathlib import Path

from monitor.cli.evaluate import replayed
from monitor.cli.replay import replayer_for
from monitor.cli.terminal import err
from monitor.core.settings import Settings
from monitor.evaluation.figures import Case, truth_of
from monitor.evaluation.refitting import people_of, refit
from monitor.pipeline.call_reports import CallReport
from monitor.pipeline.replay import BATCH_COLUMNS
from monitor.sources.batch import read_batch


def calibrate(file: Path, settings: Settings) -> None:
    """Prints TOML, so that its output can be added to a settings file."""
    rows = read_batch(file, BATCH_COLUMNS)
    rows = [row for row in rows if row.cells["reference"] and ("truth" not in row.cells or truth_of(row) == "genuine")]
    people_of([Case(row, CallReport("")) for row in rows])  # before the long run
    replayer = replayer_for(settings.model_copy(update={"own_limits": None}), None)
    result = refit(replayed(replayer, rows), replayer.engine.limits, replayer.engine.id)
    own, before, after = result.own, result.before, result.after
    err.print(
        f"Fitted on {result.fitted_people} people. Of {after.cases} calls of {result.held_out_people} others, "
        f"{after.value:.1%} would alert ({after.low:.1%} to {after.high:.1%}), and {before.value:.1%} did with the "
        "shipped limits. Add these lines to the end of your settings file."
    )
    print(f'\n[own_limits]\nmodels = "{own.models}"\nclaimed = {own.claimed}\nunclaimed = {own.unclaimed}')
