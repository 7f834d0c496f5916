"""The numbers that a final estimator works with, for rows in any form."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.blocks import Block, Column
from mlflow_pseudo_odds.engines.interface import Unsupported
from mlflow_pseudo_odds.models.adapters import adapt
from mlflow_pseudo_odds.models.pipelines import library

LIGHTGBM_ZERO = float(np.float32(1e-35))  # it reads anything as small as this as 0


class Reading:
    def __init__(self, model: Any, example: Block, in_single: bool = False) -> None:
        """`in_single`: the model rounds every number to single precision."""
        is_xgboost = library(model) == "xgboost"
        self._has_wide_zero = library(model) == "lightgbm"
        if library(model) == "lightgbm" and not example.is_frame:
            # Only its estimators convert an array of objects themselves, to double precision.
            in_single = example.native.dtype.kind in ("biu" if hasattr(model, "fit") else "biuO")
        self._refuses_infinity = in_single and library(model) == "sklearn"
        self._dtype = np.float32 if in_single else np.float64
        marker = getattr(model, "missing", None) if is_xgboost else None
        self._missing = [] if pd.isna(marker) else [marker]
        self.zero_is_missing = is_xgboost and example.is_sparse  # the matrix leaves it out
        if self.zero_is_missing:
            self._missing.append(0)
        self._levels = _training_levels(model, example)

    def column(self, position: int, values: Column) -> Floats:
        if position in self._levels:
            codes = self._levels[position].get_indexer(np.asarray(values, object))
            return np.where(codes < 0, np.nan, codes)
        if not isinstance(values, np.ndarray):
            values = values.to_numpy(float, na_value=np.nan)
        return self._numbers(values)

    def matrix(self, rows: Block, positions: Sequence[int]) -> Floats:
        """(row, position)"""
        if rows.matrix is not None:
            return self._numbers(rows.matrix[:, list(positions)])
        matrix = np.empty((rows.count, len(positions)))
        for place, position in enumerate(positions):
            matrix[:, place] = self.column(position, rows.columns[position])
        return matrix

    def _numbers(self, values: Any) -> Floats:
        values = values.astype(self._dtype, copy=False)
        if self._refuses_infinity and np.isinf(values).any():
            raise Unsupported("the model takes no infinite value")
        if self._has_wide_zero:
            values = np.where(abs(values) <= LIGHTGBM_ZERO, 0, values)
        for marker in self._missing:
            values = np.where(values == marker, np.nan, values)
        return values.astype(float, copy=False)


def _training_levels(model: Any, example: Block) -> dict[int, pd.Index]:
    """A category reaches a booster as its position among the levels of training."""
    if library(model) not in ("xgboost", "lightgbm") or not example.is_frame:
        return {}
    frame = example.frame
    own = {p: d.categories for p, d in enumerate(frame.dtypes) if d.name == "category"}
    find = adapt(model, {}).inputs.categories if own else None
    known = find(frame.set_axis(frame.columns.map(str), axis=1)) if find else {}
    return {p: pd.Index(known.get(str(frame.columns[p]), own[p]), object) for p in own}
