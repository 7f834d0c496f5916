"""What happened against what the model predicted, along a feature."""

from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.effects.measured import Measured
from mlflow_pseudo_odds.results.curve import Observed

BINS = 10


def observed_bins(measured: Measured, position: int, output: int, min_rows: int) -> list[Observed]:
    feature, moments = measured.feature(position), measured.totals.get(position, "observed")
    if moments is None:
        return []
    # The moments hold the observed outputs, then the predicted ones.
    both = moments.mean[[output, output + len(moments.mean) // 2]]
    bins = []
    for cells in _bins(feature, moments.rows.tolist(), min_rows):
        if (rows := moments.rows[cells].sum()) >= min_rows:
            weights = moments.weight[cells]
            observed, predicted = both[:, cells] @ weights / weights.sum()
            middle = feature.label(cells[int(grids.quantiles(weights, 0.5))])
            bins.append(Observed(value=middle, rows=rows, observed=observed, predicted=predicted))
    return bins


def _bins(feature: Feature, rows: list[int], min_rows: int) -> list[list[int]]:
    cells, missing = (
        range(feature.shown.start, feature.shown.stop),
        [[cell] for cell in feature.missing_cell],
    )
    if feature.kind == "categorical":
        return [[cell] for cell in cells] + missing
    enough = max(min_rows, sum(rows[feature.shown]) / (BINS + 1) if len(cells) > BINS else 0)
    bins: list[list[int]] = [[]]
    for cell in cells:
        if sum(rows[each] for each in bins[-1]) >= enough:
            bins.append([])
        bins[-1].append(cell)
    if len(bins) > 1 and sum(rows[each] for each in bins[-1]) < max(min_rows, enough / 2):
        bins[-2:] = [bins[-2] + bins[-1]]
    return bins + missing
