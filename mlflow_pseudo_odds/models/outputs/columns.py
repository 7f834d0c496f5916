"""Whatever a model returns becomes a table with a row per input row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.data.feature import find
from mlflow_pseudo_odds.errors import PseudoOddsError, unknown

Parts = dict[Any, Any]


def parts(output: Any) -> Parts | None:
    """The named or numbered parts of an output, each with an entry per row. None for one column."""
    if hasattr(output, "to_pandas"):
        output = output.to_pandas()
    if isinstance(output, pd.DataFrame):
        return dict(output.items())
    if isinstance(output, Mapping):
        return dict(output)
    first: Any = next(iter(output), None)
    if isinstance(first, Mapping):
        return parts(pd.DataFrame(list(output)))
    if isinstance(output, tuple) or (isinstance(output, list) and np.ndim(first) == 2):
        return dict(enumerate(output))  # several outputs, or a matrix for each target
    if np.ndim(first) == 0:
        return None
    matrix = np.asarray(output.tolist() if isinstance(output, pd.Series) else output)
    return dict(enumerate(np.moveaxis(matrix, 1, 0)))


@dataclass(frozen=True)
class Columns:
    """Where in a model's output the columns to explain are."""

    path: tuple[Any, ...] = ()
    """The keys that lead to them. A part that holds only one other is opened without a key."""
    keys: tuple[Any, ...] | None = None
    """Which of the columns there. None takes all."""

    def of(self, output: Any) -> Parts:
        """By key. A single column has the last name on the way to it, or None."""
        columns = _opened(output, None)
        for key in self.path:
            columns = _opened(columns[key], key)
        return columns if self.keys is None else {key: columns[key] for key in self.keys}


def _opened(output: Any, name: Any) -> Parts:
    while (inner := parts(output)) is not None and len(inner) == 1:
        ((key, output),) = inner.items()
        name = key if isinstance(key, str) else name
    return inner or {name: output}


def class_columns(output: Any) -> Columns | None:
    """The columns that sum to 1: all of them, those beside a label, or a matrix among the parts."""
    columns = Columns().of(output)
    if sum_to_one(columns):
        return Columns()
    if len(columns) < 2:
        return None
    matrices = [key for key in columns if sum_to_one(Columns((key,)).of(output))]
    if len(matrices) == 1:
        return Columns((matrices[0],))
    floats = {key: column for key, column in columns.items() if _is_floats(column)}
    fractions = {key: column for key, column in floats.items() if np.any(np.asarray(column) % 1)}
    return next(
        (Columns(keys=tuple(each)) for each in (floats, fractions) if sum_to_one(each)), None
    )


def sum_to_one(columns: Parts) -> bool:
    if len(columns) < 2 or not all(map(_is_floats, columns.values())):
        return False
    matrix = np.column_stack(list(columns.values())).astype(float)
    matrix = matrix[~np.isnan(matrix).any(axis=1)]  # NaN gets its own message
    leeway = min(0.0051 * len(columns), 0.05)  # for a model that rounds to two decimals
    return bool((matrix > -1e-4).all() and (abs(matrix.sum(axis=1) - 1) < leeway).all())


def _is_floats(column: Any) -> bool:
    return parts(column) is None and pd.api.types.infer_dtype(np.asarray(column)) == "floating"


def key_of(wanted: int | str, columns: Parts) -> Any:
    """The key that the `output` option names, by name or by position."""
    keys = list(columns)
    position = find(wanted, keys)
    if position is None and str(wanted).isdigit() and int(wanted) < len(keys):
        position = int(wanted)
    if position is None and keys == [None]:
        raise PseudoOddsError(f"output={wanted!r}, but the model returns one column. Remove it.")
    if position is None:
        raise unknown("output", wanted, keys)
    return keys[position]
