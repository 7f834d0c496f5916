"""Columns that sort the rows alike: one-to-one codes, implied levels, and bands of a number."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.data.columns import Column, Levels, Numbers, ReadLevels
from mlflow_pseudo_odds.data.derived import Derived, Link
from mlflow_pseudo_odds.data.relations.formulas import BY_CHANCE
from mlflow_pseudo_odds.data.rulers import Ruler

MOST_BANDS = 50
SCREENED_ROWS = 160


@dataclass(frozen=True)
class _Lookup:
    read: ReadLevels
    known: pd.Index
    values: pd.Series

    def __call__(self, frame: pd.DataFrame) -> pd.Series:
        place = self.known.get_indexer(_keys(self.read(frame)))
        taken = self.values.array.take(place, allow_fill=bool((place < 0).any()))
        return pd.Series(taken, dtype=object if self.values.dtype == object else None)


class Matcher:
    """A set of rows is known by the sum of their random marks, so no two columns are compared."""

    def __init__(self, columns: list[Column]) -> None:
        self._columns = columns
        self._rows = len(columns[0].codes) if columns else 0
        self._bar = np.log(BY_CHANCE / max(len(columns) * (len(columns) - 1) / 2, 1))
        self._marks = np.random.default_rng(0).random(self._rows)

    def codes(self, every_row: pd.DataFrame, min_rows: int) -> Iterator[Derived]:
        """The followers. `every_row` holds the levels that may be tried."""
        alike = defaultdict(list)
        for column in self._columns:
            if 2 * len(column.counts) <= self._rows:
                sums = column.totals(self._marks)
                alike[np.sort(sums[sums > 0]).tobytes()].append(column)
        for group in (group for group in alike.values() if len(group) > 1):
            sizes = np.bincount(group[0].codes + 1)
            sizes = sizes[sizes > 0]
            swaps = gammaln(np.bincount(sizes) + 1).sum()  # levels of one size may change places
            leader = min(group, key=_precedence)
            can_lead = isinstance(leader, Levels) or len(leader.counts) <= 2
            is_explained = 2 * sizes[sizes >= min_rows].sum() >= self._rows
            if can_lead and is_explained and _log_chance(sizes) + swaps < self._bar:
                for follower in group:
                    if follower is not leader and _precedence(follower) > 0:
                        yield _code(leader, follower, every_row)

    def implied(self, followers: dict[str, Derived]) -> dict[str, dict[int, str]]:
        """For a feature, and a level's position, the feature that keeps the same rows."""
        keepers: dict[float, str] = {}
        found = {}
        for column in sorted(self._columns, key=lambda each: len(each.counts) > 2):
            if column.name in followers or (isinstance(column, Numbers) and len(column.counts) > 2):
                continue
            counts = column.counts
            telling = np.flatnonzero(
                _log_chance(np.array([counts, self._rows - counts])) < self._bar
            )
            sums = column.totals(self._marks)[1:][telling]
            keeper = [keepers.setdefault(each, column.name) for each in sums.tolist()]
            own = {p: k for p, k in zip(telling.tolist(), keeper, strict=True) if k != column.name}
            if own and len(counts) - len(own) >= 2:  # or no headline would be left
                found[column.name] = own
        return found

    def bands(self, numbers: list[Numbers], followers: dict[str, Derived]) -> Iterator[Link]:
        banded = [
            column
            for column in self._columns
            if 2 <= len(column.counts) <= MOST_BANDS and column.name not in followers
        ]
        if not banded:
            return
        codes = np.column_stack([column.codes.astype(np.int8) for column in banded])
        sizes, seen = np.array([len(column.counts) for column in banded]), set()
        for number in numbers:
            if len(number.values) < 3 or number.name in followers or number.counts_rows:
                continue
            rows = np.flatnonzero(np.append(number.ordinary, False)[number.codes])
            few = np.append(rows[:SCREENED_ROWS], number.holders[[0, -1]])
            few = few[number.codes[few].argsort()]
            for position in _in_runs(codes[few], sizes):
                column = banded[position]
                pair = frozenset((column.name, number.name))
                is_new = len(pair) == 2 and pair not in seen
                if is_new and self._are_bands(column.codes[rows], number.codes[rows]):
                    seen.add(pair)
                    words = f"{column.name} is bands of {number.name}"
                    if len(column.counts) >= len(number.values):
                        words = f"{column.name} and {number.name} fix each other"
                    yield Link((column.name, number.name), words, None)

    def _are_bands(self, levels: Positions, ranks: Positions) -> bool:
        level_at = np.full(ranks.max() + 1, -2)
        level_at[ranks] = levels
        if (level_at[ranks] != levels).any():
            return False
        sizes = np.bincount(levels + 1)
        sizes = sizes[sizes > 0]
        runs = np.count_nonzero(np.diff(level_at[level_at > -2])) + 1
        return runs == len(sizes) and _log_chance(sizes) + gammaln(runs + 1) < self._bar


def _log_chance(sizes: Positions) -> Any:
    """That a shuffle of the rows fills each of some groups with given ones."""
    return gammaln(sizes + 1).sum(axis=0) - gammaln(sizes.sum(axis=0) + 1)


def _in_runs(codes: np.ndarray, sizes: Positions) -> Positions:
    """The columns of (row, column) whose codes may each come in one run."""
    runs_end = np.count_nonzero(codes[1:] != codes[:-1], axis=0) <= sizes
    likely = np.flatnonzero(runs_end & (codes[0] != codes[-1]))
    is_first = codes[:, likely] == codes[0, likely]
    return likely[is_first.sum(axis=0) == is_first.argmin(axis=0)]


def _precedence(column: Column) -> int:
    """One-hot columns cannot follow, and a reader would rather have text than its code."""
    if not isinstance(column, Levels):
        return 3 if len(column.counts) > 2 else 2
    return 0 if column.columns != [column.name] else 1 if column.is_text else 2


def _code(leader: Column, follower: Column, every_row: pd.DataFrame) -> Derived:
    name, words, dtype = follower.name, f"a code for {leader.name}", follower.series.dtype
    if isinstance(leader, Levels):
        inputs, read = tuple(leader.columns), leader.read
    else:
        assert isinstance(leader, Numbers)
        inputs, read = (leader.name,), partial(_nearest, leader.name, leader.ruler, leader.distinct)
    keys = _keys(read(every_row))
    first = np.flatnonzero(~keys.duplicated())
    return Derived(
        name, inputs, words, _Lookup(read, keys[first], every_row[name].take(first)), dtype
    )


def _nearest(name: str, ruler: Ruler, two_values: Floats, frame: pd.DataFrame) -> pd.Series:
    """A rare one of two values is tried as a round number near it."""
    positions = ruler.positions(frame[name])
    return pd.Series(np.where(np.isnan(positions), np.nan, positions > two_values.mean()))


def _keys(levels: pd.Series) -> pd.Index:
    """With every kind of missing as one."""
    return pd.Index(levels.to_numpy(object, na_value=np.nan), object, tupleize_cols=False)
