"""Dummy columns that must move together, so that no row is in two levels at once."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.errors import PseudoOddsError, listing, unknown

SEPARATORS = "_=.:-[ "
DROPPED_LEVEL = "(none)"
CONVINCING_OVERLAP = 20  # rows that independent flags would share


@dataclass(frozen=True)
class OneHotGroup:
    name: str
    columns: list[str]

    def read(self, frame: pd.DataFrame) -> pd.Series:
        """Each row's level: the name of the column that is 1, less the shared prefix."""
        prefix = _shared_prefix(self.columns)
        levels = [DROPPED_LEVEL, *(column[len(prefix) :] or column for column in self.columns)]
        flags = frame[self.columns].to_numpy(float, na_value=np.nan)
        codes = np.where(flags.any(axis=1), flags.argmax(axis=1) + 1, 0)
        return pd.Series(pd.Categorical.from_codes(codes, levels))

    def named_columns(self, frame: pd.DataFrame, min_rows: int) -> list[str]:
        """A dummy's name is its level, so a rare one's is not given."""
        return [column for column in self.columns if frame[column].sum() >= min_rows]


def one_hot_groups(frame: pd.DataFrame, given: dict[str, list[str]] | None) -> list[OneHotGroup]:
    if given is None:
        return _detect(frame)
    taken: set[str] = set()
    for name, columns in given.items():
        for column in columns:
            if column not in frame:
                raise unknown("one_hot column", column, frame.columns)
            if column in taken:
                raise PseudoOddsError(f"one_hot lists {column!r} twice. Keep it in one group.")
            taken.add(column)
        flags = [_as_flag(frame[column]) for column in columns]
        if not flags or any(f is None for f in flags) or np.sum(np.array(flags), axis=0).max() > 1:
            raise PseudoOddsError(
                f"one_hot groups {listing(columns)}, but those are not 0/1 columns with at most "
                "one 1 in each row. Correct the group."
            )
        if name in frame and name not in columns:
            raise PseudoOddsError(f"one_hot names a group {name!r}, like a column. Rename it.")
    return [OneHotGroup(name, sorted(columns)) for name, columns in given.items()]


def _detect(frame: pd.DataFrame) -> list[OneHotGroup]:
    by_prefix = defaultdict(list)
    for name in sorted(frame.columns):
        for separator in re.finditer(f"(?<=.)[{re.escape(SEPARATORS)}]", name):
            by_prefix[name[: separator.start()]].append(name)
    related = {name for names in by_prefix.values() if len(names) > 1 for name in names}
    flags = {name: flag for name in related if (flag := _as_flag(frame[name])) is not None}

    groups: list[OneHotGroup] = []
    # Whole families first. What is left may be a family beside a stray flag with its prefix.
    for drop_strays in (False, True):
        for prefix in sorted(by_prefix, key=len):
            columns = [name for name in by_prefix[prefix] if name in flags]
            if len(columns) < 2:
                continue
            matrix = np.column_stack([flags[name] for name in columns])
            kept = _without_strays(matrix) if drop_strays else np.arange(len(columns))
            if len(kept) > 1 and _is_one_hot(matrix[:, kept]):
                columns = [columns[position] for position in kept]
                name = _shared_prefix(columns).rstrip(SEPARATORS) or prefix
                while name in frame or any(name == group.name for group in groups):
                    name += " (one-hot)"
                groups.append(OneHotGroup(name, columns))
                flags = {key: flag for key, flag in flags.items() if key not in columns}
    return groups


def _as_flag(column: pd.Series) -> NDArray[np.bool_] | None:
    if column.dtype.kind not in "biuf":
        return None
    values = column.to_numpy(float, na_value=np.nan)
    ones = values == 1
    return ones if (ones | (values == 0)).all() else None


def _is_one_hot(flags: NDArray[np.bool_]) -> bool:
    per_row = flags.sum(axis=1)
    if per_row.max() > 1:
        return False
    # With a dropped level, two rare flags that never meet would pass too: ask for evidence.
    shares = flags.mean(axis=0)
    none = np.prod(1 - shares)
    exactly_one = sum(s * np.prod(np.delete(1 - shares, i)) for i, s in enumerate(shares))
    return bool(per_row.min() == 1 or len(flags) * (1 - none - exactly_one) >= CONVINCING_OVERLAP)


def _without_strays(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Drop the column that meets the most others, until no two meet."""
    as_numbers = flags.astype(np.float32)
    meets = (as_numbers.T @ as_numbers > 0) & ~np.eye(flags.shape[1], dtype=bool)
    kept = np.ones(flags.shape[1], bool)
    while meets.any():
        stray = meets.sum(axis=1).argmax()
        kept[stray] = meets[stray] = meets[:, stray] = False
    return np.flatnonzero(kept)


def _shared_prefix(names: list[str]) -> str:
    """The text that all names start with, up to and including its last separator."""
    common = os.path.commonprefix(names)  # noqa: RUF071 (these are names, not paths)
    return common[: max(map(common.rfind, SEPARATORS)) + 1]
