"""Features that lie on an axis: numbers, and dates and durations in days."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.columns import Numbers
from mlflow_pseudo_odds.data.derived import with_followers
from mlflow_pseudo_odds.data.feature import Constant, Feature, Request
from mlflow_pseudo_odds.data.rounding import Rounder, choose_points
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.options import limits
from mlflow_pseudo_odds.results.record import Value

MOST_SHIFT_VALUES = 10_000
TAIL_POINTS = 10


class Placed(NamedTuple):
    """A feature's `positions` and `locate` for some rows."""

    positions: Floats
    cells: Positions
    order: Positions
    """The rows at finite positions, from the least."""


@dataclass(frozen=True, kw_only=True)
class NumericFeature(Feature):
    axis: Floats
    """Where each point lies."""
    distinct: Floats
    """The values that rows are shifted among, or a bounded set of their quantiles."""
    headline: list[int]
    """The two points that the odds ratio compares, or none."""
    median: float
    """The mean of the two middle values, as the article takes it. It is not round."""
    rounder: Rounder
    special_axis: Floats
    """Where each special value would lie."""

    def positions(self, frame: pd.DataFrame) -> Floats:
        """Where each row lies. NaN for missing and special values, which `locate` tells apart."""
        return self._on_axis(self.rounder.ruler.positions(frame[self.name]))

    def locate(self, frame: pd.DataFrame) -> Positions:
        return self.place(frame).cells

    def place(self, frame: pd.DataFrame) -> Placed:
        positions = self.rounder.ruler.positions(frame[self.name])
        order, cells = np.argsort(positions), np.empty(len(positions), np.intp)
        grid = self.axis[self.shown]
        borders = grid[:-1] + np.diff(grid) * (0.5 + 1e-9)  # a tie goes down, in any unit
        ends = np.append(positions[order].searchsorted(borders, "right"), len(order))
        cells[order] = np.repeat(np.arange(self.points)[self.shown], np.diff(ends, prepend=0))
        cells[np.isnan(positions)] = self.cells - 1 if self.has_missing else -1
        for cell, position in zip(self.special_cells, self.special_axis, strict=True):
            cells[positions == position] = cell
        positions = self._on_axis(positions)
        return Placed(positions, cells, order[np.isfinite(positions[order])])

    def _on_axis(self, positions: Floats) -> Floats:
        if not self.special:
            return positions
        return np.where(np.isin(positions, self.special_axis), np.nan, positions)

    def rounded(self, positions: Floats) -> Floats:
        """Ascending positions, each moved to one that may be stored. Some may then be equal."""
        return self.rounder.rounded(positions)

    def stored(self, positions: Floats) -> list[Value]:
        """Positions from `rounded`, as JSON holds them."""
        return self.rounder.ruler.labels(positions)

    def candidates(self, low: float, high: float, most: int) -> Floats:
        """Up to `most` ascending positions strictly between two, that may join the grid."""
        ranked = self.rounder.ranked
        inside = np.unique(ranked[ranked.searchsorted(low, "right") : ranked.searchsorted(high)])
        every = np.concatenate([[low], inside, [high]])
        found = np.unique(self.rounded(every[grids.thinned(len(every), most + 2)])[1:-1])
        return found[(found > low) & (found < high)]

    def values_at(self, positions: Floats) -> pd.DataFrame:
        """Like `values`, for other positions."""
        return with_followers(
            self.rounder.ruler.values(positions).to_frame(self.name), self.follows
        )

    def with_points(self, positions: Floats) -> "NumericFeature":
        """A copy with these `candidates` on the grid. Its cells are numbered afresh."""
        new = np.setdiff1d(positions, self.axis)
        places = np.searchsorted(self.axis, new)
        rows = np.insert(
            np.arange(len(self.values)), places, len(self.values) + np.arange(len(new))
        )
        axis = np.insert(self.axis, places, new)
        grid = np.union1d(self.axis[self.shown], new)
        first = int(np.searchsorted(axis, grid[0]))
        return replace(
            self,
            values=pd.concat([self.values, self.values_at(new)]).take(rows).reset_index(drop=True),
            points=len(axis),
            shown=slice(first, first + len(grid)),
            grid=self.stored(grid),
            reference=int(np.searchsorted(axis, self.axis[self.reference])),
            order=list(range(len(axis))),
            axis=axis,
            headline=np.searchsorted(axis, self.axis[self.headline]).tolist(),
        )


