"""Whatever a model returns becomes a table with a row per input row."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.data.feature import find
from mlflow_pseudo_odds.errors import PseudoOddsError, listing, unknown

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


def columns_at(output: Any, path: list[Any]) -> Parts:
    """The columns of the part that `path` leads to. The key of a single column is None."""
    for key in path:
        output = (parts(output) or {})[key]
    while (inner := parts(output)) is not None and len(inner) == 1:
        (output,) = inner.values()
    return {None: output} if inner is None else inner


def sum_to_one(columns: Parts) -> bool:
    arrays = [np.asarray(column) for column in columns.values()]
    if len(arrays) < 2 or any(array.dtype.kind != "f" or array.ndim != 1 for array in arrays):
        return False
    matrix = np.column_stack(arrays)
    matrix = matrix[~np.isnan(matrix).any(axis=1)]  # NaN gets its own message
    # Room for probabilities that the model rounds to two decimals.
    return bool((matrix >= 0).all() and (abs(matrix.sum(axis=1) - 1) < 0.011).all())


def selector(
    output: Any, wanted: int | str | None, may_be_classes: bool, all_are_classes: bool
) -> Callable[[Any], Parts]:
    """Decide, from one output, how to take the columns to explain from any other."""
    path: list[Any] = []
    while (inner := parts(output)) is not None and len(inner) == 1:
        ((key, output),) = inner.items()
        path.append(key)
        if wanted is not None and find(wanted, [key]) is not None:
            wanted = None
    if wanted is not None:
        return _at([*path, key_of(wanted, inner)])
    if inner is None or all_are_classes:
        return _at(path)
    if may_be_classes:
        # Probabilities may come beside a label: as a matrix of their own, or as the float columns.
        matrices = [key for key in inner if sum_to_one(columns_at(inner[key], []))]
        if len(matrices) == 1:
            return _at([*path, matrices[0]])
        floats = [key for key, part in inner.items() if np.asarray(part).dtype.kind == "f"]
        if sum_to_one({key: inner[key] for key in floats}):
            return lambda other: {k: v for k, v in columns_at(other, path).items() if k in floats}
    raise PseudoOddsError(
        f"The model returns several outputs ({listing(inner)}) that are not the probabilities of "
        "one set of classes. Choose one with output; if they are the classes' logits, pass "
        'output_scale="log_odds".'
    )


def key_of(wanted: int | str, available: Parts | None) -> Any:
    if available is None:
        raise PseudoOddsError(f"output={wanted!r}, but the model returns one column. Remove it.")
    keys = list(available)
    position = find(wanted, keys)
    if position is None and str(wanted).isdigit() and int(wanted) < len(keys):
        position = int(wanted)
    if position is None:
        raise unknown("output", wanted, keys)
    return keys[position]


def _at(path: list[Any]) -> Callable[[Any], Parts]:
    return lambda output: columns_at(output, path)
