"""A guard against a fall in accuracy, on every seventh labelled call. `unmask evaluate` gives the real figures."""

from monitor.evaluation.figures import Case, figures
from monitor.pipeline.replay import Replayer
from monitor.sources.batch import read_batch


def test_labelled_calls(base_engine, test_data):
    rows = read_batch(test_data / "calls/calls.csv", ("id", "clip", "reference", "truth"))[::7]
    replayer = Replayer(base_engine, frames_per_second=5, workers=2)
    replayer.watch(test_data / "calls/people")
    cases = [Case(row, report) for row, report in zip(rows, replayer.replay_rows(rows), strict=True)]
    value = {name: each.value for name, each in figures(cases, replayer.watchlist).items() if each}
    # Each limit on calls leaves room for one, since another CPU's int8 kernels round differently.
    assert value["false alerts"] <= 1 / 42
    assert value["genuine passed"] >= 33 / 37
    assert value["swaps alerted"] >= 20 / 30
    assert value["swaps passed"] <= 2 / 26
    assert value["impostors alerted"] >= 25 / 37
    assert value["impostors passed"] <= 2 / 37
    assert value["morphs alerted"] >= 32 / 39
    assert value["swap AUC"] >= 0.95
    assert value["morph D-EER"] <= 0.1
    assert value["trace top-1"] >= 0.85