def numeric_feature(column: Numbers, rows: Rows, request: Request) -> NumericFeature:
    name, values = column.name, column.values
    missing = request.missing_value(column)
    apart = missing is not None or len(column.special)
    if not len(values) or (len(values) == 1 and not apart and request.grid is None):
        raise Constant(len(values) + len(column.special))
    weights = column.totals(rows.weights)[1:][column.ordinary]
    counts = column.counts[column.ordinary]
    ranked = values if counts.max() == 1 else np.repeat(values, counts)  # a long table has no room
    rounder = Rounder(
        ruler=column.ruler,
        ranked=ranked,
        min_rows=request.min_rows,
        whole=column.is_whole,
        names_rows=column.is_identifier,
        off_zero=abs(values).min() / 2 if request.leads else 0,
    )

    grid, reference, headline = choose_points(values, weights, rounder, request.grid_points)
    if request.reference is not None:
        (reference,) = given_positions(column, [request.reference], "references")
    if request.grid is not None:
        grid = given_positions(column, request.grid, "grids")
    grid = np.unique(np.concatenate([grid, [reference], headline]))

    below, above = _tails(column, request.whole, grid)
    axis = np.concatenate([below, grid, above])
    shifts = grids.thinned(len(values), MOST_SHIFT_VALUES)
    parts = [
        _values_at(column, np.concatenate([axis, column.special])),
        *([] if missing is None else [missing.array]),
        column.series.array.take(column.holders[shifts]),
    ]
    every = pd.Series(_joined(parts), dtype=column.series.dtype, name=name, copy=False)
    middle = [grids.quantiles(weights, 0.5), -1 - grids.quantiles(weights[::-1], 0.5)]
    return NumericFeature(
        name=name,
        kind="datetime" if column.ruler.measure == "date" else "numeric",
        values=every.to_frame(),
        points=len(axis),
        shown=slice(len(below), len(below) + len(grid)),
        grid=column.ruler.labels(grid),
        reference=int(axis.searchsorted(reference)),
        has_missing=missing is not None,
        order=list(range(len(axis))),
        special=column.ruler.labels(column.special),
        special_axis=column.special,
        axis=axis,
        rounder=rounder,
        distinct=values[shifts],
        headline=axis.searchsorted(headline).tolist(),
        median=float(values[middle].mean()),
    )


def given_positions(column: Numbers, given: list[Any], option: str) -> Floats:
    """Where values from the options lie, once the column's dtype holds them."""
    if len(given) > limits.GRID_POINTS:
        raise PseudoOddsError(
            f"{option} gives {len(given):,} values of {column.name!r}; "
            f"the limit is {limits.GRID_POINTS:,}."
        )
    dtype, are_numbers = column.series.dtype, column.ruler.measure == "number"
    try:
        wanted = pd.to_numeric(pd.Series(given)) if are_numbers else pd.Series(given)
        positions = column.ruler.positions(wanted.astype(dtype))
        exact = not are_numbers or np.allclose(positions, wanted, rtol=1e-3, atol=0)
        exact = exact and (dtype.kind not in "iu" or (positions == wanted).all())
    except (TypeError, ValueError, OverflowError):
        exact = False
    if not exact or not np.isfinite(positions).all():
        raise PseudoOddsError(
            f"{option} gives {column.name!r} a value that its type, {dtype}, cannot hold. "
            "Give values like the column's own, or convert the column."
        )
    return positions


def _values_at(column: Numbers, positions: Floats) -> Any:
    """The column's very own value where it has one, since a date's position is a hair off."""
    if column.series.dtype.kind in "iuf":
        return column.ruler.values(positions).array
    place = column.distinct.searchsorted(positions).clip(max=len(column.distinct) - 1)
    occurs = column.distinct[place] == positions
    own = column.series.array.take(column.example[place[occurs]])
    if occurs.all():
        return own
    both = _joined([own, column.ruler.values(positions[~occurs]).array])
    return both.take(np.argsort(np.argsort(~occurs, kind="stable")))


def _joined(arrays: list[Any]) -> Any:
    return type(arrays[0])._concat_same_type(arrays)  # the extension array interface


def _tails(column: Numbers, whole: pd.DataFrame | None, grid: Floats) -> list[Floats]:
    """Positions beyond each end of the grid, out to the whole table's extremes."""
    if whole is None:
        return [np.empty(0), np.empty(0)]
    positions = column.ruler.positions(whole[column.name])
    positions = positions[np.isfinite(positions) & ~np.isin(positions, column.special)]
    below = np.unique(positions[positions < grid[0]])
    above = np.unique(positions[positions > grid[-1]])[::-1]
    return [np.sort(tail[grids.thinned(len(tail), TAIL_POINTS)]) for tail in (below, above)]
