"""Weighted means and spreads that merge across chunks, threads and partitions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlflow_pseudo_odds.arrays import Floats


@dataclass(frozen=True)
class Moments:
    """`mean` and `m2` have the shape (class, cell); `rows` and `weight` broadcast against them."""

    rows: Any
    weight: Any
    mean: Floats
    m2: Floats
    """The weighted sum of squared deviations from the mean."""

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> "Moments":
        """Over the rows of `values` (class, row, cell)."""
        # einsum, not `@`: its BLAS threads would compete with ours.
        mean = _ratio(np.einsum("r,krc->kc", weights, values), weights.sum())
        deviations = values - mean[:, None]
        m2 = np.einsum("r,krc->kc", weights, np.square(deviations, out=deviations))
        return cls(len(weights), weights.sum(), mean, m2)

    @classmethod
    def by(cls, cells: NDArray[np.intp], values: Floats, weights: Floats, size: int) -> "Moments":
        """Of `values` (class, row), in each row's cell. A negative cell leaves the row out."""
        cells = np.where(cells < 0, size, cells)

        def total(terms: Floats | None) -> Any:
            return np.bincount(cells, terms, size + 1)

        weight = total(weights)
        mean = _ratio(np.array([total(weights * each) for each in values]), weight)
        m2 = np.array([total(weights * each**2) for each in values - mean[:, cells]])
        return cls(total(None)[:size], weight[:size], mean[:, :size], m2[:, :size])

    def __add__(self, other: "Moments") -> "Moments":
        """Chan's formula."""
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = _ratio(other.weight, weight)
        m2 = self.m2 + other.m2 + gap**2 * self.weight * share
        return Moments(self.rows + other.rows, weight, self.mean + gap * share, m2)

    @property
    def variance(self) -> Floats:
        return _ratio(self.m2, self.weight)

    @property
    def standard_error(self) -> Floats:
        return np.sqrt(self.variance / np.maximum(self.rows - 1, 1))


def _ratio(total: Any, weight: Any) -> Any:
    return total / np.where(weight > 0, weight, 1)
