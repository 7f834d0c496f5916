"""What the check of the outcomes found."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask
from mlflow_pseudo_odds.data.feature import FEW_ROWS
from mlflow_pseudo_odds.effects.outcomes.glm import Estimates
from mlflow_pseudo_odds.effects.outcomes.lines import Count
from mlflow_pseudo_odds.results.curve import Support

BACKED = 2.0
CONTRADICTED = 3.0  # standard errors

Reason = Literal[
    "no_figures",
    "no_targets",
    "other_scale",
    "stray_targets",
    "negative_targets",
    "few_rows",
    "few_events",
    "not_held_out",
    "memorised",
    "perfect",
]


@dataclass(frozen=True)
class Interval:
    """An effect by the outcomes, with the ends of its 95% interval."""

    estimate: float
    error: float
    low: float
    high: float


@dataclass(frozen=True)
class OutcomesCurve:
    """A feature's curve as the outcomes draw it."""

    at_cells: Floats
    """(term, cell)"""
    is_known: Mask
    """The cells that enough rows speak of."""
    estimates: Estimates
    reach: float
    """The standard errors from an estimate to either end of its interval."""
    widest_error: float

    def interval(self, start: int, end: int) -> Interval | None:
        contrast = self._contrast(start, end)
        if contrast is None or not self.estimates.measures(contrast):
            return None
        estimate, error = self.estimates.effect(contrast), self.estimates.error(contrast)
        if error > self.widest_error:
            return None
        margin = self.reach * error
        return Interval(estimate, error, estimate - margin, estimate + margin)

    def score(self, start: int, end: int) -> float:
        """The rise from one cell to another, in standard errors."""
        contrast = self._contrast(start, end)
        return 0.0 if contrast is None else self.estimates.score(contrast)

    def _contrast(self, start: int, end: int) -> Floats | None:
        contrast = self.at_cells[:, end] - self.at_cells[:, start]
        return contrast if self.is_known[start] and self.is_known[end] and contrast.any() else None


@dataclass(frozen=True)
class FeatureOutcomes:
    """What the outcomes say about one feature's curve for one class."""

    support: Support
    backs_groups: bool | None
    """Whether they bear out the gap between two subgroups. None where the model has none."""
    effects: Floats
    """The model's."""
    curve: OutcomesCurve

    def between(self, start: int, end: int) -> Interval | None:
        """None where too few rows or events lie at either cell to give a size."""
        return self.curve.interval(start, end)

    def backs(self, start: int, end: int) -> bool:
        """Whether the outcomes clearly move the way that the model does."""
        direction = np.sign(self.effects[end] - self.effects[start])
        return bool(direction * self.curve.score(start, end) > BACKED)


@dataclass(frozen=True)
class Outcomes:
    reason: Reason | None
    """Why there is no check."""
    rows: int
    """Those that have a target."""
    events: float | None
    """Of the one class explained, or the sum of a rate's totals."""
    counts: list[list[list[Count]]]
    """The lines of the odds table, by feature and class. They need no check."""
    pairs: list[bool | None]
    """Whether each interaction is borne out."""
    enough_rows: int = FEW_ROWS
    """For a figure to be relied on."""
    features: dict[tuple[int, int], FeatureOutcomes] = field(default_factory=dict)
    unchecked_classes: int = 0
    """Those with too few events, beside others that have enough."""

    def of(self, position: int, output: int) -> FeatureOutcomes | None:
        return self.features.get((position, output))
