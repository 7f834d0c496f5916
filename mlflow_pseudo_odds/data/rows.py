"""The rows that are used, with their weights and targets."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.shuffle import shuffled
from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.options import Options


@dataclass(frozen=True)
class Rows:
    frame: pd.DataFrame
    weights: Floats
    targets: pd.Series | None

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, positions: Any) -> "Rows":
        targets = None if self.targets is None else self.targets.iloc[positions]
        return Rows(self.frame.iloc[positions], self.weights[positions], targets)

    def digest(self) -> str:
        """A fingerprint of the values, whatever their order and however they were stored."""
        columns = {name: _fingerprint(column) for name, column in self.frame.items()}
        return hashlib.sha256(repr(sorted(columns.items())).encode()).hexdigest()[:16]


def _fingerprint(column: pd.Series) -> int:
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, na_value=np.nan)
        return int(pd.util.hash_array(values).sum())
    codes, distinct = pd.factorize(column.astype(str) if column.dtype == object else column)
    hashes = pd.util.hash_array(np.array([*map(str, distinct), "nan"], object), categorize=False)
    return int(hashes[codes].sum())


def side_columns(y: Any, options: Options) -> list[str]:
    """The columns that are named as lying beside the model's inputs."""
    return [name for name in (y, options.sample_weights) if isinstance(name, str)]


def weighted_rows(table: Table, columns: list[str], y: Any, options: Options) -> Rows:
    """The table's rows that have any weight. `y` and the options may name columns."""
    if not isinstance(options, Options):  # TEMPORARY: until every caller passes the options
        options = Options(sample_weights=options)
    targets = _beside(table, y, "target")
    given = _beside(table, options.sample_weights, "sample_weights")
    if given is None:
        return Rows(table.frame[columns], np.ones(len(table.frame)), targets)
    weights = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    if not ((weights >= 0) & (weights < 1e100)).all():
        raise PseudoOddsError(
            "sample_weights must be numbers of 0 or more, below 1e100, none missing."
        )
    rows = Rows(table.frame[columns], weights, targets)
    return rows if weights.all() else rows[np.flatnonzero(weights)]


def draw(rows: Rows, table: Table, max_rows: int | None, seed: int) -> Rows:
    """Shuffle, always, because files come sorted, and keep the first `max_rows`."""
    if not len(rows):
        raise PseudoOddsError("Every row has a weight of 0. Check sample_weights.")
    if table.drawn_from is not None:
        return rows[: len(rows) - table.extra_rows][:max_rows]
    return rows[shuffled(len(rows), max_rows, seed)]


def _beside(table: Table, given: Any, role: str) -> pd.Series | None:
    """A value for each row, matched by position."""
    if given is None:
        return None
    if isinstance(given, str):
        return table.column(given, role)
    values = given if isinstance(given, pd.Series) else np.asarray(given)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.shape != (len(table.frame),):
        raise PseudoOddsError(
            f"The {role} must have one value for each of the {len(table.frame):,} rows, "
            f"but has the shape {values.shape}."
        )
    return pd.Series(values).set_axis(table.frame.index)
