"""The default `evaluate` call against a loop of `PartialDependenceDisplay` and `log_figure`."""

import os

import mlflow

from benchmarks.cases import ESTIMATORS, churn, fitted, synthetic
from benchmarks.measuring import header, in_fresh_process, line, timed
from benchmarks.store import evaluate, logged, scratch_store


def display_loop(uri, X, grids):
    """On as many rows as our PDP takes, and our grids."""
    from matplotlib import pyplot
    from sklearn.inspection import PartialDependenceDisplay

    model, text = mlflow.sklearn.load_model(uri), list(X.select_dtypes(exclude="number"))
    with mlflow.start_run():
        for feature, grid in grids.items():
            display = PartialDependenceDisplay.from_estimator(
                model,
                X[:2_000],
                [feature],
                custom_values={feature: grid},
                categorical_features=text,
                kind="average" if feature in text else "both",  # it draws no ICE for levels
                subsample=50,
            )
            mlflow.log_figure(display.figure_, f"{feature}.png")
            pyplot.close(display.figure_)


def first_and_warm(uri, X, y, grids, cache=None):
    """Our seconds, or with `grids` the loop's, in a process that has only opened the store."""
    if cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
    mlflow.search_experiments()

    def work():
        return display_loop(uri, X, grids) if grids else evaluate(uri, X, y)

    return timed(work)[0], timed(work, repeats=1 if grids else 3)[0]


def main():
    from mlflow_pseudo_odds import explain

    header("XGBoost pipeline on", "Call", "Ours, s", "The loop, s", "Ratio")
    with scratch_store() as folder:
        for name, (X, y) in {"churn": churn(2_000), "synthetic": synthetic(500, 5)}.items():
            model = fitted(ESTIMATORS["XGBoost"](), X, y)
            uri, shape = logged(mlflow.sklearn, model), f"{name}, {len(X):,} x {X.shape[1]}"
            grids = {feature: c.grid for feature, c in explain(model, X).result.curves.items()}
            their_first, their_warm = in_fresh_process(first_and_warm, uri, X, y, grids)
            compiling, _ = in_fresh_process(first_and_warm, uri, X, y, None, str(folder / name))
            first, warm = in_fresh_process(first_and_warm, uri, X, y, None, str(folder / name))
            line(shape, "first ever, compiling", compiling, their_first, their_first / compiling)
            line(shape, "first in a process", first, their_first, their_first / first)
            line(shape, "warm", warm, their_warm, their_warm / warm)
            without = timed(lambda u=uri, X=X, y=y: evaluate(u, X, y, pairs=0), repeats=5)[0]
            default = timed(lambda u=uri, X=X, y=y: evaluate(u, X, y), repeats=5)[0]
            line(
                shape, f"warm, with pairs: {default / without - 1:+.0%} on pairs=0", default, "", ""
            )
