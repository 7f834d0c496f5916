"""Holding a model that was taken out of its pyfunc to the pyfunc's own answers."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.models.adapters.base import WITHOUT_CLASSES, Adapter
from mlflow_pseudo_odds.models.outputs.columns import Columns
from mlflow_pseudo_odds.models.predictor import Predictor


def differs_from_pyfunc(
    adapter: Adapter, predictor: Predictor, frame: pd.DataFrame, scores: Floats
) -> bool:
    """`scores` are the predictor's, for the cast rows of `frame`."""
    assert adapter.registered is not None

    def rows() -> Any:
        return predictor.layout.present(frame.copy())

    try:
        output = adapter.registered.predict(rows())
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
