"""What happened against what the model predicted, along a feature."""

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.results.curve import Observed

BINS = 10


def observed_bins(measured: Measured, position: int, min_rows: int) -> list[list[Observed]]:
    """For each class."""
    feature, moments = measured.feature(position), measured.totals.get(position, "observed")
    bins = bins_of(feature, moments.rows.tolist(), min_rows) if moments else []
    if not moments or not bins:
        return [[] for _ in measured.classes]
    member = np.zeros((feature.cells, len(bins)))
    for column, cells in enumerate(bins):
        member[cells, column] = 1
    weight = moments.weight @ member
    observed, predicted = np.split(moments.mean * moments.weight @ member / weight, 2)
    squared = measured.totals[position, "observed_error"]
    off_centre = (squared.mean - observed @ member.T) ** 2
    error = np.sqrt((squared.m2 + squared.weight * off_centre) @ member) / weight
    low, high = measured.scale.interval(observed, error, weight**2 / (squared.weight @ member))
    places = [
        {"value": feature.label(middle_of(cells, moments.weight)), "rows": int(rows)}
        for cells, rows in zip(bins, moments.rows @ member, strict=True)
    ]
    return [
        [
            Observed(**place, observed=seen, predicted=said, low=least, high=most)
            for place, (seen, said, least, most) in zip(places, figures, strict=True)
        ]
        for figures in np.stack([observed, predicted, low, high], axis=-1).tolist()
    ]


def middle_of(cells: list[int], weights: Floats) -> int:
    return cells[int(grids.quantiles(weights[cells], 0.5))] if len(cells) > 1 else cells[0]


def bins_of(feature: Feature, rows: list[int], min_rows: int) -> list[list[int]]:
    """About ten runs of neighbouring cells, or one for each level. None has under `min_rows`."""
    cells = range(feature.cells)[feature.shown]
    bins = [[cell] for cell in cells]
    if feature.kind != "categorical":
        enough = max(min_rows, sum(rows[feature.shown]) / (BINS + 1) if len(cells) > BINS else 0)
        bins, held = [[]], 0
        for cell in cells:
            if held >= enough:
                bins.append([])
                held = 0
            bins[-1].append(cell)
            held += rows[cell]
        if len(bins) > 1 and held < max(min_rows, enough / 2):
            bins[-2:] = [bins[-2] + bins[-1]]
    bins += [[cell] for cell in feature.apart]
    return [each for each in bins if sum(rows[cell] for cell in each) >= min_rows]
