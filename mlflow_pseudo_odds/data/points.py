"""Where on its axis a number is tried: the grid, the reference and the headline, all storable."""

from dataclasses import dataclass

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.feature import FEW_ROWS
from mlflow_pseudo_odds.data.rounding import Rounder

MOST_END_POINTS = 4
_PERCENTILE_EACH_WAY = np.array([[0], [-0.01], [0.01]])


@dataclass(frozen=True)
class Points:
    grid: Floats
    reference: float
    headline: Floats
    """The two positions that the odds ratio compares, or none."""


def choose_points(values: Floats, weights: Floats, rounder: Rounder, size: int) -> Points:
    """`values` are distinct and ascending, and `weights` is the rows' weight at each."""
    spread = _Spread(values, weights, rounder)
    core = spread.without_strays()
    grid = core.grid(size)
    if len(values) == 1:
        return Points(grid, grid[0], np.empty(0))
    if len(grid) == 2 == len(core.values):
        return Points(grid, grid[0], grid)
    if len(core.values) == 1:
        both = np.sort([grid[0], spread.beside(grid[0])])
        return Points(grid, both[0], both)
    lower, median, upper = core.quantiles([0.25, 0.5, 0.75])
    headline = [lower, upper] if lower < upper else [median, core.beside(median)]
    return Points(grid, median, np.sort(headline))


@dataclass(frozen=True)
class _Spread:
    values: Floats
    weights: Floats
    rounder: Rounder

    def without_strays(self) -> "_Spread":
        """The outermost few rows count as the value next to them, so they stretch nothing."""
        first, last = self.values.searchsorted(self.rounder.core[[0, -1]])
        weights = self.weights[first : last + 1].copy()
        weights[0] += self.weights[:first].sum()
        weights[-1] += self.weights[last + 1 :].sum()
        return _Spread(self.values[first : last + 1], weights, self.rounder)

    def quantiles(self, shares: list[float]) -> Floats:
        """Each rounded within a percentile each way."""
        wanted = (np.array(shares) + _PERCENTILE_EACH_WAY).clip(0, 1)
        return self.rounder.within(*self.values[grids.quantiles(self.weights, wanted)])

    def grid(self, size: int) -> Floats:
        chosen, ranked = self.values[grids.grid(self.weights, size)], self.rounder.ranked
        below = ranked[_end_ranks(ranked.searchsorted(chosen[0]))]
        above = ranked[::-1][_end_ranks(len(ranked) - ranked.searchsorted(chosen[-1], "right"))]
        targets = np.unique(np.concatenate([below, chosen, above]).clip(*self.values[[0, -1]]))
        middles = (targets[:-1] + targets[1:]) / 2
        low, high = np.append(self.values[0], middles), np.append(middles, self.values[-1])
        # An end rounds outwards, and so keeps its reach, where that leaves it an ample window.
        ample = 3 * self.rounder.min_rows - 2
        if ranked.searchsorted(targets[0]) >= ample:
            high[0] = targets[0]
        if len(ranked) - ranked.searchsorted(targets[-1], "right") >= ample:
            low[-1] = targets[-1]
        return np.unique(self.rounder.within(targets, low, high))

    def beside(self, tied: float) -> float:
        """What to compare a value with, where the quartiles tie: its fuller side's median."""
        sides = (self.values > tied, self.values < tied)
        side = max(sides, key=lambda each: self.weights[each].sum())
        others = _Spread(self.values[side], self.weights[side], self.rounder)
        (other,) = others.quantiles([0.5])
        median = others.values[grids.quantiles(others.weights, 0.5)]
        if (other - tied) * (median - tied) > 0:
            return float(other)
        # Too few rows lie there to hide among. Go at least half of the way to them.
        halfway = np.nextafter((tied + median) / 2, median)
        low, high = np.sort([halfway, median])[:, None]
        return float(self.rounder.roundest(np.array([median]), low, high)[0])


def _end_ranks(rows_beyond: int) -> list[int]:
    """Ranks from an end, from 0, that lead from the last quantile out to the 20th row."""
    if rows_beyond < FEW_ROWS:
        return []
    steps = min(int(np.ceil(np.log2((rows_beyond + 1) / FEW_ROWS))), MOST_END_POINTS)
    ratio = (rows_beyond + 1) / FEW_ROWS
    return [round(FEW_ROWS * ratio ** (step / steps)) - 1 for step in range(steps)]
