"""The slopes of the log-odds, smoothed."""

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.results.curve import Slopes

STORED_SLOPES = 100


def smooth(values: Floats) -> Floats:
    """A centred rolling mean over a fifth of the values, with its ends extended."""
    width = max(len(values) // 5, 1)
    means = np.convolve(values, np.ones(width), "valid") / width
    return means[(np.arange(len(values)) - (width - 1) // 2).clip(0, len(means) - 1)]


def stored_slopes(feature: NumericFeature, values: Floats, slopes: Floats) -> Slopes:
    # Once there are too many to store, no stored value is a single one, such as the greatest.
    means_stored = (
        len(values) if len(values) <= STORED_SLOPES else min(STORED_SLOPES, len(values) // 2)
    )
    runs = np.arange(len(values)) * means_stored // len(values)

    def means(each: Floats) -> Floats:
        return np.bincount(runs, each) / np.bincount(runs)

    return Slopes(
        values=feature.stored(means(values)),
        raw=means(slopes).tolist(),
        smoothed=means(smooth(slopes)).tolist(),
    )
