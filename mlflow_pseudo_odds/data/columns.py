"""Each column, read once into its distinct values, for all that plans features or links them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats, Mask, Positions
from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.rulers import DateRuler, DurationRuler, Ruler

# Gives each row's level. For a one-hot group, that is the name of the column that is 1.
ReadLevels = Callable[[pd.DataFrame], pd.Series]

FEW_VALUES = 10  # a column of no more is too coarse for its rounding to excuse anything
_PLACES = 10.0 ** np.arange(16)
FEWEST_IDENTIFIERS = 100
_NAMED_AS_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|key|mrn|ssn|uid))$|[a-z]I[dD]$")

# By what `pandas.api.types.infer_dtype` calls a column. Anything else has levels.
_RULERS: dict[str, type[Ruler]] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], Ruler),
    **dict.fromkeys(["datetime64", "datetime", "date"], DateRuler),
    **dict.fromkeys(["timedelta64", "timedelta"], DurationRuler),
}


@dataclass(frozen=True)
class Precision:
    """How finely numbers are written, and so how closely a formula must give them."""

    unit: float
    """The last decimal place that any value uses."""
    digits: int
    """The most significant digits that any value has."""
    epsilon: float
    values: Floats

    @classmethod
    def of(cls, values: Floats) -> "Precision":
        """`values` are distinct, finite and ascending."""
        with np.errstate(over="ignore"):
            is_narrow = (values % 1).any() and (values.astype(np.float32) == values).all()
        epsilon = float(np.finfo(np.float32 if is_narrow else float).eps)
        sizes = abs(values[abs(values) > 1e-290])
        leading = _leading_place(sizes)
        scaled = (sizes / leading)[:, None] * _PLACES
        decimals = (abs(scaled - scaled.round()) <= 2 * epsilon * scaled).argmax(axis=1)
        unit = (leading / _PLACES[decimals]).min(initial=np.inf)
        return cls(float(unit), int(decimals.max(initial=0)) + 1, epsilon, values)

    def noise(self, at: Floats) -> Floats:
        """What arithmetic in floats may be off by."""
        lower, middle, upper = self.values[np.arange(1, 4) * len(self.values) // 4]
        return 1e-6 * (abs(at - middle) + upper - lower) + 4 * self.epsilon * abs(at)

    def rounding(self, at: Floats) -> Floats:
        """What rounding, to so many decimals or so many digits, may have moved a value by."""
        if len(self.values) <= FEW_VALUES:
            return np.zeros_like(at)
        return np.maximum(self.unit, _leading_place(abs(at)) / 10.0 ** (self.digits - 1)) / 2

    def tolerance(self, at: Floats) -> Floats:
        """For a formula of several columns, each of which may have been rounded since."""
        return 1e-3 * abs(at) + self.rounding(at) + self.noise(at)


def _leading_place(sizes: Floats) -> Floats:
    return 10.0 ** np.floor(np.log10(np.maximum(sizes, 1e-290)))


@dataclass(frozen=True, kw_only=True)
class Column:
    name: str
    series: pd.Series
    codes: Positions
    """Each row's place among the distinct values, from the least. -1 for missing."""
    counts: Positions
    example: Positions
    """A row that holds each distinct value."""

    def totals(self, weights: Floats) -> Floats:
        """The rows' weight at the gaps, then at each distinct value."""
        return np.bincount(self.codes + 1, weights).astype(float)


@dataclass(frozen=True, kw_only=True)
class Levels(Column):
    columns: list[str]
    """The table's columns that hold it: one, or a one-hot group's."""
    read: ReadLevels
    levels: list[Any]

    @property
    def is_text(self) -> bool:
        return any(isinstance(level, str) for level in self.levels)


