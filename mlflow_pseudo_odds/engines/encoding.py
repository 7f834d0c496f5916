"""Running a pipeline's steps once on the rows and once on the values, not on every combination."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from mlflow_pseudo_odds.engines.interface import Sweep, Unsupported, layers
from mlflow_pseudo_odds.models.inputs import Layout
from mlflow_pseudo_odds.models.pipelines import Column, Trace, library, prepared
from mlflow_pseudo_odds.models.predictor import running_the_model


@dataclass(frozen=True)
class EncodedSweep:
    columns: NDArray[np.intp]
    """The encoded columns that the sweep sets."""
    values: NDArray[Any]
    """(value, column)"""
    shared: int
    picked: int


class Encoder:
    """Gives the matrix that the final estimator sees. A raw column is a set of its columns."""

    def __init__(self, layout: Layout, steps: list[Any], final: Any, rows: pd.DataFrame) -> None:
        fitted_on = getattr(steps[0], "feature_names_in_", None) if steps else None
        names = layout.columns if fitted_on is None else list(map(str, fitted_on))
        trace = Trace()
        columns = trace.through(steps, [Column(position) for position in range(len(names))])
        if columns is None:
            raise Unsupported(f"{trace.obstacle} is not known to treat each column alone")
        self._layout, self._steps = layout, steps
        self.example = layout.cast(rows.iloc[:1])
        self._encoded_columns = defaultdict(list)
        for position, column in enumerate(columns):
            self._encoded_columns[names[column.source]].append(position)
        self.width = len(columns)
        # XGBoost reads what a sparse matrix leaves out as missing, not as 0.
        self._absent = np.nan if library(final) == "xgboost" else 0.0

    def transform(self, rows: pd.DataFrame) -> Any:
        """Cast rows as the steps leave them: an array, a sparse matrix or a frame."""
        with running_the_model():
            encoded = prepared(self._steps, self._layout.present(rows))
        if encoded.shape != (len(rows), self.width):
            raise Unsupported("the pipeline's steps give other columns than their structure says")
        return encoded.tocsc() if sparse.issparse(encoded) else encoded

    def rows(self, rows: pd.DataFrame) -> NDArray[Any]:
        return self._matrix(self.transform(self._layout.cast(rows)))

    def sweeps(self, sweeps: Sequence[Sweep]) -> list[EncodedSweep]:
        """No step mixes columns, so one table can hold the values of many sweeps side by side."""
        values = [self._layout.cast(sweep.values) for sweep in sweeps]
        encoded_sweeps = {}
        for layer in layers(frame.columns for frame in values):
            length = np.arange(max(len(values[position]) for position in layer))
            given = dict(self.example.items())
            for position in layer:
                given.update(values[position].items())
            side_by_side = {
                name: pd.Series(column.array.take(length % len(column)), dtype=column.dtype)
                for name, column in given.items()
            }
            encoded = self.transform(pd.DataFrame(side_by_side, copy=False))
            encoded = encoded if sparse.issparse(encoded) else self._matrix(encoded)
            for position in layer:
                sweep, names = sweeps[position], values[position].columns
                columns = np.array([c for n in names for c in self._encoded_columns[n]], np.intp)
                own = self._matrix(encoded[: len(sweep.values), columns])
                encoded_sweeps[position] = EncodedSweep(columns, own, sweep.shared, sweep.picked)
        return [encoded_sweeps[position] for position in range(len(sweeps))]

    def _matrix(self, encoded: Any) -> NDArray[Any]:
        if sparse.issparse(encoded):
            stored = encoded.tocoo()
            matrix = np.full(encoded.shape, self._absent, np.result_type(encoded.dtype, np.float32))
            matrix[stored.row, stored.col] = stored.data
            return matrix
        if isinstance(encoded, pd.DataFrame):
            columns = [_numbers(column) for _, column in encoded.items()]
            return np.array(columns).T
        encoded = np.asarray(encoded)
        return encoded if encoded.dtype.kind == "f" else encoded.astype(float)


def _numbers(column: pd.Series) -> NDArray[Any]:
    """A category column reaches a booster as its codes."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return np.where(codes < 0, np.nan, codes)
    return column.to_numpy(np.float32 if column.dtype == np.float32 else float, na_value=np.nan)
