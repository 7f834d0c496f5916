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
    names_rows: bool
    """It looks like an identifier, so the rows that share a value may all be one person's."""

    @cached_property
    def core(self) -> Floats:
        """From the `min_rows`-th row to that from the end, as far as that leaves so many rows."""
        spare = max(min(self.min_rows - 1, (len(self.ranked) - self.min_rows) // 2), 0)
        return self.ranked[spare : len(self.ranked) - spare]

    def is_shared(self, positions: Floats) -> Mask:
        rows = self.ranked.searchsorted(positions, "right") - self.ranked.searchsorted(positions)
        return rows >= (np.inf if self.names_rows and self.min_rows > 1 else self.min_rows)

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
