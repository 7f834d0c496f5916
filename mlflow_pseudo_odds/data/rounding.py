"""Which positions may be stored: those that many rows share, and round ones that name no row."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mlflow_pseudo_odds.data.rulers import Floats, Ruler


@dataclass(frozen=True)
class Rounder:
    ruler: Ruler
    ranked: Floats
    """Every row's position, from least to greatest."""
    min_rows: int
    whole: bool

    @property
    def core(self) -> Floats:
        """From the `min_rows`-th row to that from the end, unless that leaves too few rows."""
        spare = self.min_rows - 1
        core = self.ranked[spare : len(self.ranked) - spare]
        return core if len(core) >= self.min_rows else self.ranked

    def is_shared(self, positions: Floats) -> NDArray[np.bool_]:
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
            low, high = self._widened(low[rare], high[rare])
            positions[rare] = self.roundest(positions[rare], low, high)
        return positions

    def roundest(self, near: Floats, low: Floats, high: Floats) -> Floats:
        near = near.round() if self.whole else near
        found = self.ruler.roundest(near, low, high)
        return np.where(np.isnan(found), near, found)

    def _widened(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Until each window spans `min_rows` rows of the core."""
        core = self.core
        low, high = low.clip(core[0], core[-1]), high.clip(core[0], core[-1])
        start, stop = core.searchsorted(low), core.searchsorted(high, "right")
        lacking = self.min_rows - (stop - start)
        first = (start - (lacking + 1) // 2).clip(0, max(len(core) - self.min_rows, 0))
        last = np.minimum(first + self.min_rows, len(core)) - 1
        return (
            np.where(lacking > 0, np.minimum(low, core[first]), low),
            np.where(lacking > 0, np.maximum(high, core[last]), high),
        )
