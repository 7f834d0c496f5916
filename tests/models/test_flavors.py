"""Real logged models give their own library's probabilities."""

import lightgbm as lgb
import mlflow
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost as xgb
from mlflow.models import infer_signature
from scipy.special import expit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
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

pytestmark = [pytest.mark.usefixtures("store"), pytest.mark.filterwarnings("ignore:Hint:")]

X = numbers(150)
y = coin_flips(X.a - X.b).astype(int)
THREE = pd.qcut(X.a + X.c, 3, labels=False)
LOANS, BAD = loans(200)


def explained(flavor, model, data, logging=None, y=None, **options):
    uri = log_model(flavor, model, **(logging or {})).model_uri
    return explain(uri, data, y, grid_points=5, **options)


def second(probabilities):
    return lambda rows: probabilities(rows)[:, 1]


@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_log_proba"])
def test_a_signed_scikit_learn_pipeline_whatever_its_pyfunc_method(method):
    model = pipeline(LogisticRegression()).fit(LOANS, BAD)
    logging = {"pyfunc_predict_fn": method, "signature": infer_signature(LOANS)}
    assert_pdp(explained(mlflow.sklearn, model, LOANS, logging), second(model.predict_proba), LOANS)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "model",
    [
        CalibratedClassifierCV(LinearSVC(), cv=2),
        CalibratedClassifierCV(LogisticRegression(), cv=2, method="isotonic"),
        GridSearchCV(RandomForestClassifier(5), {"max_depth": [2, 3]}, cv=2),
        SVC(probability=True),
    ],
    ids=["sigmoid", "isotonic", "search", "svc"],
)
def test_wrappers_and_a_margin_that_is_not_the_log_odds(model):
    result = explained(mlflow.sklearn, model.fit(X, y), X)
    assert_pdp(result, second(model.predict_proba), X)
    assert "margin" not in result.to_dict()["provenance"]["probability_source"]


def test_a_subclass_s_own_probabilities_are_not_bypassed():
    class Capped(LogisticRegression):
        def predict_proba(self, rows):
            return np.where((rows.a > 9).to_numpy()[:, None], 0.5, super().predict_proba(rows))

    result = explain(Capped().fit(X, y), X, grids={"a": [10]})
    assert output(result, "a")["pdp"][-1] == 0.5


def test_a_classifier_without_probabilities_gets_shares_of_labels_and_a_warning():
    model = LinearSVC().fit(X, np.where(y, "yes", "no"))
    with pytest.warns(PseudoOddsWarning, match="only labels"):
        result = explained(mlflow.sklearn, model, X)
    assert_pdp(result, lambda rows: model.predict(rows) == "yes", X)
    assert result.findings[0]["kind"] == "labels_only"
    assert result.summary[["odds_ratio", "importance"]].isna().all(axis=None)
    assert result.metrics == {"pseudo_odds/rows": 150}


@pytest.mark.parametrize("flavor", [mlflow.xgboost, mlflow.lightgbm])
def test_boosted_estimators_get_their_columns_in_the_training_order(flavor):
    data = X.rename(columns={"a": "net income"})
    model = (
        xgb.XGBClassifier(n_estimators=5)
        if flavor.__name__ == "mlflow.xgboost"
        else lgb.LGBMClassifier(n_estimators=5, verbose=-1)
    ).fit(data, y)
    for signature in (None, infer_signature(data)):
        result = explained(
            flavor, model, data.iloc[:, ::-1].assign(extra=1), {"signature": signature}
        )
        assert_pdp(result, second(model.predict_proba), data)
        assert set(result) == set(data)


@pytest.mark.parametrize(
    "objective", ["binary:logistic", "binary:logitraw", "multi:softprob", "multi:softmax"]
)
def test_xgboost_boosters_by_their_objective(objective):
    many = objective.startswith("multi")
    settings = {"objective": objective} | ({"num_class": 3} if many else {})
    booster = xgb.train(settings, xgb.DMatrix(X, THREE if many else y), 5)

    def probability(rows):
        margin = booster.predict(xgb.DMatrix(rows), output_margin=True)
        return softmax(margin, axis=1)[:, -1] if many else expit(margin)

    assert_pdp(explained(mlflow.xgboost, booster, X), probability, X, index=-1)


@pytest.mark.parametrize("objective", ["binary", "multiclass", "regression"])
def test_lightgbm_boosters_by_their_objective(objective):
    many = objective == "multiclass"
    settings = {"objective": objective, "verbose": -1, "num_class": 3 if many else 1}
    booster = lgb.train(settings, lgb.Dataset(X, THREE if many else y), 5)
    result = explained(mlflow.lightgbm, booster, X)
    assert_pdp(
        result,
        lambda rows: booster.predict(rows)[:, -1] if many else booster.predict(rows),
        X,
        index=-1,
    )
    assert result.to_dict()["provenance"]["task"] == objective


