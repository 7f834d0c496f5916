"""Holding a model that was taken out of its pyfunc to the pyfunc's own answers."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.models.adapters.base import WITHOUT_CLASSES, Adapter
from mlflow_pseudo_odds.models.inputs import Inputs
from mlflow_pseudo_odds.models.outputs.columns import Columns
from mlflow_pseudo_odds.models.predictor import Predictor


def differs_from_pyfunc(
    adapter: Adapter, predictor: Predictor, frame: pd.DataFrame, scores: Floats
) -> bool:
    """`scores` are the predictor's, for the cast rows of `frame`."""
    if adapter.registered is None:
        return False

    def rows() -> Any:
        return predictor.layout.present(frame.copy())

    try:
        output = adapter.registered.predict(_with_unused(rows(), adapter.registered.inputs))
        first = np.asarray(next(iter(Columns().of(output).values())))
    except Exception:  # some cannot be called at all, such as a signed one on category columns
        return False
    with suppress(Exception):  # it has another shape, or holds labels
        answers = predictor.reader.read(predictor.reader.select(output), len(frame))
        if answers.shape == scores.shape and abs(answers - scores).max() <= predictor.tolerance:
            return False
    if adapter.scale in WITHOUT_CLASSES:
        return True
    likeliest = scores.argmax(axis=1)
    codes = [likeliest, np.array(adapter.classes or range(scores.shape[1]), object)[likeliest]]
    if any(np.array_equal(first, each) for each in codes if scores.shape[1] > 1):
        return False
    with suppress(Exception):
        if adapter.labels is not None:
            own = next(iter(Columns().of(adapter.labels(rows())).values()))
            return not np.array_equal(first, own)
    return True


def _with_unused(rows: Any, signature: Inputs) -> Any:
    """A signature may ask for more columns than the model takes. Any value must then do."""
    if not isinstance(rows, pd.DataFrame):
        return rows
    lacking = signature.types.keys() - map(str, rows.columns) - signature.optional
    for name in lacking:
        kind = {"string": "U1", "datetime64": "M8[ns]"}.get(signature.types[name])
        rows[signature.labels[name]] = np.zeros(len(rows), kind or signature.types[name])
    return rows
