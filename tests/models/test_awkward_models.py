"""Models whose classes, columns or missing values are easily taken the wrong way."""

import lightgbm as lgb
import mlflow
import numpy as np
import pandas as pd
import pydantic
import pytest
import statsmodels.api as sm
import xgboost as xgb
from mlflow.models import infer_signature
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import (
    assert_pdp,
    assert_same_curves,
    coin_flips,
    loans,
    log_model,
    numbers,
    output,
    pipeline,
)

from mlflow_pseudo_odds import PseudoOddsError, PseudoOddsWarning, explain

pytestmark = pytest.mark.filterwarnings("ignore:Hint:")

X = numbers(300)
y = coin_flips(2 * X.a)
TEXT = np.where(y, "yes", "no")
LOANS, BAD = loans(300)


def risk(rows):
    return expit(2 * rows.a).to_numpy()


def frame(**columns):
    return lambda rows: pd.DataFrame({name: make(risk(rows)) for name, make in columns.items()})


def same(p):
    return p


def other(p):
    return 1 - p


@pytest.mark.parametrize(
    ("model", "targets", "options", "explained"),
    [
        (frame(label=np.round, p_0=other, p_1=same), y, {}, 1),
        (frame(label=np.round, p_0=other, p_1=same), y, {"output": "p_0"}, 0),
        (frame(p_0=other), y, {}, 1),
        (frame(p_no=other, limit=np.sqrt), TEXT, {"output": "p_no"}, "no"),
        (frame(output_0=same), y, {}, 1),
        (frame(yes=same, no=other), TEXT, {"label_list": ["no", "yes"]}, "yes"),
        (frame(p_1=same, p_0=other), None, {}, 1),
        (risk, pd.Series(pd.Categorical(y, [1, 0])), {}, 1),
        (
            lambda rows: np.c_[1 - risk(rows), risk(rows)].astype(object),
            pd.Series(pd.Categorical(TEXT, ["yes", "no"])),
            {},
            "yes",
        ),
    ],
)
def test_the_class_is_never_the_wrong_way_round(model, targets, options, explained):
    figures = output(explain(model, X, targets, features=["a"], **options), "a")
    assert figures["target_class"] == explained
    assert np.log(figures["odds_ratio_per_unit"]) == pytest.approx(
        2 if explained in (1, "yes") else -2
    )


@pytest.mark.parametrize("model", [risk, xgb.XGBClassifier(n_estimators=3).fit(X, y)])
def test_a_label_list_that_the_targets_contradict_is_refused(model):
    with pytest.raises(PseudoOddsError, match="lower, not higher"):
        explain(model, X, TEXT, label_list=["yes", "no"])


def test_a_single_label_does_not_say_what_the_classes_are():
    with pytest.raises(PseudoOddsError, match="one label for every row"):
        explain(lambda rows: ["no"] * len(rows), X)


def test_many_probabilities_rounded_to_two_decimals():
    model = LogisticRegression().fit(X, pd.qcut(X.a, 6, labels=False))
    assert len(explain(lambda rows: model.predict_proba(rows).round(2), X).summary) == 3 * 6


def test_a_multinomial_logit_keeps_its_labels():
    results = sm.MNLogit(pd.qcut(X.a + X.b, 3, labels=False) + 1, X[["a", "c"]]).fit(disp=0)
    assert_pdp(
        explain(results, X, pos_label=1, grid_points=3),
        lambda rows: results.predict(rows[["a", "c"]])[0],
        X,
    )


def test_custom_objectives_need_their_scale():
    def objective(labels, margins):
        return expit(margins) - np.asarray(labels), np.ones(len(labels)) / 4

    light = lgb.LGBMClassifier(
        objective=objective, n_estimators=20, learning_rate=0.5, verbose=-1
    ).fit(X, y)
    booster = xgb.train({}, xgb.DMatrix(X, y), 5, obj=lambda margins, _: objective(y, margins))
    for model, margin in (
        (light, lambda rows: light.predict(rows, raw_score=True)),
        (booster, lambda rows: booster.predict(xgb.DMatrix(rows))),
    ):
        with pytest.raises(PseudoOddsError, match="output_scale"):
            explain(model, X, model_type="classifier")
        assert_pdp(
            explain(model, X, output_scale="log_odds", grid_points=3),
            lambda rows, f=margin: expit(f(rows)),
            X,
        )


