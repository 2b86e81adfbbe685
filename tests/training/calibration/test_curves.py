import numpy as np
import pytest

from training.calibration.curves import fit_check, fit_survival_curve


def draw(seed, count, slope):
    rng = np.random.default_rng(seed)
    qualities = rng.uniform(0.1, 1, count)
    return rng.logistic(size=count) + slope * (1 - qualities), qualities


@pytest.mark.parametrize("rate", [0.1, 0.01, 0.001])
def test_rate_holds_on_new_scores_of_good_and_poor_pictures(rate):
    tail = fit_survival_curve(*draw(0, 4000, slope=3))
    scores, qualities = draw(1, 60000, slope=3)
    flagged = np.array([tail.rate(*each) < rate for each in zip(scores, qualities, strict=True)])
    for part in (qualities < 0.5, qualities >= 0.5):
        assert rate / 2.5 < flagged[part].mean() < rate * 2.5


def test_poor_quality_never_tightens_a_limit():
    assert fit_survival_curve(*draw(0, 4000, slope=-3)).widening == 0


def test_check_leans_on_the_measurement_that_tells():
    genuine, attacks = np.random.default_rng(0).normal(size=(2, 2000, 2))
    check = fit_check(genuine, attacks - (0, 3), np.ones(2000))
    assert check.weights[1] < -10 * abs(check.weights[0])
