"""Weighted means and spreads that merge across chunks, threads and partitions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions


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
        values = values.swapaxes(1, 2)
        mean = _ratio(np.vecdot(values, weights), weights.sum())
        return cls._about(mean, values - mean[..., None], weights)

    @classmethod
    def also_centred(cls, values: Floats, weights: Floats, cell: int) -> list["Moments"]:
        """Those `of` the values, and of each row's less its own at one cell."""
        values = values.swapaxes(1, 2)
        mean = _ratio(np.vecdot(values, weights), weights.sum())
        deviations = values - mean[..., None]
        plain = cls._about(mean, deviations, weights)
        deviations -= deviations[:, [cell]]
        return [plain, cls._about(mean - mean[:, [cell]], deviations, weights)]

    @classmethod
    def _about(cls, mean: Floats, deviations: Floats, weights: Floats) -> "Moments":
        weighted = deviations if (weights == 1).all() else deviations * weights
        return cls(len(weights), weights.sum(), mean, np.vecdot(weighted, deviations))

    @classmethod
    def by(cls, cells: Positions, values: Floats, weights: Floats, size: int) -> "Moments":
        """Of `values` (class, row), in each row's cell. A negative cell leaves the row out."""
        if cells.min(initial=0) < 0:
            kept = cells >= 0
            return cls.by(cells[kept], values[:, kept], weights[kept], size)
        total = partial(np.bincount, cells, minlength=size)
        return cls._grouped(total(), cells, total, values, weights)

    @classmethod
    def by_runs(cls, sizes: Positions, values: Floats, weights: Floats) -> "Moments":
        """Like `by`, and far quicker, where the first so many rows are one cell's, and so on."""
        starts = (np.cumsum(sizes) - sizes)[sizes > 0]

        def total(terms: Floats) -> Floats:
            sums = np.zeros(len(sizes))
            sums[sizes > 0] = np.add.reduceat(terms, starts)
            return sums

        return cls._grouped(sizes, np.repeat(np.arange(len(sizes)), sizes), total, values, weights)

    @classmethod
    def _grouped(
        cls, rows: Any, cells: Positions, total: Callable[..., Any], values: Floats, weights: Floats
    ) -> "Moments":
        weight = total(weights)
        mean = _ratio(np.array([total(weights * each) for each in values]), weight)
        m2 = np.array([total(weights * each**2) for each in values - mean.take(cells, axis=1)])
        return cls(rows, weight, mean, m2)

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
