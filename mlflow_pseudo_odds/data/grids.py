"""Choosing points among a column's sorted distinct values, given the weight at each.

Every function returns positions in those values. `points` then rounds what may not be stored.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mlflow_pseudo_odds.arrays import Positions

Weights = NDArray[Any]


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


def thinned(count: int, most: int) -> Positions:
    """At most `most` evenly spread positions, the first and the last among them."""
    if count <= most:
        return np.arange(count)
    return (np.arange(most) * ((count - 1) / max(most - 1, 1))).round().astype(np.intp)
