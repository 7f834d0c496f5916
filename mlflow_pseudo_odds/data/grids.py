"""Choosing points among a column's sorted distinct values, given the weight at each.

Every function returns positions in those values, so a point always occurs in the column.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Weights = NDArray[Any]
Positions = NDArray[np.intp]


def quantiles(weights: Weights, shares: ArrayLike) -> Positions:
    """Lower quantiles: NumPy's `inverted_cdf`, with a weight of 2 the same as a row twice."""
    running = np.cumsum(weights)
    slack = 0 if running[-1] % 1 == 0 and running[0] % 1 == 0 else 1e-12  # tenths add up inexactly
    wanted = np.asarray(shares) * running[-1] * (1 - slack)
    return np.searchsorted(running, wanted).clip(max=len(weights) - 1)


def grid(weights: Weights, size: int) -> Positions:
    """Quantiles from 1% to 99%. Points that ties collapse go to the rows not yet on the grid."""
    if len(weights) <= size:
        return np.arange(len(weights))
    chosen = np.zeros(len(weights), bool)
    while spare := size - chosen.sum():
        shares = np.linspace(0.01, 0.99, spare) if spare > 1 else 0.5
        chosen[quantiles(np.where(chosen, 0, weights), shares)] = True
    return np.flatnonzero(chosen)


def reference(weights: Weights) -> int:
    """The lower median, or the lesser of two values."""
    return 0 if len(weights) <= 2 else int(quantiles(weights, 0.5))


def headline(weights: Weights) -> list[int]:
    """The two values that the odds ratio compares, or none if there is only one."""
    if len(weights) <= 2:
        return [0, 1] if len(weights) == 2 else []
    lower, upper = quantiles(weights, [0.25, 0.75]).tolist()
    if lower < upper:
        return [lower, upper]
    below, above = weights[:lower], weights[lower + 1 :]
    if below.sum() > above.sum():
        return [int(quantiles(below, 0.5)), lower]
    return [lower, lower + 1 + int(quantiles(above, 0.5))]


def thinned(count: int, most: int) -> Positions:
    """At most `most` evenly spread positions, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
