"""One model's totals, read as curves of effects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.data.feature import FEW_ROWS, Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.effects.totals import NO_FEATURE, Totals
from mlflow_pseudo_odds.prepare.plan import EVERYONE, Plan
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.scales import Scale


@dataclass(frozen=True)
class Effects:
    """Against the reference, as (class, cell). NaN where no row measured it."""

    mean: Floats
    error: Floats
    """The standard error of the step from the previous point, or of a level or missing."""


@dataclass(frozen=True)
class Measured:
    """A feature is named by its position in the plan, and a class by its *output*, likewise."""

    plan: Plan
    totals: Totals
    scale: Scale
    classes: list[Value | None]
    rows: Rows

    def feature(self, position: int) -> Feature:
        return self.plan.features[position].feature

    def curves(self, position: int, group: int = EVERYONE, variant: str = "") -> Effects:
        """Steps are added up along the axis. Levels and missing are compared with the reference."""
        feature = self.feature(position)
        mean = np.full((len(self.classes), feature.cells), np.nan)
        error = mean.copy()
        if contrasts := self.totals.get(position, f"{variant}contrasts", group):
            mean[:] = contrasts.mean
            error[:] = contrasts.standard_error
        if self.plan.features[position].windows:
            mean[:, : feature.points] = np.nan
        if steps := self.totals.get(position, f"{variant}steps", group):
            mean[:, 0] = error[:, 0] = 0
            mean[:, 1 : feature.points] = np.cumsum(steps.mean, axis=1)
            mean[:, : feature.points] -= mean[:, [feature.reference]]
            error[:, 1 : feature.points] = steps.standard_error
        return Effects(mean, error)

    def effects(self, position: int) -> Floats:
        """(class, cell)"""
        return self.curves(position).mean

    @cached_property
    def kept_rows(self) -> Rows:
        """All the drawn rows, up to what memory allows. `linear` and the like run along them."""
        return self.rows[: self.plan.kept_rows]

    @cached_property
    def linear(self) -> Floats:
        """(class, row): the model on the link's scale, without any offset."""
        return self.totals.kept(NO_FEATURE, "linear")

    @cached_property
    def offsets(self) -> Floats:
        """(class, row): what each row's offset adds to `linear`."""
        return self.totals.kept(NO_FEATURE, "offsets")

    @cached_property
    def predicted(self) -> Floats:
        """(class, row)"""
        return self.totals.kept(NO_FEATURE, "predicted")

    def cells(self, position: int) -> Positions:
        """Each row's cell, or -1 for a level that is left out."""
        return self.totals.kept(position, "cells")[0].astype(np.intp)

    def own_effects(self, position: int) -> Floats:
        """(class, row): the curve at the row's cell, plus the row's own change from there."""
        cells = self.cells(position)
        anchors = np.where(cells < 0, self.feature(position).reference, cells)
        return self.effects(position)[:, anchors] + self.totals.kept(position, "beyond_cell")

    def prominent(self, position: int) -> Positions:
        """The points that may enter a headline: no implied or small level, if two others remain."""
        feature = self.feature(position)
        points = np.arange(feature.shown.start, feature.shown.stop)
        if feature.kind != "categorical":
            return points
        free = ~np.isin(points, list(feature.implied))
        large = self.totals[position, "rows"].rows[points] >= FEW_ROWS
        return next((points[kept] for kept in (free & large, free) if kept.sum() >= 2), points)

    def rows_behind(self, position: int, start: int, end: int) -> int:
        """The fewest rows at either of two cells. On an axis, those further out count too."""
        rows, beyond = self.totals[position, "rows"].rows, self.plan.features[position].beyond
        low, high = sorted((start, end))
        if high < beyond.shape[1]:
            return int(min(beyond[0, low], beyond[1, high]))
        return int(rows[high] if low < beyond.shape[1] else min(rows[low], rows[high]))

    def headline(self, position: int, effects: Floats) -> list[int]:
        """The two points that the headline figure compares, or none if there is only one."""
        feature = self.feature(position)
        if isinstance(feature, NumericFeature):
            return feature.headline
        free = [cell for cell in range(len(feature.grid)) if cell not in feature.implied]
        if len(free) == 2 or len(feature.grid) <= 2:
            return free if len(free) == 2 else [0, 1] if len(feature.grid) == 2 else []
        points = self.prominent(position)
        lowest = points[self.scale.first_highest(-effects[points])]
        others = points[points != lowest]
        return [int(lowest), int(others[self.scale.first_highest(effects[others])])]

    def row_changes(self, position: int, output: int, cells: list[int]) -> Floats:
        """How each of the first rows moves between two watched cells."""
        start, end = map(self.plan.features[position].watched.index, cells)
        watched = self.totals.kept(position, "watched")[output]
        return watched[:, end] - watched[:, start]
