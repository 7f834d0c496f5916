"""Where a number is tried: at positions that many rows share, or round ones that name no row."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask
from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.feature import FEW_ROWS
from mlflow_pseudo_odds.data.rulers import Ruler

MOST_END_POINTS = 4
_PERCENTILE_EACH_WAY = np.array([[0], [-0.01], [0.01]])


@dataclass(frozen=True)
class Rounder:
    ruler: Ruler
    ranked: Floats
    """Every row's position, from least to greatest."""
    min_rows: int
    whole: bool
    names_rows: bool
    """It looks like an identifier, so the rows that share a value may all be one person's."""
    off_zero: float
    """How far to keep from a 0 that no row holds, since a follower may divide by it."""

    @cached_property
    def core(self) -> Floats:
        """From the `min_rows`-th row to that from the end, as far as that leaves so many rows."""
        spare = max(min(self.min_rows - 1, (len(self.ranked) - self.min_rows) // 2), 0)
        return self.ranked[spare : len(self.ranked) - spare]

    def is_shared(self, positions: Floats) -> Mask:
        rows = self.ranked.searchsorted(positions, "right") - self.ranked.searchsorted(positions)
        return rows >= (np.inf if self.names_rows and self.min_rows > 1 else self.min_rows)

    def rounded(self, positions: Floats) -> Floats:
        """Ascending positions between the midpoints beside each, or one within a percentile."""
        if len(positions) > 1:
            return self.within(*_between_midpoints(positions, positions[0], positions[-1]))
        rank, reach = self.ranked.searchsorted(positions), len(self.ranked) // 100
        low = np.minimum(self.ranked.take(rank - reach, mode="clip"), positions)
        return self.within(positions, low, self.ranked.take(rank + reach, mode="clip"))

    def within(self, positions: Floats, low: Floats, high: Floats) -> Floats:
        """Move what too few rows share to the roundest position of its window."""
        core = self.core
        positions = positions.clip(core[0], core[-1])
        rare = ~self.is_shared(positions)
        if rare.any():
            low, high = self._widened(positions[rare], low[rare], high[rare])
            positions[rare] = self.roundest(positions[rare], low, high)
        return positions

    def roundest(self, near: Floats, low: Floats, high: Floats) -> Floats:
        near = near.round() if self.whole else near
        if self.off_zero:
            low = np.where(near > 0, np.maximum(low, self.off_zero), low)
            high = np.where(near < 0, np.minimum(high, -self.off_zero), high)
        found = self.ruler.roundest(near, low, high)
        return np.where(np.isnan(found), near, found) + 0.0  # never -0

    def _widened(self, near: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Until each window spans `min_rows` rows of the core."""
        core = self.core
        if len(core) < self.min_rows:  # none can, so one digit is all that is kept
            return np.minimum(near, near / 2), np.maximum(near, near / 2)
        if self.whole or self.ruler.measure == "date":
            width = self.ruler.least_window(near, core[0], core[-1])
            start = (near - width / 2).clip(core[0], core[-1] - width)
            low, high = np.minimum(low, start), np.maximum(high, start + width)
        low, high = low.clip(core[0], core[-1]), high.clip(core[0], core[-1])
        start, stop = core.searchsorted(low), core.searchsorted(high, "right")
        lacking = self.min_rows - (stop - start)
        first = (start - (lacking + 1) // 2).clip(0, len(core) - self.min_rows)
        last = first + self.min_rows - 1
        return (
            np.where(lacking > 0, np.minimum(low, core[first]), low),
            np.where(lacking > 0, np.maximum(high, core[last]), high),
        )


def choose_points(
    values: Floats, weights: Floats, rounder: Rounder, size: int
) -> tuple[Floats, float, Floats]:
    """The grid, the reference, and the two positions that the odds ratio compares, if any.

    `values` are distinct and ascending, and `weights` is the rows' weight at each.
    """
    # The outermost few rows count as the value next to them, so they stretch nothing.
    first, last = values.searchsorted(rounder.core[[0, -1]])
    core, core_weights = values[first : last + 1], weights[first : last + 1].copy()
    core_weights[0] += weights[:first].sum()
    core_weights[-1] += weights[last + 1 :].sum()
    quartiles = _quantile_windows(core, core_weights, [0.25, 0.5, 0.75])
    found = rounder.within(
        *np.hstack([quartiles, _grid_windows(core, core_weights, rounder, size)])
    )
    lower, median, upper = found[:3]
    grid = np.unique(found[3:])
    if len(values) == 1:
        return grid, grid[0], np.empty(0)
    if len(grid) == 2 == len(core):
        return grid, grid[0], grid
    if len(core) == 1:
        both = np.sort([grid[0], _beside(grid[0], values, weights, rounder)])
        return grid, both[0], both
    if lower < upper:
        return grid, median, found[[0, 2]]
    return grid, median, np.sort([median, _beside(median, core, core_weights, rounder)])


def _between_midpoints(positions: Floats, least: float, greatest: float) -> Floats:
    """Windows, as (3, position): each position, and how low and how high it may move."""
    borders = np.concatenate([[least], (positions[:-1] + positions[1:]) / 2, [greatest]])
    return np.array([positions, borders[:-1], borders[1:]])


def _quantile_windows(values: Floats, weights: Floats, shares: list[float]) -> Floats:
    return values[grids.quantiles(weights, (np.array(shares) + _PERCENTILE_EACH_WAY).clip(0, 1))]


def _grid_windows(values: Floats, weights: Floats, rounder: Rounder, size: int) -> Floats:
    chosen, ranked = values[grids.grid(weights, size)], rounder.ranked
    below = ranked[_end_ranks(ranked.searchsorted(chosen[0]))]
    above = ranked[::-1][_end_ranks(len(ranked) - ranked.searchsorted(chosen[-1], "right"))]
    targets = np.unique(np.concatenate([below, chosen, above]).clip(values[0], values[-1]))
    windows = _between_midpoints(targets, values[0], values[-1])
    # An end rounds outwards, and so keeps its reach, where that leaves it an ample window.
    ample = 3 * rounder.min_rows - 2
    if ranked.searchsorted(targets[0]) >= ample:
        windows[2, 0] = targets[0]
    if len(ranked) - ranked.searchsorted(targets[-1], "right") >= ample:
        windows[1, -1] = targets[-1]
    return windows


def _end_ranks(rows_beyond: int) -> list[int]:
    """Ranks from an end, from 0, that lead from the last quantile out to the 20th row."""
    ratio = (rows_beyond + 1) / FEW_ROWS
    steps = min(math.ceil(math.log2(ratio)), MOST_END_POINTS)
    return [round(FEW_ROWS * ratio ** (step / steps)) - 1 for step in range(steps)]


def _beside(tied: float, values: Floats, weights: Floats, rounder: Rounder) -> float:
    """What to compare a value with, where the quartiles tie: its fuller side's median."""
    side = max((values > tied, values < tied), key=lambda each: weights[each].sum())
    window = _quantile_windows(values[side], weights[side], [0.5])
    median = window[0, 0]
    other = rounder.within(*window)[0]
    if (other - tied) * (median - tied) > 0:
        return float(other)
    # Too few rows lie there to hide among. Go at least half of the way to them.
    low, high = np.sort([np.nextafter((tied + median) / 2, median), median])[:, None]
    return float(rounder.roundest(window[0], low, high)[0])
