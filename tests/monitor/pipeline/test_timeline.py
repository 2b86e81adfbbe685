import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.pipeline.timeline import Timeline


def test_follows_timestamps_through_network_jitter():
    timeline = Timeline()
    placed = [timeline.time_of(*each) for each in [(7, 100), (7.1, 100.4), (7.2, 100.4), (7.3, 100.41)]]
    assert placed == pytest.approx([0, 0.1, 0.2, 0.3])


@given(st.lists(st.floats(0, 2**33 / 90000), min_size=2, max_size=20))
def test_runs_forward_near_the_clock_whatever_the_sender_stamps(stamps):
    timeline = Timeline()
    placed = [timeline.time_of(stamp, count / 10) for count, stamp in enumerate(stamps)]
    assert all(0 <= placed[count + 1] - placed[count] <= 1.11 for count in range(len(placed) - 1))
