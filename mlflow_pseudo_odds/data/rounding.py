"""Which positions may be stored: those that many rows share, and round ones that name no row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask
from mlflow_pseudo_odds.data.rulers import Ruler


@dataclass(frozen=True)
class Rounder:
    ruler: Ruler
    ranked: Floats
    """Every row's position, from least to greatest."""
    min_rows: int
    whole: bool

    @cached_property
    def core(self) -> Floats:
        """From the `min_rows`-th row to that from the end, as far as that leaves so many rows."""
        spare = max(min(self.min_rows - 1, (len(self.ranked) - self.min_rows) // 2), 0)
        return self.ranked[spare : len(self.ranked) - spare]

    def is_shared(self, positions: Floats) -> Mask:
        rows = self.ranked.searchsorted(positions, "right") - self.ranked.searchsorted(positions)
        return rows >= self.min_rows

    def among_neighbours(self, positions: Floats) -> Floats:
        """Round ascending positions, each between the midpoints to those beside it."""
        borders = np.concatenate(
            [positions[:1], (positions[:-1] + positions[1:]) / 2, positions[-1:]]
        )
        return self.within(positions, borders[:-1], borders[1:])

    def alone(self, positions: Floats) -> Floats:
        """Round each position within a hundredth of the rows each way."""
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
        found = self.ruler.roundest(near, low, high)
        return np.where(np.isnan(found), near, found) + 0.0  # never -0

    def _widened(self, near: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Until each window spans `min_rows` rows of the core."""
        core = self.core
        if len(core) < self.min_rows:  # none can, so one digit is all that is kept
            return np.minimum(near, near / 2), np.maximum(near, near / 2)
        # Among serial numbers, even the roundest of a few neighbours is someone's in full.
        could_be_years = core[0] >= 1_800 and core[-1] <= 2_100
        if self.whole and self.ruler.measure == "number" and not could_be_years:
            to_a_ten = 9 * (abs(near) >= 1_000)
            low = np.minimum(low, near - to_a_ten)
            high = np.maximum(high, near + to_a_ten)
        low, high = low.clip(core[0], core[-1]), high.clip(core[0], core[-1])
        start, stop = core.searchsorted(low), core.searchsorted(high, "right")
        lacking = self.min_rows - (stop - start)
        first = (start - (lacking + 1) // 2).clip(0, len(core) - self.min_rows)
        last = first + self.min_rows - 1
        return (
            np.where(lacking > 0, np.minimum(low, core[first]), low),
            np.where(lacking > 0, np.maximum(high, core[last]), high),
        )
