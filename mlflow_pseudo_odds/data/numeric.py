"""Features that lie on an axis: numbers, and dates and durations in days."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.feature import Constant, Feature, Identifier, Request
from mlflow_pseudo_odds.data.rounding import Rounder
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.data.rulers import DateRuler, DurationRuler, Ruler
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.options import limits
from mlflow_pseudo_odds.results.record import Value

MOST_SHIFT_VALUES = 10_000
TAIL_POINTS = 10
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC").as_unit("s")
_DAY = pd.Timedelta(days=1).as_unit("s")

Floats = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class NumericFeature(Feature):
    measure: str
    """"number", "date" or "duration"."""
    axis: Floats
    """Where each point lies."""
    distinct: Floats
    """The values that rows are shifted among, or a bounded set of their quantiles."""
    headline: list[int]
    """The two points that the odds ratio compares, or none."""
    median: float
    """The mean of the two middle values, as the article takes it."""
    rounder: Rounder
    special_axis: Floats = field(default_factory=lambda: np.empty(0))

    def positions(self, frame: pd.DataFrame) -> Floats:
        """Where each row lies. NaN for missing and special values, which `locate` tells apart."""
        positions = self.rounder.ruler.positions(frame[self.name])
        if self.special:
            return np.where(np.isin(positions, self.special_axis), np.nan, positions)
        return positions

    def locate(self, frame: pd.DataFrame) -> NDArray[np.intp]:
        positions = self.rounder.ruler.positions(frame[self.name])
        cells = self.nearest(positions)
        for cell, position in zip(self.special_cells, self.special_axis, strict=True):
            cells[positions == position] = cell
        return cells

    def nearest(self, positions: Floats) -> NDArray[np.intp]:
        """The nearest cell on the grid. NaN is taken for missing: for rows, use `locate`."""
        grid = self.axis[self.shown]
        borders = grid[:-1] + np.diff(grid) * (0.5 + 1e-9)  # a tie goes down, in any unit
        cells = self.shown.start + np.searchsorted(borders, positions)
        return np.where(np.isnan(positions), self.cells - 1 if self.has_missing else -1, cells)

    def rounded(self, positions: Floats) -> Floats:
        """Ascending positions, each moved to one that may be stored. Some may then be equal."""
        rounder = self.rounder
        return (
            rounder.among_neighbours(positions) if len(positions) > 1 else rounder.alone(positions)
        )

    def stored(self, positions: Floats) -> list[Value]:
        """Positions from `rounded`, as JSON holds them."""
        if self.measure != "date":
            return list(positions.tolist())
        seconds = (positions * 86_400).round().astype("datetime64[s]")
        return list(np.datetime_as_string(seconds, timezone="UTC").tolist())

    def candidates(self, low: float, high: float, most: int) -> Floats:
        """Up to `most` ascending positions strictly between two, that may join the grid."""
        ranked = self.rounder.ranked
        inside = np.unique(ranked[ranked.searchsorted(low, "right") : ranked.searchsorted(high)])
        if len(inside) > most:
            inside = np.linspace(low, high, most + 2)[1:-1]
        found = np.unique(self.rounded(np.concatenate([[low], inside, [high]]))[1:-1])
        return found[(found > low) & (found < high)]

    def with_points(self, positions: Floats) -> "NumericFeature":
        """A copy with these `candidates` on the grid. Its cells are numbered afresh."""
        new, ruler = np.setdiff1d(positions, self.axis), self.rounder.ruler
        added = pd.Series(ruler.values(new), dtype=ruler.dtype).to_frame(self.name)
        for follower in self.follows:
            added[follower.name] = follower.compute(added)
        places = np.searchsorted(self.axis, new)
        rows = np.insert(
            np.arange(len(self.values)), places, len(self.values) + np.arange(len(new))
        )
        axis = np.insert(self.axis, places, new)
        labels = dict(zip(self.axis[self.shown], self.grid, strict=True))
        labels.update(zip(new, ruler.labels(added[self.name].array), strict=True))
        first = int(np.searchsorted(axis, min(labels)))
        return replace(
            self,
            values=pd.concat([self.values, added]).take(rows).reset_index(drop=True),
            points=len(axis),
            shown=slice(first, first + len(labels)),
            grid=[labels[position] for position in sorted(labels)],
            reference=int(np.searchsorted(axis, self.axis[self.reference])),
            order=list(range(len(axis))),
            axis=axis,
            headline=np.searchsorted(axis, self.axis[self.headline]).tolist(),
        )


def on_axis(column: pd.Series, measure: str) -> Floats:
    """Floats, with NaN for missing."""
    if measure == "date":
        if not isinstance(column.array, pd.arrays.DatetimeArray):
            column = column.astype(object)  # Arrow dates and Python objects
        column = (pd.to_datetime(column, utc=True, cache=False) - _EPOCH) / _DAY
    elif measure == "duration":
        column = column / _DAY
    positions = column.to_numpy(float, na_value=np.nan)
    # `nan_to_num` and some databases write infinity as the largest float, whose sums overflow.
    return np.where(abs(positions) > 1e150, np.copysign(np.inf, positions), positions)


def numeric_feature(name: str, measure: str, rows: Rows, request: Request) -> NumericFeature:
    column = rows.frame[name]
    positions = on_axis(column, measure)
    finite, missing = (
        np.flatnonzero(np.isfinite(positions)),
        request.missing_value(rows.frame, name),
    )
    distinct, inverse = np.unique(positions[finite], return_inverse=True)
    if not len(distinct) or (len(distinct) == 1 and not len(missing) and request.grid is None):
        raise Constant(len(distinct))
    if measure == "number" and not request.named and _counts_rows(distinct, len(finite)):
        raise Identifier("its whole numbers are all distinct")
    weights = np.bincount(inverse, rows.weights[finite])
    example = np.empty(len(distinct), np.intp)  # a row that holds each distinct value
    example[inverse] = finite

    def occurring(chosen: Any) -> Any:
        return column.array.take(example[chosen])

    headline, reference = grids.headline(weights), [grids.reference(weights)]
    if request.reference is not None:
        origin = _held(column, measure, [request.reference], "references")
    else:
        origin = occurring(reference)
    if request.grid is not None:
        grid = _held(column, measure, request.grid, "grids")
    else:
        grid = occurring(grids.grid(weights, request.grid_points))
    grid, grid_axis = _in_order(_joined(origin, grid, occurring(headline)), measure)

    points, axis = grid, grid_axis
    if request.whole is not None:
        points, axis = _in_order(_joined(grid, _tails(request.whole[name], measure, axis)), measure)
    first = int(np.searchsorted(axis, grid_axis[0]))
    shifts = grids.thinned(len(distinct), MOST_SHIFT_VALUES)
    values = _joined(points, missing.array, occurring(shifts))
    upper_median = len(distinct) - 1 - grids.quantiles(weights[::-1], 0.5)
    return NumericFeature(
        name=name,
        kind="datetime" if measure == "date" else "numeric",
        measure=measure,
        values=pd.Series(values, dtype=column.dtype).to_frame(name),
        points=len(axis),
        shown=slice(first, first + len(grid)),
        grid=_labels(grid, grid_axis, measure),
        reference=int(np.searchsorted(axis, on_axis(pd.Series(origin), measure)[0])),
        has_missing=bool(len(missing)),
        order=list(range(len(axis))),
        axis=axis,
        rounder=Rounder(
            {"number": Ruler, "date": DateRuler, "duration": DurationRuler}[measure](
                column.dtype, column.iloc[finite[0]]
            ),
            np.sort(positions[finite]),
            request.min_rows,
            bool((distinct % 1 == 0).all()),
        ),
        distinct=distinct[shifts],
        headline=np.searchsorted(axis, distinct[headline]).tolist(),
        median=float(distinct[[grids.quantiles(weights, 0.5), upper_median]].mean()),
    )


def _counts_rows(distinct: Floats, rows: int) -> bool:
    return len(distinct) == rows >= 100 and bool((distinct == np.floor(distinct)).all())


def _joined(*arrays: Any) -> Any:
    return type(arrays[0])._concat_same_type(arrays)  # the extension array interface


def _in_order(values: Any, measure: str) -> tuple[Any, Floats]:
    axis, first = np.unique(on_axis(pd.Series(values), measure), return_index=True)
    return values.take(first), axis


def _tails(column: pd.Series, measure: str, grid_axis: Floats) -> Any:
    """Values beyond each end of the grid, out to the column's extremes."""
    positions = on_axis(column, measure)
    rows = []
    for beyond in (positions < grid_axis[0], positions > grid_axis[-1]):
        candidates = np.flatnonzero(beyond & np.isfinite(positions))
        first = np.unique(positions[candidates], return_index=True)[1]
        rows.append(candidates[first[grids.thinned(len(first), TAIL_POINTS)]])
    return column.array.take(np.concatenate(rows))


