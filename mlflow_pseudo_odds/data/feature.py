"""What every feature has: the values to try, and how many rows lie at each."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Positions
from mlflow_pseudo_odds.data.columns import Column
from mlflow_pseudo_odds.data.derived import Derived
from mlflow_pseudo_odds.results.curve import Kind
from mlflow_pseudo_odds.results.record import Value

FEW_ROWS = 20  # a figure that rests on fewer is no headline


class Unexplainable(Exception):
    """A column is skipped. The message is the reason, and holds none of its values."""


class Constant(Unexplainable):
    def __init__(self, values: int) -> None:
        super().__init__("It has only one value." if values else "It has no values.")


class Identifier(Unexplainable):
    def __init__(self) -> None:
        super().__init__(
            "It looks like an identifier: few of its values recur. "
            "Name it in features to explain it."
        )


class Follower(Unexplainable):
    def __init__(self, follower: Derived) -> None:
        super().__init__(
            f"It is {follower.words}, and follows when that changes. "
            "Name it in features to move it alone."
        )


@dataclass(frozen=True)
class Request:
    """What the options ask of one feature."""

    grid_points: int
    min_rows: int
    named: bool = False
    leads: bool = False
    """Another column is computed from it."""
    grid: list[Any] | None = None
    reference: Any = None
    implied: dict[int, str] = field(default_factory=dict)
    """For a level's position, the feature that implies it."""
    whole: pd.DataFrame | None = None
    """The whole table, where a policy or baseline needs the tails and every level."""

    def missing_value(self, column: Column) -> pd.Series | None:
        """One missing value as the column holds it, if it has any."""
        series, gaps = column.series, column.codes < 0
        if self.whole is not None and not gaps.any():
            series = self.whole[column.name]
            is_float = series.dtype.kind == "f"  # Arrow's floats tell NaN from null
            gaps = np.isnan(series.to_numpy(float, na_value=np.nan)) if is_float else series.isna()
        return series.take(np.flatnonzero(gaps)[:1]) if gaps.any() else None


@dataclass(frozen=True, kw_only=True)
class Feature(ABC):
    """The *points* are the grid, and the unshown values that only rules and baselines see.

    `values` has a row per point, then per special value, then one for missing if the column has
    any. Those rows are the *cells*, which every array of a feature runs along. A numeric feature's
    shifts come after. It has a column for each that moves: the feature's own, then its followers.
    """

    name: str
    kind: Kind
    values: pd.DataFrame
    points: int
    shown: slice
    grid: list[Value]
    reference: int
    has_missing: bool
    order: list[int]
    """All the points, shown or not, from least to greatest."""
    special: list[Value] = field(default_factory=list)
    """Codes such as 999, which lie on no axis."""
    implied: dict[int, str] = field(default_factory=dict)
    """For a cell, the feature that has a level in exactly the same rows."""
    follows: tuple[Derived, ...] = ()
    """The columns that this feature alone fixes. They are in `values`."""
    derived: tuple[Derived, ...] = ()
    """The columns that need others too, to compute in this order in each changed row."""
    held: list[str] = field(default_factory=list)
    """The columns that are linked to it, and yet stay as they are."""

    @abstractmethod
    def locate(self, frame: pd.DataFrame) -> Positions:
        """Each row's cell: the nearest on the grid, special or missing. -1 for one left out."""

    @property
    def columns(self) -> list[str]:
        return list(self.values.columns)

    @property
    def followers(self) -> list[str]:
        return [each.name for each in self.follows]

    @property
    def cells(self) -> int:
        return self.points + len(self.special) + self.has_missing

    @property
    def special_cells(self) -> list[int]:
        return list(range(self.points, self.points + len(self.special)))

    @property
    def missing_cell(self) -> list[int]:
        """The one cell of missing, or none."""
        return [self.cells - 1] if self.has_missing else []

    @property
    def apart(self) -> list[int]:
        """The cells beside the grid: special values, then missing."""
        return list(range(self.points, self.cells))

    def label(self, cell: int) -> Value | None:
        """The stored value of a shown cell, or None for missing."""
        if cell < self.points:
            return self.grid[cell - self.shown.start]
        return [*self.special, None][cell - self.points]

    def is_shown(self, cell: int) -> bool:
        return self.shown.start <= cell < self.shown.stop or cell >= self.points


def plain(value: Any) -> Value:
    """A level or class as JSON holds it."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if isinstance(value, bool | int) or (isinstance(value, float) and np.isfinite(value)):
        return value
    return str(value)


def find(wanted: Any, known: list[Any]) -> int | None:
    """The position of a value, which may have been typed as text on a command line."""
    if wanted in known:
        return known.index(wanted)
    for position, value in enumerate(known):
        spellings = {str(value)}
        if isinstance(value, bool):
            spellings |= {str(value).lower(), str(int(value))}
        elif isinstance(value, int | float) and float(value).is_integer():
            spellings |= {str(int(value)), str(float(value))}
        if str(wanted) in spellings:
            return position
    return None
