"""What changed since the baseline, which was measured on the same plan and rows."""

from dataclasses import dataclass, replace

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import FEW_ROWS, Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects.curves import Measured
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
    """At each cell."""
    turned: list[tuple[int, int]]
    """The pairs of cells between which the direction changed."""
    widest: Floats
    """The two, where they lie furthest apart."""
    cell: int
    position: float | None
    """Where that is on the axis, if it is between the cells and not at `cell`."""

    @property
    def size(self) -> float:
        return float(np.ptp(self.widest))


def shifts(own: Measured, baseline: Measured) -> list[Shift]:
    weights = own.kept_rows.weights

    def shift(output: int) -> Shift:
        changes = own.linear[output] - baseline.linear[output]
        level = float(np.average(changes, weights=weights))
        is_relative = not own.scale.has_level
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
        runs = _along_the_rows(own, baseline, position)
        for output, now in enumerate(own.effects(position)):
            before, headline = earlier[output], own.headline(position, now)
            pairs = [(headline[0], headline[1])] if headline else []
            pairs += [(feature.reference, cell) for cell in feature.apart]
            turned = [pair for pair in pairs if _has_turned(now, before, *pair, own.scale)]
            cell = highest_cell(feature, abs(now - before), own.scale)
            at_cell = np.array([now[cell], before[cell]])
            gap = Gap(feature, output, now, before, turned, at_cell, cell, None)
            if runs is not None:
                places, curves = runs[0], runs[1][:, output]
                run = np.ptp(curves, axis=0).argmax()
                if np.ptp(curves[:, run]) > gap.size + own.scale.rounding:
                    gap = replace(gap, widest=curves[:, run], position=places[run])
            found.append(gap)
    return sorted(found, key=lambda gap: -gap.size)


def _along_the_rows(
    own: Measured, baseline: Measured, position: int
) -> tuple[Floats, Floats] | None:
    """Both curves at the rows' own values, which needs no more predictions.

    Each figure is the mean of a run of neighbouring rows, since one row also has its interactions.
    Gives the middle of each run, and (model, class, run).
    """
    feature, rows = own.feature(position), own.kept_rows
    if not isinstance(feature, NumericFeature):
        return None
    positions = feature.positions(rows.frame)
    order = np.argsort(positions)[: np.count_nonzero(~np.isnan(positions))]
    if len(order) < FEW_ROWS:
        return None
    ranked, weights = positions[order], rows.weights[order]
    starts = np.unique(ranked.searchsorted(ranked[: len(order) - FEW_ROWS + 1]))
    stops = ranked.searchsorted(ranked[starts + FEW_ROWS - 1], "right")

    def sums(values: Floats) -> Floats:
        running = np.insert(np.cumsum(values, axis=-1), 0, 0, axis=-1)
        return running[..., stops] - running[..., starts]

    effects = np.stack([each.own_effects(position)[:, order] for each in (own, baseline)])
    weights = weights.clip(weights.mean() * 1e-6)  # a lighter run would be lost in the sums
    return ranked[(starts + stops) // 2], sums(effects * weights) / sums(weights)


def highest_cell(feature: Feature, effects: Floats, scale: Scale) -> int:
    """Of equals, one that can be named comes before one beyond the grid."""
    cells = sorted(range(feature.cells), key=lambda cell: not feature.is_shown(cell))
    return cells[scale.first_highest(effects[cells])]


def _has_turned(now: Floats, before: Floats, start: int, end: int, scale: Scale) -> bool:
    new, old = now[end] - now[start], before[end] - before[start]
    return bool(new * old < 0 and min(abs(new), abs(old)) > SMALLEST_DIRECTION * scale.unit)