@pytest.mark.parametrize("kind", ["xgboost", "xgboost booster", "lightgbm", "pipeline"])
def test_text_arrives_as_the_training_categories_in_their_order(kind):
    trained_on = LOANS.astype({"job": pd.CategoricalDtype(["self", "office", "sales"])})
    model = xgb.XGBClassifier(n_estimators=8, enable_categorical=True)
    if kind == "lightgbm":
        model = lgb.LGBMClassifier(n_estimators=8, verbose=-1, min_data_per_group=5)
    if kind == "pipeline":
        scale = make_column_transformer((StandardScaler(), ["age"]), remainder="passthrough")
        model = make_pipeline(scale, model).set_output(transform="pandas")
    model.fit(trained_on, BAD)
    flavor = {"lightgbm": mlflow.lightgbm, "pipeline": mlflow.sklearn}.get(kind, mlflow.xgboost)
    rows = LOANS.job != "self"  # so that the data's own codes would be wrong
    logged = model.get_booster() if "booster" in kind else model
    result = explained(flavor, logged, LOANS[rows], {"signature": infer_signature(LOANS)})
    assert_pdp(result, second(model.predict_proba), trained_on[rows])
    assert np.ptp(output(result, "job")["pdp"]) > 0


@pytest.mark.parametrize("kind", ["formula", "probit", "matrix", "ols"])
def test_statsmodels(kind):
    data = sm.add_constant(X) if kind == "matrix" else X
    fit = {"formula": smf.logit, "probit": smf.probit, "ols": smf.ols}.get(kind)
    results = (
        fit("y ~ a + I(b**2)", X.assign(y=y)).fit()
        if fit
        else sm.GLM(y, data, sm.families.Binomial()).fit()
    )
    result = explained(mlflow.statsmodels, results, data)
    assert_pdp(result, results.predict, data)
    assert set(result) == ({"a", "b", "c"} if kind == "matrix" else {"a", "b"})


def test_a_binomial_formula_on_text_models_its_first_level():
    data = X.assign(outcome=np.where(y, "yes", "no"))
    results = smf.glm("outcome ~ a", data, family=sm.families.Binomial()).fit()
    result = explain(results, data, "outcome", grid_points=5)
    assert output(result, "a")["target_class"] == "yes"
    assert_pdp(result, lambda rows: 1 - results.predict(rows), data)


def risk(rows):
    return expit(rows["a"] - rows["b"]).to_numpy()