def _held(column: pd.Series, measure: str, given: list[Any], option: str) -> Any:
    """Values from the options, in the column's dtype."""
    if len(given) > limits.GRID_POINTS:
        raise PseudoOddsError(
            f"grids gives {len(given):,} values of {column.name!r}; "
            f"the limit is {limits.GRID_POINTS:,}."
        )
    try:
        wanted = pd.Series(given) if measure != "number" else pd.to_numeric(pd.Series(given))
        held = wanted.astype(column.dtype)
        positions = on_axis(held, measure)
        exact = measure != "number" or np.allclose(positions, wanted, rtol=1e-3, atol=0)
        exact = exact and (column.dtype.kind not in "iu" or (positions == wanted).all())
    except (TypeError, ValueError, OverflowError):
        exact = False
    if not exact or not np.isfinite(positions).all():
        raise PseudoOddsError(
            f"{option} gives {column.name!r} a value that its type, {column.dtype}, cannot hold. "
            "Give values like the column's own, or convert the column."
        )
    return held.array


def _labels(values: Any, axis: Floats, measure: str) -> list[Value]:
    if measure == "date":
        return [pd.Timestamp(value).isoformat() for value in values]
    if measure == "number" and values.dtype.kind in "iu":
        return [int(value) for value in values.tolist()]
    return list(axis.tolist())
