"""How much of the model the curves tell."""

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.effects.measured import Measured


def explained_share(measured: Measured) -> float | None:
    """The squared correlation of the summed curves with the log-odds, over the PDP rows."""
    if not measured.scale.has_figures:
        return None
    log_odds = np.concatenate(measured.totals.log_odds, axis=1)
    rows = measured.rows[: log_odds.shape[1]]
    told = sum(_read(measured, position, rows) for position in range(measured.plan.own_features))
    shares = []
    for curves, actual in zip(np.asarray(told), log_odds, strict=True):
        if np.ptp(actual) > measured.scale.rounding:
            (own, shared), (_, total) = np.cov(curves, actual, aweights=rows.weights, ddof=0)
            varies = np.ptp(curves) > measured.scale.rounding
            shares.append(min(shared**2 / (own * total), 1.0) if varies else 0.0)
    return float(np.mean(shares)) if shares else None


def _read(measured: Measured, position: int, rows: Rows) -> Floats:
    """(class, row): each row's place on a feature's curve. A level left out tells nothing."""
    feature, effects = measured.plan.features[position].feature, measured.effects(position)
    if not isinstance(feature, NumericFeature) or len(feature.grid) < 2:
        cells = feature.locate(rows.frame)
        return np.where(cells < 0, 0, effects[:, cells])
    positions, axis = feature.positions(rows.frame), feature.axis[feature.shown]
    curve, bounded = (
        effects[:, feature.shown],
        np.nan_to_num(positions, posinf=axis[-1], neginf=axis[0]),
    )
    # The end segments are extended, so that a straight line stays one beyond the grid.
    left = (np.searchsorted(axis, bounded) - 1).clip(0, len(axis) - 2)
    along = curve[:, left] + (np.diff(curve) / np.diff(axis))[:, left] * (bounded - axis[left])
    return np.where(np.isnan(positions), effects[:, [-1]], along)
