import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from monitor.evaluation.statistics import auc, equal_error_rate, event_rate, separation, share

scores = st.lists(st.integers(0, 9), min_size=1, max_size=30).map(np.array)


@given(scores, scores)
def test_auc_agrees_with_scikit_learn(attacks, genuine):
    assert auc(attacks, genuine) == pytest.approx(
        roc_auc_score([1] * len(attacks) + [0] * len(genuine), [*attacks, *genuine])
    )


@pytest.mark.parametrize(
    ("attacks", "genuine", "rate"),
    [([5, 6], [1, 2], 0), ([1, 2], [5, 6], 1), ([3, 5, 6, 7], [0, 1, 2, 4], 0.25), ([1, 1], [1, 1, 1], 0.5)],
)
def test_equal_error_rate(attacks, genuine, rate):
    assert equal_error_rate(np.array(attacks), np.array(genuine)) == rate


def test_more_clips_of_the_same_people_do_not_narrow_the_interval():
    hits, people = [True, False] * 5, list("abcdefghij")
    few, many, varied = share(hits, people), share(hits * 20, people * 20), share(hits * 20, list(map(str, range(200))))
    assert (few.low, few.high) == (many.low, many.high)
    assert varied.high - varied.low < (few.high - few.low) / 3


def test_no_event_among_sixteen_people_is_not_certainty():
    assert share([False] * 48, list("abcdefghijklmnop") * 3).high == pytest.approx(0.206, abs=0.001)


def test_figure_without_both_kinds_of_case_is_absent():
    assert separation(auc, [0.1, 0.2], [False, False], ["a", "b"]) is None
    assert share([], []) is None


@pytest.mark.parametrize(("events", "low", "high"), [(0, 0, 3.689), (5, 1.623, 11.668)])
def test_event_rate_has_the_published_poisson_limits(events, low, high):
    estimate = event_rate(events, exposure=2, cases=9)
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((events / 2, low / 2, high / 2), abs=1e-3)
