"""A feature's curve within each subgroup, and the two groups that differ most."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask, Positions
from mlflow_pseudo_odds.data.feature import FEW_ROWS, Feature
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.effects.shapes import error_between
from mlflow_pseudo_odds.effects.totals import GROUP_SIZES
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.scales import Scale

DIFFER = 1.5
DIFFER_AT_AN_END = 3  # there are many such places to look


@dataclass(frozen=True)
class Subgroup:
    cell: int
    """Of the `by` column."""
    label: Value | None
    rows: int
    cell_rows: Positions
    effects: Floats
    errors: Floats


@dataclass(frozen=True)
class GroupGap:
    """From the cell `start` to `end`, the group `high` rises more than `low`."""

    low: Subgroup
    high: Subgroup
    start: int
    end: int
    rows: int
    """The fewest behind either cell, in either group."""

    def effect(self, group: Subgroup) -> float:
        return float(group.effects[self.end] - group.effects[self.start])

    @property
    def size(self) -> float:
        return self.effect(self.high) - self.effect(self.low)


def cell_rows(measured: Measured, position: int, among: Mask) -> Positions:
    """How many of some of the kept rows lie in each cell."""
    cells = measured.cells(position)[among] + 1
    return np.bincount(cells, minlength=measured.feature(position).cells + 1)[1:]


def rows_behind(feature: Feature, rows: Positions, start: int, end: int) -> int:
    """The fewest of `rows` at either of two cells. On an axis, those further out count too."""
    low, high = sorted((start, end))
    if feature.kind == "categorical" or high >= feature.points:
        return int(min(rows[low], rows[high]))
    return int(min(rows[: low + 1].sum(), rows[high : feature.points].sum()))


def subgroups(measured: Measured, position: int, min_rows: int) -> list[list[Subgroup]]:
    """For each class."""
    feature, by = measured.feature(position), measured.plan.groups
    found: list[list[Subgroup]] = [[] for _ in measured.classes]
    if by is None or by.name in feature.columns:
        return found
    group_of = by.locate(measured.kept_rows.frame)
    for cell, rows in enumerate(measured.totals.every_row[GROUP_SIZES].rows.tolist()):
        curves = measured.curves(position, cell)
        if rows >= min_rows and not np.isnan(curves.mean[:, feature.shown]).any():
            counted = cell_rows(measured, position, group_of == cell)
            for own, effects, errors in zip(found, curves.mean, curves.error, strict=True):
                own.append(Subgroup(cell, by.label(cell), rows, counted, effects, errors))
    return found


def group_gap(
    feature: Feature, groups: list[Subgroup], headline: list[int], ends: list[int], scale: Scale
) -> GroupGap | None:
    """The two groups that differ most across the headline, half of it, or out to any of `ends`."""
    if not headline:
        return None
    start, end = headline
    moves = [(start, end, DIFFER)]
    if feature.kind != "categorical" and start < feature.reference < end:
        # A peak in one group and none in another.
        moves += [(start, feature.reference, DIFFER), (feature.reference, end, DIFFER)]
    moves += [(feature.reference, cell, DIFFER_AT_AN_END) for cell in ends if cell < feature.points]
    large = [group for group in groups if group.rows >= FEW_ROWS]
    clear = []
    for first, second, least in moves:
        ranked = sorted(large, key=lambda group: group.effects[second] - group.effects[first])
        for low, high in combinations(ranked, 2):
            rows = min(rows_behind(feature, g.cell_rows, first, second) for g in (low, high))
            gap = GroupGap(low, high, first, second, rows)
            clear += [gap] if _is_clear(feature, gap, scale.threshold(least)) else []
        if clear and least == DIFFER:
            break
    return max(clear, key=lambda gap: (gap.rows >= FEW_ROWS, gap.size), default=None)


def _is_clear(feature: Feature, gap: GroupGap, least: float) -> bool:
    if gap.size <= least:
        return False
    errors = (error_between(feature, g.errors, gap.start, gap.end) for g in (gap.low, gap.high))
    return gap.size > 3 * math.hypot(*errors)
