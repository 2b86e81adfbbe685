"""Fits the log-likelihood ratios of attacks against genuine calls, by logistic regression."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from models.arrays import Floats
from monitor.decision.calibration import Likelihood, Measurements

Signs: TypeAlias = Mapping[str, int]
"""The measurements that an attack's ratio uses: 1 where more may only raise it, −1 only lower it, and 0 either."""

_BOUNDS = {1: (0, None), -1: (None, 0), 0: (None, None)}
_RIDGE = 1e-4


def fit_likelihoods(
    genuine: Sequence[Measurements], attacks: Sequence[tuple[Sequence[Measurements], Signs]], doubts: Sequence[str]
) -> list[Likelihood]:
    """Together, so that the ratios can be compared to name an attack. Each kind of call counts alike."""
    groups, fields = [genuine, *(group for group, _ in attacks)], Measurements._fields
    rows, kinds = np.vstack(groups), np.repeat(np.arange(len(groups)), [len(each) for each in groups])
    shares, spread = 1 / (len(groups) * np.bincount(kinds)[kinds]), rows.std(axis=0) + 1e-6
    inputs, lacks = (
        np.column_stack([rows / spread, np.ones(len(rows))]),
        rows[:, [fields.index(each) for each in doubts]],
    )
    bounds = [
        each
        for _, signs in attacks
        for each in (*(_BOUNDS[signs[n]] if n in signs else (0, 0) for n in fields), _BOUNDS[0])
    ]
    count, truth = len(bounds), np.eye(len(groups))[kinds]

    def loss(numbers: Floats) -> tuple[float, Floats]:
        weights, flattening = numbers[:count].reshape(len(attacks), -1), 1 + (lacks @ numbers[count:])[:, None]
        ratios = inputs @ weights.T / flattening
        logs = log_softmax(np.pad(ratios, ((0, 0), (1, 0))), axis=1)
        errors = (np.exp(logs) - truth)[:, 1:] * shares[:, None] / flattening
        slopes = (errors.T @ inputs + 2 * _RIDGE * weights).ravel(), -(errors * ratios).sum(axis=1) @ lacks
        return -shares @ (logs * truth).sum(axis=1) + _RIDGE * (weights**2).sum(), np.concatenate(slopes)

    bounds += [_BOUNDS[1]] * len(doubts)
    found = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, options={"maxiter": 2000}).x

    def named(names: Sequence[str], values: Floats) -> dict[str, float]:
        return {name: value for name, value in zip(names, values.round(4).tolist(), strict=True) if value}

    return [
        Likelihood(named(fields, row[:-1] / spread), round(float(row[-1]), 4), named(doubts, found[count:]))
        for row in found[:count].reshape(len(attacks), -1)
    ]
