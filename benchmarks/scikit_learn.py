"""All of `explain` against `partial_dependence(kind="both", method="brute")`, warm."""

from statistics import geometric_mean

import numpy as np
from sklearn.inspection import partial_dependence

from benchmarks.cases import ESTIMATORS, churn, fitted, synthetic
from benchmarks.measuring import header, in_fresh_process, line, timed, with_peak_memory
from mlflow_pseudo_odds import explain

ORDINARY = list(ESTIMATORS)[:5]
OTHER_SIZES = [
    ("XGBoost", 500, 5),
    ("logistic regression", 500, 5),
    ("XGBoost, depth 2", 3_000, 20),
    ("XGBoost, depth 12", 3_000, 20),
    ("XGBoost", 1_000, 200),
    ("XGBoost", 100_000, 5),
    ("logistic regression", 100_000, 5),
]


def ours(model, X):
    return explain(model, X, max_rows=None, pdp_rows=None, pairs=0)


def theirs(model, X, result):
    """Their PDP on our grids, after checking that it is ours."""
    text = list(X.select_dtypes(exclude="number")) or None
    for feature in result:
        curve = result.result.curves[feature]
        found = partial_dependence(
            model,
            X,
            [feature],
            custom_values={feature: curve.grid},
            categorical_features=text,
            kind="both",
            method="brute",
        )
        np.testing.assert_allclose(curve.outputs[0].pdp, found["average"][0], atol=1e-5)


def race(name, size):
    X, y = synthetic(*size) if size else churn()
    model = fitted(ESTIMATORS[name](), X, y)
    explain(model, X[:100], engine="fast")  # loads the libraries
    memory, result = with_peak_memory(lambda: ours(model, X))
    our_seconds = timed(lambda: ours(model, X), repeats=5)[0]
    their_seconds = timed(lambda: theirs(model, X, result))[0]
    shape = f"{'synthetic' if size else 'churn'}, {len(X):,} x {X.shape[1]}"
    line(name, shape, our_seconds, their_seconds, their_seconds / our_seconds, memory)
    return their_seconds / our_seconds


def main():
    header("Model, in a pipeline", "Data", "Ours, s", "scikit-learn, s", "Ratio", "Our peak, MB")
    for size in (None, (3_000, 20)):
        ratios = [in_fresh_process(race, name, size) for name in ORDINARY]
        line("**geometric mean of the five**", "", "", "", geometric_mean(ratios), "")
    for name, *size in OTHER_SIZES:
        in_fresh_process(race, name, size)
