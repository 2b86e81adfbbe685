import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.core.rolling import RollingMean


@given(st.lists(st.tuples(st.floats(-9, 9), st.floats(0.001, 1), st.floats(0, 3)), min_size=1, max_size=30))
def test_equals_the_weighted_mean_worked_out_in_full(samples):
    values, qualities, gaps = np.array(samples).T
    times, rolling = gaps.cumsum(), RollingMean(half_life_s=2)
    for value, quality, at_s in zip(values, qualities, times, strict=True):
        rolling.add(value, quality=quality, at_s=at_s)
    assert rolling.mean == pytest.approx(
        np.average(values, weights=qualities * 0.5 ** ((times[-1] - times) / 2)), abs=1e-9
    )
