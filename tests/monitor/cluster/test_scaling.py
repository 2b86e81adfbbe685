from hypothesis import given
from hypothesis import strategies as st

from monitor.cluster.scaling import Scaler, Steps
from monitor.pipeline.views import Report


def report(load, streams=1, draining=False):
    return Report([], streams, load, load < 0.85 and not draining, draining, False)


def test_busy_workers_get_company_once_the_last_has_started():
    busy = {1: report(0.7), 3: report(0.7)}
    assert Scaler().steps(busy, 1, 5, 0) == Steps(start=[2])
    assert Scaler().steps(busy | {2: None}, 1, 5, 0) == Scaler().steps(busy, 1, 2, 0) == Steps()


def test_idle_worker_is_drained_after_two_minutes_and_ended_once_empty():
    scaler, idle = Scaler(), {1: report(0.1), 2: report(0.1)}
    assert [scaler.steps(idle, 1, 5, at_s).drain for at_s in (0, 119, 120, 121)] == [[], [], [2], []]
    assert [scaler.steps(idle | {2: report(0, left, True)}, 1, 5, 122).end for left in (1, 0)] == [[], [2]]


reports = st.none() | st.builds(report, st.floats(0, 1), st.integers(0, 2), st.booleans())


@given(st.dictionaries(st.integers(1, 9), reports), st.integers(1, 5), st.integers(0, 4), st.sampled_from([1, 500]))
def test_steps_keep_within_the_limits_and_end_no_stream(workers, least, more, at_s):
    scaler = Scaler()
    scaler.steps(workers, least, least + more, 0)
    steps = scaler.steps(workers, least, least + more, at_s)
    assert least <= len(workers) + len(steps.start) - len(steps.end) <= max(least + more, len(workers))
    assert not any(workers[each] and workers[each].streams for each in steps.end)
    assert not set(steps.start) & set(workers)
    working = [each for each in workers.values() if each and not each.draining]
    assert len(working) - len(steps.drain) >= min(least, len(working))
