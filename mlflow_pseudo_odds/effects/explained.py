"""How much of the model the curves tell."""

import numpy as np

from mlflow_pseudo_odds.effects.curves import Measured


def explained_share(measured: Measured) -> float | None:
    """The squared correlation of the summed curves with the model, on the link's scale."""
    if not measured.scale.has_figures:
        return None
    told = sum(map(measured.own_effects, range(measured.plan.own_features)))
    weights = measured.kept_rows.weights
    shares = []
    for curves, actual in zip(np.asarray(told), measured.linear, strict=True):
        if np.ptp(actual) > measured.scale.rounding:
            (own, shared), (_, total) = np.cov(curves, actual, aweights=weights, ddof=0)
            varies = np.ptp(curves) > measured.scale.rounding
            shares.append(min(shared**2 / (own * total), 1.0) if varies else 0.0)
    return float(np.mean(shares)) if shares else None
