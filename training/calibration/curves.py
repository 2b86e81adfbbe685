"""Fits the score tables and weighted sums that `monitor.decision.calibration` applies."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from models.arrays import Floats
from monitor.decision.calibration import Check, SurvivalCurve

_RATES = (0.9, 0.7, 0.5, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 1e-6, 1e-7, 1e-9, 1e-12)
_LEAST_EXAMPLES = 25


def fit_survival_curve(scores: Floats, qualities: Floats | None = None, *, people_agree: int = 1) -> SurvivalCurve:
    """Rates that too few examples reach are extrapolated, as an exponential tail over the last one measured.

    `people_agree` is how many scores count as one example, where scores share their pictures.
    """
    shortfall, least = 0 if qualities is None else 1 - qualities, _LEAST_EXAMPLES * people_agree
    level = float(np.clip(4 * least / len(scores), 1e-3, 0.3))

    def pinball(slope: float) -> float:
        rest = scores - slope * shortfall
        return float(
            np.maximum(rest - (limit := np.quantile(rest, 1 - level)), 0).mean() + level * (limit - rest.mean())
        )

    widening = 0 if qualities is None else min(np.linspace(0, 4 * scores.std(), 21), key=pinball)
    adjusted = scores - widening * shortfall
    last_rate = min(least / len(scores), 0.3)
    last_score = np.quantile(adjusted, 1 - last_rate)
    excess = max((adjusted[adjusted >= last_score] - last_score).mean(), 1e-3)
    table = [
        np.quantile(adjusted, 1 - rate) if rate >= last_rate else last_score + excess * np.log(last_rate / rate)
        for rate in _RATES
    ]
    return SurvivalCurve(tuple(round(float(each), 4) for each in table), _RATES, round(float(widening), 4))


def fit_check(genuine: Floats, attacks: Floats, qualities: Floats) -> Check:
    """`genuine` and `attacks` hold one row of measurements a call; `qualities` go with the genuine ones."""
    both = np.vstack([genuine, attacks])
    spread = both.std(axis=0) + 1e-6
    model = LogisticRegression(class_weight="balanced").fit(both / spread, np.arange(len(both)) >= len(genuine))
    weights, bias = (model.coef_[0] / spread).round(4), round(float(model.intercept_[0]), 4)
    return Check(tuple(weights.tolist()), bias, fit_survival_curve(genuine @ weights + bias, qualities))