def test_a_booster_trained_on_numbers_gets_a_category_s_values_not_its_codes():
    data = X.assign(a=X.a.round().clip(-2, 2) * 10 + 30)
    booster = xgb.train({"objective": "binary:logistic"}, xgb.DMatrix(data, y), 5)
    assert_same_curves(
        explain(booster, data.astype({"a": "category"})), explain(booster, data, categorical=["a"])
    )


def test_an_encoder_that_saw_none_for_missing_gets_none():
    with_none = LOANS.assign(job=LOANS.job.astype(object).where(LOANS.job.notna(), None))
    model = pipeline(LogisticRegression()).fit(with_none, BAD)
    expected = model.predict_proba(
        with_none.assign(job=pd.Series([None] * len(BAD), dtype=object))
    )[:, 1].mean()
    for engine in ("auto", "model"):
        assert output(explain(model, LOANS, engine=engine), "job")["missing"][
            "pdp"
        ] == pytest.approx(expected)


@pytest.mark.parametrize("wrapper", [CalibratedClassifierCV, TunedThresholdClassifierCV, None])
def test_training_levels_are_found_behind_wrappers(wrapper):
    trained_on = LOANS.astype({"job": "category"})
    inner = lgb.LGBMClassifier(n_estimators=5, verbose=-1)
    model = (wrapper(inner, cv=2) if wrapper else HistGradientBoostingClassifier(max_iter=5)).fit(
        trained_on, BAD
    )
    assert_pdp(
        explain(model, LOANS, grid_points=3),
        lambda rows: model.predict_proba(rows)[:, 1],
        trained_on,
    )
    with pytest.warns(PseudoOddsWarning, match="'SALES'"):
        explain(model, LOANS.assign(job=LOANS.job.str.upper()), grid_points=3)


def test_a_column_that_the_pipeline_drops_need_not_be_in_the_data():
    columns = make_column_transformer(("passthrough", ["a", "b"]))
    model = make_pipeline(columns, StandardScaler(), LogisticRegression()).fit(X, y)
    result = explain(model, X[["a", "b"]], grid_points=3)
    assert_pdp(result, lambda rows: model.predict_proba(rows)[:, 1], X)
    assert result.to_dict()["provenance"]["engine"] == "linear"


@pytest.mark.usefixtures("store")
def test_an_integer_tensor_signature_does_not_truncate():
    whole = X.round().astype(int).to_numpy()
    uri = log_model(
        mlflow.sklearn, LogisticRegression().fit(whole, y), signature=infer_signature(whole)
    ).model_uri
    with pytest.raises(PseudoOddsError, match="int64, which cannot hold"):
        explain(uri, X)


@pytest.mark.usefixtures("store")
def test_a_signature_with_integer_labels_takes_an_array():
    class ByLabel(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return 2 * model_input[0]

    uri = log_model(
        mlflow.pyfunc, ByLabel(), signature=infer_signature(pd.DataFrame(X.to_numpy()))
    ).model_uri
    assert output(explain(uri, X.to_numpy(), output_scale="value"), 0)[
        "effect_per_unit"
    ] == pytest.approx(2)


@pytest.mark.usefixtures("store")
def test_a_python_model_with_type_hints():
    class Row(pydantic.BaseModel):
        a: float
        b: float

    class Hinted(mlflow.pyfunc.PythonModel):
        def predict(self, model_input: list[Row], params=None) -> list[float]:
            return [2 * each.a for each in model_input]

    result = explain(
        log_model(mlflow.pyfunc, Hinted()).model_uri, X[:40], output_scale="value", grid_points=3
    )
    assert set(result) == {"a", "b"}
    assert output(result, "a")["effect_per_unit"] == pytest.approx(2)
