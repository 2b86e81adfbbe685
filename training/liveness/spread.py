"""Summarises a list of measurements."""

from collections.abc import Iterable

import numpy as np


def spread(values: Iterable[float]) -> str:
    """The median, with the 5th and 95th percentiles."""
    low, middle, high = np.percentile(list(values), (5, 50, 95))
    return f"{middle:.2f} ({low:.2f} to {high:.2f})"
