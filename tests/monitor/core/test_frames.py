from hypothesis import given
from hypothesis import strategies as st

from monitor.core.frames import Sampler


@given(st.sampled_from([1, 2, 5, 7.5, 24, 29.97, 60]), st.sampled_from([1, 2, 5, 10]))
def test_takes_the_set_rate_or_every_frame(frame_rate, per_second):
    sampler = Sampler(per_second)
    taken = sum(sampler.takes(count / frame_rate) for count in range(round(20 * frame_rate)))
    assert abs(taken - 20 * min(frame_rate, per_second)) <= 1
