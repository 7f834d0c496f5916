"""Rows in whatever form a step or a model takes them: a frame, an array or a sparse matrix."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from mlflow_pseudo_odds.arrays import Positions
from mlflow_pseudo_odds.engines.interface import Selected, Unsupported

MOST_VALUES = 4_000_000  # in one call of a step or a model
WIDEST_SPARSE = 200  # beyond this, filling in the zeros of every changed row costs too much
# XGBoost tells a stored zero from a cell left out, so in dense rows this stands for the former.
STORED_ZERO = 1e-37

Column = Any  # a one-dimensional array, NumPy's or pandas'
Made = TypeVar("Made")


class Edit(NamedTuple):
    """New values for a run of rows in one column."""

    column: int
    start: int
    values: Column


class Remembering:
    """Keeps what was made of it, for as long as it lives."""

    @cached_property
    def made(self) -> dict[object, Any]:
        return {}

    def once(self, maker: object, make: Callable[[], Made]) -> Made:
        if maker not in self.made:
            self.made[maker] = make()
        return self.made[maker]


class Origin(NamedTuple):
    """The block of a whole table, from which some rows were cut."""

    whole: "Block"
    rows: Selected
    held: dict[object, int]
    """For all the blocks that were made of that table, their makers and sizes."""


class Block(Remembering):
    def __init__(self, native: Any, origin: Origin | None = None) -> None:
        self.origin = origin
        self.is_sparse = sparse.issparse(native)
        if not (self.is_sparse or isinstance(native, pd.DataFrame | pd.Series | np.ndarray)):
            raise Unsupported(f"a step gives its rows as a {type(native).__name__}")
        self.native = native
        self.frame = native.to_frame() if isinstance(native, pd.Series) else native
        self.is_frame = isinstance(self.frame, pd.DataFrame)
        self.count: int = native.shape[0]
        self.width: int = native.shape[1] if native.ndim > 1 else 1

    @cached_property
    def matrix(self) -> Any:
        """(row, column), or None for a frame whose columns are not all of one kind of number."""
        if self.is_sparse:
            stored = self.native.tocoo()
            matrix = np.zeros(stored.shape, np.result_type(stored.dtype, np.float32))
            matrix[stored.row, stored.col] = np.where(stored.data == 0, STORED_ZERO, stored.data)
            return matrix
        if not self.is_frame:
            return np.asarray(self.native).reshape(self.count, self.width)
        dtype, *others = set(self.frame.dtypes) or [None]
        is_uniform = not others and isinstance(dtype, np.dtype) and dtype.kind in "iuf"
        return self.frame.to_numpy() if is_uniform else None

    @cached_property
    def columns(self) -> Sequence[Column]:
        if self.matrix is not None:
            return self.matrix.T
        return [array_of(column) for _, column in self.frame.items()]

    def select(self, positions: Any) -> "Block":
        """One position, not in a list, gives one dimension."""
        if self.is_frame:
            return Block(self.frame.iloc[:, positions])
        return Block((self.native.tocsr() if self.is_sparse else self.native)[:, positions])

    def part(self, rows: Selected, held: dict[object, int]) -> "Block":
        """Labels that only count the rows count from 0 again."""
        if not self.is_frame:
            native = (self.native.tocsr() if self.is_sparse else self.native)[rows]
        elif isinstance(self.frame.index, pd.RangeIndex):
            native = self.native.iloc[rows].reset_index(drop=True)
        else:
            native = self.native.iloc[rows]
        return Block(native, Origin(self, rows, held))

    def differing(self, other: "Block", rows: Positions) -> list[int]:
        """The columns that are not the `same` as in those rows of another block."""
        own, others = self.matrix, other.matrix
        if own is None or others is None or own.dtype != others.dtype or own.dtype.kind != "f":
            pairs = enumerate(zip(self.columns, other.columns, strict=True))
            return [place for place, (now, before) in pairs if not same(now, before.take(rows))]
        bits = f"u{own.itemsize}"  # all at once, since a matrix's columns lie far apart
        return np.flatnonzero((own.view(bits) != others[rows].view(bits)).any(axis=0)).tolist()

    def unlabelled(self) -> "Block":
        return Block(self.native.reset_index(drop=True)) if self.is_frame else self

    def through(self, transform: Callable[[Any], Any]) -> "Block":
        """What a step makes of the rows. It gets a copy, which it is free to edit."""
        return Block(transform(self.native.copy()))

    def changed(self, own: Positions, edits: Sequence[Edit]) -> Any:
        """Fresh rows in the same form: those at `own`, with edits that come in order of rows.

        They keep their labels, unless these only count the rows.
        """
        dtypes = {edit.values.dtype for edit in edits}
        is_mixed = self.is_frame and (self.matrix is None or dtypes - {self.matrix.dtype})
        rows: Any = (self._by_column if is_mixed else self._as_matrix)(own, edits)
        if self.is_sparse:
            return sparse.csr_matrix(rows)
        if not self.is_frame:
            return rows if self.native.ndim > 1 else rows[:, 0]
        rows = pd.DataFrame(rows, copy=False)
        is_counted = isinstance(self.frame.index, pd.RangeIndex)
        rows.index = pd.RangeIndex(len(own)) if is_counted else self.frame.index.take(own)
        rows.columns = self.frame.columns
        return rows if self.native.ndim > 1 else rows.iloc[:, 0]

    def _as_matrix(self, own: Positions, edits: Sequence[Edit]) -> Any:
        """One block, which a model converts without a copy."""
        given = [np.asarray(edit.values) for edit in edits]
        dtype = np.result_type(self.matrix.dtype, *{values.dtype for values in given})
        matrix = self.once("by row", lambda: np.ascontiguousarray(self.matrix)).take(own, axis=0)
        matrix = matrix.astype(dtype, copy=False)
        for edit, values in zip(edits, given, strict=True):
            matrix[edit.start : edit.start + len(values), edit.column] = values
        return matrix

    def _by_column(self, own: Positions, edits: Sequence[Edit]) -> dict[int, pd.Series]:
        of_column = defaultdict(list)
        for edit in edits:
            of_column[edit.column].append(edit)
        columns = {}
        for position, column in enumerate(self.columns):
            parts, done = [], 0
            for edit in of_column[position]:
                parts += [column.take(own[done : edit.start]), edit.values]
                done = edit.start + len(edit.values)
            parts.append(column.take(own[done:]))
            columns[position] = series_of(joined(parts))
        return columns


def array_of(column: pd.Series) -> Column:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def series_of(column: Column) -> pd.Series:
    return pd.Series(column, dtype=column.dtype, copy=False)  # or objects would become text


def joined(parts: Sequence[Column]) -> Column:
    """The parts end to end, as a copy unless there is only one."""
    parts = [part for part in parts if len(part)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    if all(part.dtype == parts[0].dtype for part in parts):
        return type(parts[0])._concat_same_type(parts)
    return array_of(pd.concat(map(series_of, parts), ignore_index=True))


def same(first: Column, second: Column) -> bool:
    """Equal in every row, where missing equals missing."""
    if first.dtype != second.dtype:
        return False
    if not isinstance(first, np.ndarray):
        return first is second or first.equals(second)
    if first.dtype == object:
        return first.tobytes() == second.tobytes() or series_of(first).equals(series_of(second))
    bits = f"u{first.itemsize}" if first.dtype.kind in "fmM" else first.dtype
    return bool((first.view(bits) == second.view(bits)).all())
