"""Saying where on a feature something falls. What is not on the grid is described, not named."""

from typing import Any

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.prepare.review.trials import Trial
from mlflow_pseudo_odds.wording import named, value_text


def place(feature: Feature, cell: int, whose: str = "its") -> str:
    """`150`, `missing`, `a rare level` or `its tail above 300`."""
    if feature.is_shown(cell):
        return value_text(feature.label(cell), feature.kind, feature.grid)
    if feature.kind == "categorical":
        return "a rare level" if whose == "its" else f"a rare level of {feature.name}"
    return _tail(feature, cell < feature.shown.start, whose)


def at(feature: Feature, cell: int) -> str:
    """`at Income 150`, `where Income is missing` or `in Income's tail above 300`."""
    if cell in feature.missing_cell:
        return f"where {feature.name} is missing"
    in_a_tail = not feature.is_shown(cell) and feature.kind != "categorical"
    return f"{'in' if in_a_tail else 'at'} {_with_name(feature, cell)}"


def between(feature: Feature, start: int, end: int) -> str:
    """`from Income 150 to 210`, or `with JOB Sales instead of missing`."""
    if feature.kind == "categorical" or max(start, end) >= feature.points:
        return f"with {_with_name(feature, end)} instead of {place(feature, start)}"
    return f"from {_with_name(feature, start)} to {place(feature, end)}"


def near(feature: NumericFeature, position: float) -> str:
    """`near Income 150`, for any position on the axis."""
    text = spot(feature, position, f"{feature.name}'s")
    return f"in {text}" if _is_in_tail(feature, position) else f"near {named(feature.name, text)}"


def along(feature: Feature, trial: Trial, curve: Floats, start: int, end: int) -> str:
    """Where a move falls, from one of a trial's values to another."""
    ends = trial.places[[start, end]]
    if not isinstance(feature, NumericFeature):
        return between(feature, *ends.tolist())
    if trial.is_exact and ends[1] <= feature.axis[0]:
        return f"below the data's range of {feature.name}"
    if trial.is_exact and trial.places[start + 1] > feature.axis[-1]:
        return f"above the data's range of {feature.name}"
    if trial.is_exact:  # each value stands for a stretch: take the rows' values around the move
        ranked = feature.rounder.ranked
        after = ranked.searchsorted(trial.places[[start + 1, end]])
        ends = ranked.take(np.subtract(after, [1, 0]), mode="clip")
    low, high = (spot(feature, each) for each in ends)
    if low == high:
        return near(feature, ends[0])
    is_in_tail = _is_in_tail(feature, ends)
    first = spot(feature, ends[0], f"{feature.name}'s")
    first = first if is_in_tail[0] else named(feature.name, first)
    if not (is_in_tail | feature.rounder.is_shared(ends) | np.isin(ends, feature.axis)).all():
        return f"roughly from {first} to {high}"
    heights = curve[(trial.places.searchsorted(ends, "right") - 1).clip(0)]
    if np.isclose(heights[1] - heights[0], curve[end] - curve[start], rtol=1e-3):
        return f"from {first} to {high}"
    return f"somewhere between {first} and {high}"


def _is_in_tail(feature: NumericFeature, positions: Any) -> Any:
    grid = feature.axis[feature.shown]
    return (positions < grid[0]) | (positions > grid[-1])


def spot(feature: NumericFeature, position: float, whose: str = "its") -> str:
    """A value nearby that names no row, or the tail in which the position lies."""
    if _is_in_tail(feature, position):
        return _tail(feature, position < feature.axis[feature.reference], whose)
    positions = np.array([position])
    rounded = positions if position in feature.axis else feature.rounded(positions)
    return value_text(feature.stored(rounded)[0], feature.kind, feature.grid)


def _tail(feature: Feature, is_low: bool, whose: str) -> str:
    end = value_text(feature.grid[0 if is_low else -1], feature.kind, feature.grid)
    return f"{whose} tail {'below' if is_low else 'above'} {end}"


def _with_name(feature: Feature, cell: int) -> str:
    if feature.is_shown(cell):
        return named(feature.name, place(feature, cell))
    return place(feature, cell, f"{feature.name}'s")
