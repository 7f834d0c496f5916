"""Odds multiply and a regression's effects add: the one place that knows the difference."""

from dataclasses import dataclass
from typing import Any

import numpy as np

LARGEST_LOG_ODDS = 700.0  # its exponential is still a finite float


@dataclass(frozen=True)
class Scale:
    """Converts between additive effects (log-odds) and the figures that are stored and shown."""

    regression: bool
    unit: float = 1.0
    """The effect that counts as one unit of log-odds in every threshold."""

    def figure(self, effect: Any) -> Any:
        """A float or nested list of odds ratios, or of differences for a regression."""
        if not self.regression:
            effect = np.exp(np.clip(effect, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS))
        return np.asarray(effect, dtype=float).tolist()

    def effect(self, figure: Any) -> Any:
        """The inverse of `figure`, as a NumPy value."""
        figure = np.asarray(figure, dtype=float)[()]
        return figure if self.regression else np.log(figure)

    def threshold(self, factor: float) -> float:
        """The effect that counts as multiplying the odds by `factor`."""
        return float(np.log(factor)) * self.unit

    @property
    def rounding(self) -> float:
        """Effects this close are equal, so that rounding in an engine never breaks a tie."""
        return 1e-5 * self.unit

    def first_highest(self, effects: Any) -> int:
        return int(np.argmax(effects >= np.max(effects) - self.rounding))
