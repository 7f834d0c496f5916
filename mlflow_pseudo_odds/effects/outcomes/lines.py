"""The rows and events on each line of the odds table."""

from dataclasses import dataclass

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.effects.outcomes.terms import Column
from mlflow_pseudo_odds.effects.profiles import Profile


@dataclass(frozen=True)
class Count:
    cell: int
    rows: int
    events: float | None


def counts_of(
    column: Column, profiles: list[Profile], events: Floats | None, min_rows: int
) -> list[list[Count]]:
    """For each class: each cut, level, special value and missing that has `min_rows` rows."""
    return [
        _counts(column, column.cuts(profile), None if events is None else events[output], min_rows)
        for output, profile in enumerate(profiles)
    ]


def _counts(column: Column, cuts: list[int], events: Floats | None, min_rows: int) -> list[Count]:
    cells, size = _lines_of_rows(column, cuts, min_rows), column.feature.cells + 1
    rows = np.bincount(cells + 1, minlength=size)[1:]
    totals = None if events is None else np.bincount(cells + 1, events, size)[1:]
    return [
        Count(cell, int(rows[cell]), None if totals is None else float(f"{totals[cell]:.12g}"))
        for cell in np.flatnonzero(rows >= min_rows).tolist()
        if column.feature.is_shown(cell)
    ]


def _lines_of_rows(column: Column, cuts: list[int], min_rows: int) -> Positions:
    """Each row's nearest cut. A cut with too few rows gives them up to its neighbours."""
    if not cuts:
        return column.cells
    on_axis, kept = ~np.isnan(column.positions), np.array(cuts)
    while True:
        axis = column.axis[kept]
        nearest = np.searchsorted(axis[:-1] + np.diff(axis) / 2, column.positions[on_axis])
        rows = np.bincount(nearest, minlength=len(kept))
        others = np.flatnonzero(kept != column.feature.reference)
        if rows.min() >= min_rows or not len(others):
            break
        # Where the reference is the thin one, the cut that is nearest to it gives way.
        thin = others[rows[others] < min_rows]
        distance = abs(axis[others] - column.axis[column.feature.reference])
        kept = np.delete(
            kept, thin[rows[thin].argmin()] if len(thin) else others[distance.argmin()]
        )
    cells = column.cells.copy()
    cells[on_axis] = kept[nearest]
    return cells
