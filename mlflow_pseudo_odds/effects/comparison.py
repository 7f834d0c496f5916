"""What changed since the baseline, which was measured on the same plan and rows."""

from dataclasses import dataclass

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.effects.measured import Measured
from mlflow_pseudo_odds.scales import Scale

SMALLEST_DIRECTION = 0.05  # in log-odds: a smaller effect has no direction to change


@dataclass(frozen=True)
class Shift:
    """How the rows as they are moved, for one class. All but the means are effects."""

    rows: int
    level: float | None
    """None for a hazard, whose level is an arbitrary constant. The rows are then centred."""
    typical: float
    """The median over rows of the change, either way."""
    extreme: float
    """Its 95th percentile."""
    largest: float
    mean_now: float
    mean_before: float


@dataclass(frozen=True)
class Gap:
    """A feature's two curves for one class. A model that lacks the feature has a flat one."""

    feature: Feature
    output: int
    now: Floats
    before: Floats
    cell: int
    """Where they lie furthest apart."""
    turned: list[tuple[int, int]]
    """The pairs of cells between which the direction changed."""

    @property
    def size(self) -> float:
        return float(abs(self.now - self.before).max())


def shifts(own: Measured, baseline: Measured) -> list[Shift]:
    weights = own.kept_rows.weights

    def shift(output: int) -> Shift:
        changes = own.linear[output] - baseline.linear[output]
        level = float(np.average(changes, weights=weights))
        is_relative = own.scale.family == "hazard"
        changes = changes - level if is_relative else changes
        sizes = np.quantile(abs(changes), [0.5, 0.95], weights=weights, method="inverted_cdf")
        return Shift(
            rows=len(weights),
            level=None if is_relative else level,
            typical=float(sizes[0]),
            extreme=float(sizes[1]),
            largest=float(abs(changes).max()),
            mean_now=float(np.average(own.predicted[output], weights=weights)),
            mean_before=float(np.average(baseline.predicted[output], weights=weights)),
        )

    return [shift(output) for output in range(len(own.classes))]


def gaps(own: Measured, baseline: Measured) -> list[Gap]:
    """Widest first."""
    found = []
    for position, plan in enumerate(own.plan.features):
        feature, earlier = plan.feature, baseline.effects(position)
        for output, now in enumerate(own.effects(position)):
            before, headline = earlier[output], own.headline(position, now)
            pairs = [(headline[0], headline[1])] if headline else []
            pairs += [(feature.reference, cell) for cell in feature.apart]
            turned = [pair for pair in pairs if _has_turned(now, before, *pair, own.scale)]
            cell = highest_cell(feature, abs(now - before), own.scale)
            found.append(Gap(feature, output, now, before, cell, turned))
    return sorted(found, key=lambda gap: -gap.size)


def highest_cell(feature: Feature, effects: Floats, scale: Scale) -> int:
    """Of equals, one that can be named comes before one beyond the grid."""
    cells = sorted(range(feature.cells), key=lambda cell: not feature.is_shown(cell))
    return cells[scale.first_highest(effects[cells])]


def _has_turned(now: Floats, before: Floats, start: int, end: int, scale: Scale) -> bool:
    new, old = now[end] - now[start], before[end] - before[start]
    return bool(new * old < 0 and min(abs(new), abs(old)) > SMALLEST_DIRECTION * scale.unit)
