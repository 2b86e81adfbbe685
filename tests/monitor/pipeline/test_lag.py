from hypothesis import given
from hypothesis import strategies as st

from monitor.pipeline.lag import Lag


def lags(frames):
    lag = Lag()
    return [lag.of(*each) for each in frames]


def steady(start_s, end_s, delay_s=0.0):
    return [(tenths / 10, tenths / 10 + delay_s) for tenths in range(10 * start_s, 10 * end_s)]


@given(st.lists(st.floats(0, 0.9), min_size=2, max_size=100), st.floats(-1e6, 1e6))
def test_jitter_and_any_offset_between_the_clocks_are_no_lag(delays_s, offset_s):
    assert not any(lags((at + offset_s, at + delay_s) for at, delay_s in enumerate(delays_s)))


def test_backlog_is_late_until_it_is_worked_off():
    backlog = [(stamp_s, 20 + (stamp_s - 1) / 3) for stamp_s, _ in steady(1, 29)]
    found = lags(steady(0, 1) + backlog + steady(30, 31))
    assert all(found[10:270]) and found[10] > 17 and not any(found[-10:])


def test_without_timestamps_what_follows_a_gap_is_late_for_a_moment():
    found = lags((0, received_s) for _, received_s in steady(0, 1) + steady(20, 25))
    assert (found[9], found[10] > 17, found[-1]) == (0, True, 0)


def test_senders_clock_that_has_paused_or_begun_anew_is_forgiven_and_one_that_falls_behind_is_not():
    assert lags(steady(0, 1) + steady(1, 5, 60))[-1] == 0
    assert not any(lags(steady(50, 51, -50) + steady(0, 5, 1)))
    assert lags((stamp_s / 2, received_s) for stamp_s, received_s in steady(0, 20))[-1] > 8
