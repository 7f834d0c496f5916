"""The rows that are used, with their weights and targets."""

import hashlib
from dataclasses import dataclass, replace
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
    """Times the exposure, where there is one."""
    targets: pd.Series | None
    """Per unit of exposure, where there is one."""
    exposure: Floats | None = None
    offset: Floats | None = None

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, positions: Any) -> "Rows":
        targets = None if self.targets is None else self.targets.iloc[positions]
        exposure, offset = (
            None if a is None else a[positions] for a in (self.exposure, self.offset)
        )
        return Rows(self.frame.iloc[positions], self.weights[positions], targets, exposure, offset)

    def digest(self) -> str:
        """A fingerprint of the values, whatever their order and however they were stored."""
        columns = {name: _fingerprint(column) for name, column in self.frame.items()}
        return hashlib.sha256(repr(sorted(columns.items())).encode()).hexdigest()[:16]


def _fingerprint(column: pd.Series) -> int:
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, na_value=np.nan)
        return int(pd.util.hash_array(values).sum())
    is_mixed = column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) != "string"
    codes, distinct = pd.factorize(column.astype(str) if is_mixed else column)
    hashes = pd.util.hash_array(np.array([*map(str, distinct), "nan"], object), categorize=False)
    return int(hashes[codes].sum())


def side_columns(y: Any, options: Options) -> list[str]:
    """The columns that are named as lying beside the model's inputs."""
    given = (y, options.sample_weights, options.exposure, options.offset)
    return [name for name in given if isinstance(name, str)]


def weighted_rows(table: Table, columns: list[str], y: Any, options: Options) -> Rows:
    """The table's rows that have any weight. `y` and the options may name columns."""
    targets = _beside(table, y, "target")
    given = _numbers(table, options.sample_weights, "sample_weights", least=0)
    exposure = _numbers(table, options.exposure, "exposure", least=0)
    offset = _numbers(table, options.offset, "offset", least=-np.inf, where=exposure)
    weights = np.ones(len(table.frame)) if given is None else given
    if exposure is not None:
        weights = weights * exposure
        targets = None if targets is None else _per_unit(targets, exposure)
    rows = Rows(table.frame[columns], weights, targets, exposure, offset)
    rows = rows if weights.all() else rows[np.flatnonzero(weights)]
    if rows.offset is None or rows.exposure is None:
        return rows
    # A booster gets its exposure as an offset. Its rate is what it predicts for an exposure of 1.
    is_exposure = np.allclose(rows.offset, np.log(rows.exposure), rtol=0, atol=1e-5)
    return replace(rows, offset=np.zeros(len(rows))) if is_exposure else rows


def _numbers(
    table: Table, given: Any, role: str, least: float, where: Floats | None = None
) -> Floats | None:
    """Checked in every row, or in those where `where` is not 0."""
    values = _beside(table, given, role)
    if values is None:
        return None
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    checked = numbers if where is None else numbers[where != 0]
    if values.dtype.kind in "mM" or not ((checked >= least) & (abs(checked) < 1e100)).all():
        bounds = "numbers of 0 or more, below 1e100" if least == 0 else "finite numbers"
        raise PseudoOddsError(f"{role} must be {bounds}, none missing.")
    return numbers


def _per_unit(totals: pd.Series, exposure: Floats) -> pd.Series:
    numbers = pd.to_numeric(totals, errors="coerce").astype(float)
    if (numbers.isna() & totals.notna()).any():
        raise PseudoOddsError("With exposure the targets are totals, so they must be numbers.")
    return numbers / np.where(exposure > 0, exposure, np.nan)


def draw(rows: Rows, table: Table, max_rows: int | None, seed: int) -> Rows:
    """Shuffle, always, because files come sorted, and keep the first `max_rows`."""
    if not len(rows):
        raise PseudoOddsError("Every row has a weight of 0. Check sample_weights and exposure.")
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