SHAPES = {
    "array": (lambda p: p, {"output_scale": "probability"}),
    "column": (lambda p: p[:, None], {"model_type": "classifier"}),
    "series": (lambda p: pd.Series(p), {"y": y}),
    "list": (lambda p: p.tolist(), {"y": y}),
    "matrix": (lambda p: np.c_[1 - p, p], {}),
    "second column": (lambda p: np.c_[1 - p, p], {"output": 1}),
    "frame": (lambda p: pd.DataFrame({"yes": p, "no": 1 - p}), {}),
    "prefixed": (
        lambda p: pd.DataFrame({"p_yes": p, "p_no": 1 - p}),
        {"y": np.where(y, "yes", "no")},
    ),
    "beside a label": (lambda p: pd.DataFrame({"label": p > 0.5, "0": 1 - p, "1": p}), {}),
    "named column": (
        lambda p: pd.DataFrame({"limit": 9 * p, "score": p}),
        {"output": "score", "y": y},
    ),
    "dict": (lambda p: {"label": p > 0.5, "probabilities": np.c_[1 - p, p]}, {}),
    "dict key": (
        lambda p: {"a": 1 - p / 2, "b": p},
        {"output": "b", "output_scale": "probability"},
    ),
    "list of dicts": (lambda p: [{"no": 1 - each, "yes": each} for each in p], {}),
    "logits": (lambda p: np.log(np.c_[1 - p, p]) + 3, {"output_scale": "log_odds"}),
    "reversed": (lambda p: np.c_[p, 1 - p], {"label_list": ["yes", "no"]}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_python_model_in_any_shape_of_output(shape):
    arrange, options = SHAPES[shape]

    class Custom(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return arrange(expit(model_input["a"] - model_input["b"]).to_numpy())

    assert_pdp(explained(mlflow.pyfunc, Custom(), X, **options), risk, X)


def test_a_python_model_s_own_code_and_params_are_part_of_it():
    class Capped(mlflow.pyfunc.PythonModel):
        def __init__(self, inner):
            self.inner = inner

        def predict(self, context, model_input, params=None):
            return self.inner.predict_proba(model_input)[:, 1].clip(max=params["cap"])

    inner = LogisticRegression().fit(X, y)
    logging = {"signature": infer_signature(X, params={"cap": 1.0})}
    uri = log_model(mlflow.pyfunc, Capped(inner), **logging).model_uri
    result = explain(uri, X, y, predict_params={"cap": 0.6})
    assert_pdp(result, lambda rows: inner.predict_proba(rows)[:, 1].clip(max=0.6), X)
    assert result.to_dict()["provenance"]["options"] == {"predict_params": ["cap"]}
    with pytest.raises(PseudoOddsError, match="does not declare 'limit'"):
        explain(uri, X, y, predict_params={"limit": 0.6})


def test_batches_keep_the_dtypes_that_a_signature_demands():
    class Sum(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            days = (model_input.when - pd.Timestamp("2020-01-01")).dt.days
            return (
                model_input[["long", "short", "single", "double", "flag"]].astype(float).sum(axis=1)
                + days
                + (model_input.text == "x")
            )

    steps = np.arange(60)
    signed = pd.DataFrame(
        {
            "long": steps % 7,
            "short": (steps % 5).astype("int32"),
            "single": (steps / 8).astype("float32"),
            "double": steps % 3 * 1.0,
            "flag": steps % 2 == 0,
            "text": np.where(steps % 4, "x", "y"),
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(steps, "D"),
        }
    )
    given = signed.astype(
        {
            "long": float,
            "short": "Int64",
            "single": float,
            "double": int,
            "flag": int,
            "text": "category",
        }
    )
    result = explained(
        mlflow.pyfunc,
        Sum(),
        given,
        {"signature": infer_signature(signed)},
        output_scale="value",
        derived={},
    )
    assert result.summary.effect_per_unit.dropna().tolist() == pytest.approx([1] * 6)
    with pytest.raises(PseudoOddsError, match="'long' the type int64"):
        explained(
            mlflow.pyfunc, Sum(), given.assign(long=0.5), {"signature": infer_signature(signed)}
        )


def test_a_tensor_signature_gets_arrays_of_its_dtype():
    class Tensor(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return model_input[:, 0] - model_input[:, 1]

    logging = {"signature": infer_signature(X.to_numpy("float32"))}
    assert_pdp(explained(mlflow.pyfunc, Tensor(), X, logging, output_scale="log_odds"), risk, X)


def test_a_loaded_pyfunc_a_path_and_the_estimator_give_the_same_curves(tmp_path):
    model = LogisticRegression().fit(X, y)
    mlflow.sklearn.save_model(model, tmp_path / "model", pip_requirements=[])
    for form in (tmp_path / "model", mlflow.pyfunc.load_model(str(tmp_path / "model"))):
        assert_same_curves(explain(form, X), explain(model, X))


@pytest.mark.parametrize("labels", [[False, True], ["bad", "good"], [1, 2], [-1, 1], [0.0, 1.0]])
def test_any_type_of_label_and_either_class(labels):
    targets = np.array(labels)[y]
    model = LogisticRegression().fit(X, targets)
    for position, options in (
        (1, {}),
        (0, {"pos_label": labels[0]}),
        (0, {"pos_label": str(labels[0])}),
    ):
        result = explain(model, X, targets, grid_points=3, **options)
        assert_pdp(result, lambda rows, column=position: model.predict_proba(rows)[:, column], X)
        assert repr(output(result, "a")["target_class"]) == repr(labels[position])


def test_several_targets_need_output_and_are_never_read_as_classes():
    labels = np.c_[y, THREE == 0, THREE == 2].astype(int)
    forest = RandomForestClassifier(5).fit(X, labels)
    boosted = xgb.XGBClassifier(n_estimators=3).fit(X, labels)
    linear = LinearRegression().fit(X, np.c_[risk(X), 1 - risk(X)])
    for model, expected in (
        (forest, lambda rows: forest.predict_proba(rows)[1][:, 1]),
        (boosted, lambda rows: boosted.predict_proba(rows)[:, 1]),
        (linear, lambda rows: linear.predict(rows)[:, 1]),
    ):
        with pytest.raises(PseudoOddsError, match="Choose one with output"):
            explain(model, X)
        assert_pdp(explain(model, X, output=1, grid_points=3), expected, X)


def test_one_column_for_text_targets_needs_its_class_named_rightly():
    targets = np.where(y, "bad", "good")
    with pytest.raises(PseudoOddsError, match="pos_label"):
        explain(risk, X, targets)
    with pytest.raises(PseudoOddsError, match="label_list"):
        explain(risk, X, targets, pos_label="good")
    assert_pdp(explain(risk, X, targets, pos_label="bad"), risk, X)
    assert_pdp(
        explain(risk, X, targets, label_list=["good", "bad"]), lambda rows: 1 - risk(rows), X
    )


def test_label_list_names_the_classes_of_a_model_trained_on_codes():
    model, targets = xgb.XGBClassifier(n_estimators=3).fit(X, y), np.where(y, "Yes", "No")
    with pytest.warns(PseudoOddsWarning, match="label_list"):
        assert output(explain(model, X, targets), "a")["observed"] == []
    figures = output(explain(model, X, targets, label_list=["No", "Yes"]), "a")
    assert figures["target_class"] == "Yes"
    assert sum(each["observed"] * each["rows"] for each in figures["observed"]) == pytest.approx(
        y.sum()
    )