@dataclass(frozen=True, kw_only=True)
class Numbers(Column):
    """Numbers, dates or durations. A value is *ordinary* unless it is special or infinite."""

    ruler: Ruler
    distinct: Floats
    special: Floats

    @cached_property
    def ordinary(self) -> Mask:
        """Along the distinct values."""
        finite = np.isfinite(self.distinct)
        return finite & ~np.isin(self.distinct, self.special) if len(self.special) else finite

    @cached_property
    def values(self) -> Floats:
        """The distinct ordinary values."""
        return self.distinct if self.ordinary.all() else self.distinct[self.ordinary]

    @cached_property
    def holders(self) -> Positions:
        """A row that holds each of `values`."""
        return self.example if self.ordinary.all() else self.example[self.ordinary]

    @cached_property
    def is_whole(self) -> bool:
        return bool((self.values == self.values.round()).all())

    @cached_property
    def is_identifier(self) -> bool:
        """Whole numbers that are named as one, are all long and distinct, or never collide."""
        values, rows = self.values, self.counts.sum()
        if self.ruler.measure != "number" or len(values) < FEWEST_IDENTIFIERS or not self.is_whole:
            return False
        if _NAMED_AS_IDENTIFIER.search(self.name):
            return True
        repeats = rows - len(values)
        by_chance = rows**2 / (2 * np.ptp(values))  # the fewest that measurements would have
        equally_long = values[0] >= 1e7 and values[-1] < 10 ** (np.floor(np.log10(values[0])) + 1)
        return bool(repeats <= rows / 100 and (equally_long or by_chance >= 10 * (repeats + 1)))

    @property
    def counts_rows(self) -> bool:
        """In a sorted table, it rises with whatever the table is sorted by."""
        is_run = self.is_whole and len(self.values) == len(self.codes) == np.ptp(self.values) + 1
        return is_run or self.is_identifier

    @cached_property
    def precision(self) -> Precision:
        """Judged from a few values, so it may be coarser than that of them all."""
        return Precision.of(self.values[grids.thinned(len(self.values), 24)])

    def positions(self, rows: Positions) -> Floats:
        return np.append(self.distinct, np.nan)[self.codes[rows]]

    def at(self, rows: Any) -> Floats:
        """The positions of some rows: NaN where a value is not ordinary."""
        codes = self.codes[rows]
        if not len(self.distinct):
            return np.full(codes.shape, np.nan)
        return np.where((codes >= 0) & self.ordinary[codes], self.distinct[codes], np.nan)


def ruler_of(series: pd.Series) -> Ruler | None:
    """None for a column that has levels."""
    kind = _RULERS.get(pd.api.types.infer_dtype(series, skipna=True))
    return kind.of(series) if kind else None


def read_column(name: str, frame: pd.DataFrame, as_levels: bool = False) -> Column | None:
    """None where the cells are not single numbers, dates or levels."""
    series = frame[name]
    if not as_levels and (ruler := ruler_of(series)):
        return _read_numbers(name, series, ruler)
    content = pd.api.types.infer_dtype(series, skipna=True)
    may_nest = content in ("mixed", "unknown-array")
    if content == "complex" or (may_nest and not all(map(pd.api.types.is_hashable, series))):
        return None
    return read_levels(name, [name], itemgetter(name), frame)


def read_levels(name: str, columns: list[str], read: ReadLevels, frame: pd.DataFrame) -> Levels:
    series = read(frame)
    codes, levels = pd.factorize(series, sort=True)  # a category keeps its own order
    return Levels(
        name=name,
        series=series,
        columns=columns,
        read=read,
        levels=levels.tolist(),
        **_tally(codes, len(levels)),
    )


def _read_numbers(name: str, series: pd.Series, ruler: Ruler) -> Numbers:
    positions = ruler.positions(series)
    present = ~np.isnan(positions)
    distinct, inverse = np.unique(positions[present], return_inverse=True)
    codes = np.full(len(positions), -1)
    codes[present] = inverse
    return Numbers(
        name=name,
        series=series,
        ruler=ruler,
        distinct=distinct,
        special=np.empty(0),
        **_tally(codes, len(distinct)),
    )


def _tally(codes: Positions, size: int) -> dict[str, Positions]:
    example = np.empty(size + 1, np.intp)
    example[codes] = np.arange(len(codes))
    counts = np.bincount(codes + 1, minlength=size + 1)[1:]
    # Every column's are held at once, and would take three times the table's own memory.
    narrow = np.int32 if len(codes) < 2**31 - 1 else np.intp
    found = {"codes": codes, "counts": counts, "example": example[:-1]}
    return {name: each.astype(narrow) for name, each in found.items()}
