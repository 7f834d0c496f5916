"""Work that is done once and then reused gives what doing it again would."""

import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from support import assert_pdp, assert_same_curves, explain_log_odds, loans, numbers, pipeline
from threadpoolctl import threadpool_info, threadpool_limits
from xgboost import XGBClassifier

from mlflow_pseudo_odds import explain
from mlflow_pseudo_odds.engines import entry, recall


def stepped(rows):
    return 3.0 * (rows.a > 0.437) * (1 + (rows.b > 0)) + 0.2 * rows.c


def test_a_narrowed_step_scores_only_its_new_points_again():
    X, sent = numbers(1500), []

    def model(rows):
        sent.append(len(rows))
        return stepped(rows)

    result = explain_log_odds(model, X, pairs=0, grid_points=10)
    grid = np.array(result["a"].to_dict()["grid"])
    assert np.diff(grid)[grid.searchsorted(0.437) - 1] < 0.05
    assert sent[-1] <= 5 * len(X)  # the rows as they are, and at each side of the two steps
    assert_pdp(result, lambda rows: 1 / (1 + np.exp(-stepped(rows))), X, atol=1e-12)


@pytest.mark.parametrize("pdp_rows", [400, None])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("engine", ["fast", "model"])
def test_recalled_scores_are_those_of_scoring_afresh(monkeypatch, engine, classes, pdp_rows):
    X = numbers(900).assign(group=np.resize(["x", "y"], 900))
    y = (X.a > 0.437) * (1 + (X.b > 0) * (classes - 2))
    X.loc[::17, "a"] = np.nan
    model = pipeline(XGBClassifier(n_estimators=8)).fit(X, y)
    options = {"engine": engine, "pdp_rows": pdp_rows, "grid_points": 10, "by": "group"}
    options["sample_weights"] = 1 + X.c.abs()
    recalled, again = explain(model, X, **options), []

    def afresh(self, engine, sweeps, added):
        again.extend(added)
        return engine.prepare(sweeps)

    monkeypatch.setattr(recall.Recall, "resumed", afresh)
    assert_same_curves(recalled, explain(model, X, **options))
    assert again


@pytest.mark.parametrize("index", [None, np.arange(600)[::-1] // 2], ids=["counted", "repeated"])
def test_parts_cut_from_the_encoded_table_are_those_encoded_alone(monkeypatch, index):
    X, y = loans()
    X = X if index is None else X.set_axis(index)
    ratio = FunctionTransformer(lambda rows: rows.assign(ratio=rows.income / rows.age))
    model = make_pipeline(ratio, pipeline(XGBClassifier(n_estimators=10))).fit(X, y)
    options = {"engine": "fast", "pdp_rows": 250, "pairs": [("age", "job")], "grid_points": 8}
    shared = explain(model, X, **options)
    monkeypatch.setattr(entry, "SHARED_ROWS", 0)
    alone = explain(model, X, **options)
    assert shared.to_dict()["provenance"]["engine"] == "trees"
    assert_same_curves(shared, alone)
    assert shared.to_dict()["pairs"] == alone.to_dict()["pairs"]


def test_a_step_that_joins_by_position_gets_rows_counted_from_zero():
    def with_product(rows):
        rows = pd.DataFrame(rows, columns=list("abc"))
        return rows.join(pd.Series(rows.a.to_numpy() * rows.b.to_numpy(), name="product"))

    X = numbers(500)
    steps = StandardScaler(), FunctionTransformer(with_product), FunctionTransformer(np.tanh)
    model = make_pipeline(*steps, LinearRegression()).fit(X, X.a * X.b)
    fast, slow = (explain(model, X, pdp_rows=200, engine=each) for each in ("fast", "model"))
    assert fast.to_dict()["provenance"]["engine"] == "linear"
    assert_same_curves(fast, slow)


def test_branches_that_run_in_other_processes_may_edit_their_input():
    X = numbers(400).to_numpy(copy=True)
    X[::3, 0] = np.nan
    union = make_union(SimpleImputer(copy=False), MissingIndicator(), n_jobs=2)
    model = make_pipeline(union, LogisticRegression()).fit(
        X.copy(), np.isnan(X[:, 0]) ^ (X[:, 1] > 1)
    )
    result = explain(model, X, features=["x1"], grid_points=3)
    table = pd.DataFrame(X).add_prefix("x")
    assert_pdp(result, lambda rows: model.predict_proba(rows.to_numpy(copy=True))[:, 1], table)


def test_a_costly_step_sees_the_table_only_a_few_times():
    X, seen = numbers(3000), []

    def costly(rows):
        seen.append(len(rows))
        return rows

    columns = make_column_transformer((FunctionTransformer(costly), ["c"]), remainder="passthrough")
    model = make_pipeline(make_union(columns), StandardScaler(), LinearRegression()).fit(X, X.a)
    seen.clear()
    explain(model, X, features=["a", "b"])
    assert sum(seen) < 3.5 * len(X)  # twice to see whether it reads the index, and once to score


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_the_model_and_the_caller_keep_their_blas_threads():
    X, seen = numbers(300), set()

    def model(rows):
        seen.update(blas_threads())
        return rows.a * rows.b

    with threadpool_limits(2, "blas"):
        explain_log_odds(model, X)
        assert seen == {2}
        linear = LogisticRegression().fit(X, X.a > X.b)
        jobs = [threading.Thread(target=explain, args=(linear, X)) for _ in range(4)]
        for job in jobs:
            job.start()
        for job in jobs:
            job.join()
        assert blas_threads() == {2}
