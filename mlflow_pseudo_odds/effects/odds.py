"""A feature's curve of log-odds, and the headline figures that are read from it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mlflow_pseudo_odds.data.feature import FEW_ROWS, Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects.moments import Floats
from mlflow_pseudo_odds.effects.plan import EVERYONE, Plan
from mlflow_pseudo_odds.effects.totals import Totals
from mlflow_pseudo_odds.scales import Scale


@dataclass(frozen=True)
class Effects:
    """Log-odds against the reference, as (class, cell). NaN where no row measured it."""

    mean: Floats
    error: Floats
    """The standard error of the step from the previous point, or of a level or missing."""


def effects_of(
    plan: Plan, totals: Totals, position: int, group: int = EVERYONE, variant: str = ""
) -> Effects:
    """Steps are added up along the axis. Levels and missing are compared with the reference."""
    feature, has_steps = plan.features[position].feature, bool(plan.features[position].windows)
    mean = np.full((len(totals[position, "rows"].mean), feature.cells), np.nan)
    error = mean.copy()
    if contrasts := totals.get(position, f"{variant}contrasts", group):
        mean[:], error[:] = contrasts.mean, contrasts.standard_error
    if has_steps:
        mean[:, : feature.points] = np.nan
    if has_steps and (steps := totals.get(position, f"{variant}steps", group)):
        mean[:, 0] = error[:, 0] = 0
        mean[:, 1 : feature.points] = np.cumsum(steps.mean, axis=1)
        mean[:, : feature.points] -= mean[:, [feature.reference]]
        error[:, 1 : feature.points] = steps.standard_error
    return Effects(mean, error)


def headline_points(feature: Feature, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """The points that may enter a headline: all shown, but for small levels beside larger ones."""
    points = np.arange(feature.shown.start, feature.shown.stop)
    large = points[rows[points] >= FEW_ROWS]
    return large if feature.kind == "categorical" and len(large) >= 2 else points


def headline(feature: Feature, effects: Floats, rows: NDArray[np.intp], scale: Scale) -> list[int]:
    """The two points that the odds ratio compares, or none if there is only one."""
    if isinstance(feature, NumericFeature):
        return feature.headline
    if len(feature.grid) <= 2:
        return [0, 1] if len(feature.grid) == 2 else []
    points = headline_points(feature, rows)
    lowest = points[scale.first_highest(-effects[points])]
    others = points[points != lowest]
    return [int(lowest), int(others[scale.first_highest(effects[others])])]


def per_unit(feature: Feature, change: float, scale: Scale) -> float | None:
    if not isinstance(feature, NumericFeature):
        return None
    slope = change / np.ptp(feature.axis[feature.headline])
    return scale.figure(slope) if scale.holds(slope) else None
