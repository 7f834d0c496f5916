"""`explain_rows` and its two tables, against XGBoost's `pred_contribs` on the same rows."""

import numpy as np
import xgboost

from benchmarks.cases import ESTIMATORS, fitted, synthetic
from benchmarks.measuring import header, in_fresh_process, line, timed, with_peak_memory
from mlflow_pseudo_odds import explain_rows


def ours(model, rows, data):
    result = explain_rows(model, rows, data)
    return result.summary, result.totals


def theirs(model, rows):
    encoded = xgboost.DMatrix(model[:-1].transform(rows))
    return model[-1].get_booster().predict(encoded, pred_contribs=True)


def race(count):
    X, y = synthetic(count + 3_000, 20)
    data, rows = X[:3_000], X[3_000:]
    model = fitted(ESTIMATORS["XGBoost"](), data, y[:3_000])
    explain_rows(model, data[:100], data, engine="fast")  # loads the libraries
    memory, (_, totals) = with_peak_memory(lambda: ours(model, rows, data))
    np.testing.assert_allclose(totals.prediction, model.predict_proba(rows)[:, 1], atol=1e-5)
    our_seconds = timed(lambda: ours(model, rows, data), repeats=3)[0]
    their_seconds = timed(lambda: theirs(model, rows))[0]
    line(f"{count:,} x 20", our_seconds, their_seconds, their_seconds / our_seconds, memory)


def main():
    header("Rows", "Ours, s", "pred_contribs, s", "Ratio", "Our peak, MB")
    for count in (1_000, 100_000):
        in_fresh_process(race, count)
