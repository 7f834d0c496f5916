"""Flavors that need a heavy install, and a model served in its own environment."""

import os
import sys
from importlib.metadata import version
from pathlib import Path

import mlflow
import numpy as np
import pytest
import torch
from catboost import CatBoostClassifier, CatBoostRanker, CatBoostRegressor, Pool
from click.testing import CliRunner
from mlflow.models import infer_signature
from onnxruntime import InferenceSession
from scipy.special import expit, softmax
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from support import assert_pdp, coin_flips, loans, log_model, numbers, output, pipeline

from mlflow_pseudo_odds import Explanation, PseudoOddsError, explain
from mlflow_pseudo_odds.cli import main

pytestmark = [pytest.mark.usefixtures("store"), pytest.mark.filterwarnings("ignore:Hint:")]

X = numbers(150)
y = coin_flips(X.a - X.b)
LOANS, BAD = loans(200)
QUIET = {"verbose": False, "allow_writing_files": False}


@pytest.mark.parametrize("classes", [2, 3, None])
def test_catboost_with_its_own_categories(classes):
    data = LOANS.fillna({"job": "none"})
    model = (CatBoostClassifier if classes else CatBoostRegressor)(
        10, cat_features=["job"], **QUIET
    )
    model.fit(data, np.array(list("xyz"))[data.age % classes] if classes else BAD)
    uri = log_model(mlflow.catboost, model, signature=infer_signature(data)).model_uri
    result = explain(uri, data.iloc[:, ::-1], grid_points=5)
    assert_pdp(
        result,
        lambda rows: model.predict_proba(rows)[:, -1] if classes else model.predict(rows),
        data,
        index=-1,
    )


def test_catboost_s_codes_keep_their_zeros_in_a_file(tmp_path):
    data = X.assign(c=np.where(y, "010", np.where(X.c > 0, "001", "002")))
    model = CatBoostClassifier(10, cat_features=["c"], **QUIET).fit(data, y)
    data.to_csv(tmp_path / "rows.csv", index=False)
    result = explain(log_model(mlflow.catboost, model).model_uri, tmp_path / "rows.csv")
    assert result["c"].to_dict()["grid"] == ["001", "002", "010"]
    assert_pdp(result, lambda rows: model.predict_proba(rows)[:, 1], data)


def test_catboost_one_against_all():
    model = CatBoostClassifier(10, loss_function="MultiClassOneVsAll", **QUIET)
    model.fit(X, y + (X.c > 0) + 5)
    for options in ({}, {"output": 0}):
        result = explain(model, X, grid_points=3, **options)
        assert output(result, "a")["target_class"] == 5
        assert_pdp(result, lambda rows: model.predict_proba(rows)[:, 0], X)


