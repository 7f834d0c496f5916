"""The data as it was given, in one shape."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mlflow_pseudo_odds.errors import PseudoOddsError, listing, unknown

SPARSE_CELLS = 200_000_000


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    """It keeps the user's index, which a model may read. Everything else goes by position."""
    name: str | None = None
    drawn_from: int | None = None
    """Set when `frame` is already a shuffled draw from a larger table, to that table's length."""
    extra_rows: int = 0
    """So many last rows are no part of the draw: they hold the larger table's extremes, levels
    and gaps."""
    was_array: bool = False
    sparse: Any = None
    """The sparse matrix that `frame` spells out."""
    labels: dict[str, Hashable] = field(default_factory=dict)
    """The original column labels, such as integers, by their names as text."""
    spark: Any = None
    """The Spark DataFrame that `frame` is drawn from, where all of its rows are to be used."""
    truncated: bool = False
    """MLflow kept only the first rows of a Spark DataFrame."""

    def column(self, name: str, role: str) -> pd.Series:
        if name not in self.frame:
            raise unknown(f"{role} column", name, self.frame.columns)
        return self.frame[name]


def as_table(data: Any) -> Table:
    """A table whose columns have distinct names as text. The caller's object is never changed."""
    table = data if isinstance(data, Table) else _wrap(data)
    names = [str(label) for label in table.frame.columns]
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise PseudoOddsError(
            f"The data repeats the column {listing(repeated)}. Rename or drop it."
        )
    if table.frame.empty:
        lack = "columns" if len(table.frame) else "rows"
        raise PseudoOddsError(f"The data has no {lack}. Pass the rows to explain the model on.")
    frame = table.frame.copy(deep=False)
    frame.columns = pd.Index(names)
    return replace(table, frame=frame, labels=dict(zip(names, table.frame.columns, strict=True)))


def _wrap(data: Any) -> Table:
    if isinstance(data, pd.DataFrame):
        return Table(data)
    if hasattr(data, "to_pandas"):  # Polars and Arrow
        return Table(data.to_pandas())
    if (
        isinstance(data, list)
        and len({np.shape(row) for row in data}) == 1
        and np.ndim(data[0]) == 1
    ):
        data = pd.DataFrame(data).to_numpy()  # keeps numbers beside text as numbers
    if not (isinstance(data, np.ndarray) or sparse.issparse(data)) or data.ndim != 2:
        raise PseudoOddsError(
            f"The data must be a DataFrame or a two-dimensional array, not {type(data).__name__}."
        )
    names = [f"x{position}" for position in range(data.shape[1])]
    if not sparse.issparse(data):
        return Table(pd.DataFrame(data, columns=names), was_array=True)
    if data.shape[0] * data.shape[1] > SPARSE_CELLS:
        raise PseudoOddsError(
            f"The sparse matrix has over {SPARSE_CELLS:,} cells, counting its zeros. Pass a random "
            f"draw of at most {SPARSE_CELLS // data.shape[1]:,} rows."
        )
    frame = pd.DataFrame(data.toarray(), columns=names, copy=False)
    return Table(frame, was_array=True, sparse=data.tocsr())
