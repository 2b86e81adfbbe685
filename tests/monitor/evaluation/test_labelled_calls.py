"""A guard against a fall in accuracy, on every seventh labelled call. `unmask evaluate` gives the real figures."""

from monitor.evaluation.figures import Case, figures
from monitor.pipeline.replay import Replayer
from monitor.sources.batch import read_batch


def test_labelled_calls(engine, test_data):
    rows = read_batch(test_data / "calls/calls.csv", ("id", "clip", "reference", "truth"))[::7]
    replayer = Replayer(engine, frames_per_second=5, workers=2)
    replayer.watch(test_data / "calls/people")
    cases = [Case(row, report) for row, report in zip(rows, replayer.replay_rows(rows), strict=True)]
    value = {name: each.value for name, each in figures(cases, replayer.watchlist).items() if each}
    assert value["false alerts"] <= 0.05
    assert value["genuine verified"] >= 0.7
    assert value["impostors wrongly verified"] <= 0.05
    assert value["swap AUC"] >= 0.8
    assert value["morph D-EER"] <= 0.15
    assert value["trace top-1"] >= 0.5