def test_a_catboost_ranker_predicts_no_target():
    model = CatBoostRanker(10, **QUIET).fit(X, y, group_id=np.arange(len(X)) // 10)
    result = explain(model, X, y, grid_points=3)
    assert_pdp(result, model.predict, X)
    assert output(result, "a")["observed"] == []


@pytest.mark.parametrize(
    ("loss", "family"),
    [("Poisson", "rate"), ("Tweedie:variance_power=1.5", "mean"), ("Cox", "hazard")],
)
def test_catboost_s_log_links_with_a_baseline_as_offset(loss, family):
    offset = X.c.to_numpy() / 3
    model = CatBoostRegressor(10, loss_function=loss, **QUIET).fit(X, y + 1, baseline=offset)
    result = explain(log_model(mlflow.catboost, model).model_uri, X, offset=offset, grid_points=3)
    assert result.to_dict()["provenance"]["family"] == family
    assert_pdp(
        result, lambda rows: model.predict(Pool(rows, baseline=offset), "Exponent"), X, atol=1e-5
    )


@pytest.mark.parametrize("trees", [20, 50, 100, 500])
@pytest.mark.parametrize("zipmap", [True, False])
def test_an_onnx_forest_s_rounding_neither_sets_the_clip_nor_refuses_it(trees, zipmap):
    matrix = X.to_numpy("float32")
    forest = RandomForestClassifier(trees, random_state=0).fit(matrix, (X.a > 0).astype(int))
    session = InferenceSession(
        to_onnx(forest, matrix, options={"zipmap": zipmap}).SerializeToString()
    )
    result, expected = (explain(each, matrix, grid_points=4, pairs=0) for each in (session, forest))
    assert output(result, "x0")["odds_ratio"] == pytest.approx(
        output(expected, "x0")["odds_ratio"], rel=0.01
    )


@pytest.mark.parametrize("zipmap", [True, False])
def test_onnx_with_and_without_zipmap(zipmap):
    matrix, labels = X.to_numpy("float32"), np.where(y, "yes", "no")
    model = LogisticRegression().fit(matrix, labels)
    uri = log_model(mlflow.onnx, to_onnx(model, matrix, options={"zipmap": zipmap})).model_uri
    result = explain(uri, X, labels, grid_points=5)
    assert_pdp(result, lambda rows: model.predict_proba(rows.to_numpy())[:, 1], X)
    assert output(result, "a")["target_class"] == "yes"


def test_onnx_with_an_input_for_each_column():
    data = LOANS.dropna().astype(
        {"income": "float32", "age": "float32", "debt": "float32", "job": object}
    )
    model = pipeline(LinearRegression()).fit(data, BAD[data.index])
    model = make_pipeline(*model)
    uri = log_model(mlflow.onnx, to_onnx(model, data)).model_uri
    assert_pdp(
        explain(uri, data.iloc[:, ::-1], model_type="regressor", grid_points=5),
        model.predict,
        data,
        atol=1e-5,
    )


@pytest.mark.parametrize("outputs", [1, 3])
def test_pytorch_logits(outputs):
    torch.manual_seed(0)
    network = torch.nn.Sequential(
        torch.nn.Linear(3, 8), torch.nn.Tanh(), torch.nn.Linear(8, outputs)
    )

    def probability(rows):
        logits = network(torch.tensor(rows.to_numpy("float32"))).detach().numpy()
        return expit(logits) if outputs == 1 else softmax(logits, axis=1)[:, -1]

    uri = log_model(mlflow.pytorch, network, input_example=X.to_numpy("float32")[:2]).model_uri
    for model in (uri, network):
        assert_pdp(
            explain(model, X, output_scale="log_odds", grid_points=5), probability, X, index=-1
        )
    with pytest.raises(PseudoOddsError, match="output_scale"):
        explain(uri, X)


@pytest.mark.parametrize("interface", ["evaluator", "command line"])
def test_a_served_model_gives_the_second_class_not_the_first_column(
    interface, monkeypatch, tmp_path
):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    model = pipeline(LogisticRegression()).fit(LOANS, BAD)
    uri = log_model(
        mlflow.sklearn,
        model,
        signature=infer_signature(LOANS),
        pyfunc_predict_fn="predict_proba" if interface == "evaluator" else "predict_log_proba",
        pip_requirements=[
            f"{name}=={version(name)}" for name in ("mlflow", "scikit-learn", "pandas")
        ],
    ).model_uri
    if interface == "evaluator":
        with mlflow.start_run() as run:
            mlflow.models.evaluate(
                uri,
                LOANS.assign(bad=BAD),
                targets="bad",
                model_type="classifier",
                evaluators=["pseudo_odds"],
                env_manager="uv",
            )
        result = Explanation.load(f"runs:/{run.info.run_id}/pseudo_odds")
    else:
        LOANS.to_csv(tmp_path / "loans.csv", index=False)
        flags = ["--env-manager", "uv", "--output-dir", str(tmp_path / "out")]
        finished = CliRunner().invoke(main, ["explain", uri, str(tmp_path / "loans.csv"), *flags])
        assert finished.exit_code == 0, finished.output
        result = Explanation.load(tmp_path / "out")
    assert "served" in result.to_dict()["provenance"]["probability_source"]
    assert_pdp(result, lambda rows: model.predict_proba(rows)[:, 1], LOANS)
