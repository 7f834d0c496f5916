"""The slopes of the log-odds, smoothed."""

from typing import Any

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.effects.published import published, smooth
from mlflow_pseudo_odds.results.curve import Published, Slopes

STORED_SLOPES = 100


def slopes_of(
    measured: Measured, position: int, in_full: bool
) -> tuple[list[Slopes | None], list[Published | None]]:
    """For each class, the slopes to store, and with `in_full` the article's own figures."""
    feature, moments = measured.feature(position), measured.totals.get(position, "slopes")
    none: list[Any] = [None] * len(measured.classes)
    if not isinstance(feature, NumericFeature) or moments is None:
        return none, none
    values, slopes = feature.distinct[moments.rows > 0], moments.mean[:, moments.rows > 0]
    runs = np.arange(len(values)) * min(len(values), STORED_SLOPES) // len(values)
    places, merged = np.unique(feature.rounded(_means(runs, values)), return_inverse=True)
    runs, stored = merged[runs], feature.stored(places)
    return [
        Slopes(
            values=stored,
            raw=_means(runs, raw).tolist(),
            smoothed=_means(runs, smooth(raw)).tolist(),
        )
        for raw in slopes
    ], [published(values, raw, feature.median) for raw in slopes] if in_full else none


def _means(runs: Positions, values: Floats) -> Floats:
    return np.bincount(runs, values) / np.bincount(runs)
