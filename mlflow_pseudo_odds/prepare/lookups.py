"""A model may look a whole number up, and fail on the round values of its grid."""

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.data.selection import Selection
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.models.predictor import Predictor

_REASON = "The model fails on values of it that are not in the data, as if it looked them up."


def without_lookups(selection: Selection, rows: Rows, predictor: Predictor) -> Selection:
    if predictor.is_rowwise:  # the numbers that its library looks up are levels
        return selection
    trials = {
        feature.name: trial
        for feature in selection.features
        if isinstance(feature, NumericFeature) and len(trial := _new_values(feature, rows))
    }
    if not trials or _can_score(trials, rows, predictor):
        return selection
    for name, trial in trials.items():
        if not _can_score({name: trial}, rows, predictor):
            selection = selection.without(name, _REASON)
    if not selection.features:
        raise PseudoOddsError(f"No feature can be explained. {name!r}: {_REASON}")
    return selection


def _new_values(feature: NumericFeature, rows: Rows) -> pd.DataFrame:
    if (feature.distinct % 1).any():
        return pd.DataFrame()
    return feature.values.take(
        np.flatnonzero(~np.isin(feature.axis, feature.positions(rows.frame)))
    )


def _can_score(trials: dict[str, pd.DataFrame], rows: Rows, predictor: Predictor) -> bool:
    """All at once, in rows that are otherwise the data's own."""
    frame = rows.frame.iloc[: max(map(len, trials.values()))].copy()
    for trial in trials.values():
        for name, column in trial.items():
            frame[name] = column.array.take(np.arange(len(frame)) % len(column))
    try:
        predictor.scores(predictor.layout.cast(frame))
    except PseudoOddsError:
        return False
    return True
