"""What is explained is the registered model, on rows as the user has them."""

import lightgbm as lgb
import mlflow
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost as xgb
from mlflow.models import infer_signature
from scipy import sparse
from scipy.special import expit
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import IsolationForest, StackingClassifier, VotingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import OneClassSVM
from support import assert_pdp, coin_flips, loans, log_model, loop_pdp, numbers, output, pipeline

from mlflow_pseudo_odds import PseudoOddsError, PseudoOddsWarning, explain
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.study import prepare

pytestmark = [pytest.mark.usefixtures("store"), pytest.mark.filterwarnings("ignore:Hint:")]

X = numbers(200)
y = coin_flips(2 * X.a - X.b)
LOANS, BAD = loans(200)
QUICK = {"grid_points": 3, "pairs": 0}
LIGHT = {"n_estimators": 5, "verbose": -1}


def second(model):
    return lambda rows: model.predict_proba(rows)[:, 1]


def source(result):
    return result.to_dict()["provenance"]["probability_source"]


@pytest.mark.parametrize("form", ["microseconds", "text", "file"])
def test_dates_reach_a_signed_model_in_nanoseconds(form, tmp_path):
    days = pd.to_timedelta((X.a * 300).round(), "D")
    data = pd.DataFrame({"opened": (pd.Timestamp("2020-01-01") + days).astype("M8[ns]")})
    as_years = FunctionTransformer(lambda rows: rows.astype("int64") / 3e16 - 52)
    model = make_pipeline(as_years, LogisticRegression()).fit(data, y)
    uri = log_model(mlflow.sklearn, model, signature=infer_signature(data)).model_uri
    data.to_csv(tmp_path / "rows.csv", index=False)
    given = {"microseconds": data.astype("M8[us]"), "text": data.astype(str)}
    result = explain(uri, given.get(form, tmp_path / "rows.csv"), **QUICK)
    assert_pdp(result, second(model), data)
    assert "pyfunc" not in source(result)


def test_a_pyfunc_that_differs_from_the_model_inside_it_has_the_last_word():
    model = LinearRegression().fit(X, X.a)
    loaded = mlflow.pyfunc.load_model(log_model(mlflow.sklearn, model).model_uri)
    assert "pyfunc" not in source(explain(loaded, X, **QUICK))
    loaded.predict = lambda rows, params: model.predict(rows).clip(0)
    result = explain(loaded, X, **QUICK)
    assert_pdp(result, lambda rows: rows.a.clip(0), X)
    assert "pyfunc" in source(result)


def test_a_threshold_of_its_own_does_not_cost_a_classifier_its_probabilities():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.1).fit(X, y)
    assert_pdp(explain(log_model(mlflow.sklearn, model).model_uri, X, **QUICK), second(model), X)


def test_xgboost_s_parameters_act_or_are_refused():
    model = xgb.XGBRegressor(n_estimators=6, objective="count:poisson").fit(X, y)
    params = {"output_margin": True, "iteration_range": [0, 3], "shrink": 2}
    uri = log_model(mlflow.xgboost, model, signature=infer_signature(X, params=params)).model_uri
    assert_pdp(
        explain(uri, X, **QUICK),
        lambda rows: model.predict(rows, output_margin=True, iteration_range=(0, 3)),
        X,
    )
    for form in (uri, model):
        with pytest.raises(PseudoOddsError, match=r"Unknown XGBoost parameter.*'shrink'"):
            explain(form, X, predict_params={"shrink": 3})


BUREAU = pd.Series(np.random.default_rng(3).normal(size=len(X)), [f"id{n}" for n in range(len(X))])


def looks_up(rows):
    return rows.a + BUREAU[rows.index].to_numpy()


def joins(rows):
    return rows.join(BUREAU.rename("bureau")).join(rows.a.rename("again")).eval("again + bureau")


def averages_by_label(rows):
    return rows.a.groupby(level=0).transform("mean") + BUREAU[rows.index].to_numpy()


@pytest.mark.parametrize("model", [looks_up, joins, averages_by_label])
def test_changed_rows_keep_their_labels_with_repeats_or_without(model):
    data = X[["a", "b"]].round().set_axis(BUREAU.index)  # rows that differ only in their labels
    result = explain(model, data, output_scale="log_odds", **QUICK)
    assert_pdp(result, lambda rows: expit(looks_up(rows)), data)


def test_a_model_that_reads_one_label_of_a_plain_count():
    def model(rows):
        return rows.a + 9 * (rows.index == 5)

    data = numbers(1000)[["a", "b"]].round()
    assert_pdp(explain(model, data, output_scale="value", **QUICK), model, data)


def test_a_pipeline_of_its_library_s_own_steps_is_probed_in_one_call(monkeypatch):
    model, calls = pipeline(LogisticRegression()).fit(LOANS, BAD), []
    transform = model[0].transform
    monkeypatch.setattr(model[0], "transform", lambda rows: calls.append(1) or transform(rows))
    with prepare(model, LOANS, None, Options()):
        assert len(calls) == 1


def test_a_wide_table_is_probed_on_fewer_rows(monkeypatch):
    monkeypatch.setattr("mlflow_pseudo_odds.models.outputs.probing.PROBE_CELLS", 900)
    sizes, options = [], Options(output_scale="value")
    with prepare(lambda rows: sizes.append(len(rows)) or rows.a, numbers(2000), None, options):
        assert max(sizes) <= 400


def test_a_model_that_needs_its_rows_counted_from_0_gets_them_so():
    def model(rows):
        doubled = pd.DataFrame({"doubled": 2 * rows.a.to_numpy()})
        return pd.concat([rows, doubled], axis=1).eval("doubled + b")

    assert_pdp(explain(model, X, output_scale="value", **QUICK), model, X)


def test_a_two_level_index_with_repeats():
    data = LOANS.set_index([np.arange(200) // 4, np.arange(200) % 2])
    model = pipeline(LogisticRegression()).fit(data, BAD)
    assert_pdp(explain(model, data, BAD, by="job", grid_points=3), second(model), LOANS)


@pytest.mark.parametrize("engine", ["fast", "model"])
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array])
def test_a_booster_trained_on_sparse_rows_gets_sparse_rows(form, engine):
    counts = pd.DataFrame(np.random.default_rng(0).poisson(0.7, (200, 2)) * 1.0).add_prefix("x")
    matrix = sparse.csr_matrix(counts)
    model = xgb.XGBClassifier(n_estimators=5).fit(matrix, coin_flips(3 * (counts.x0 > 0) - 1))
    result = explain(model, form(matrix), engine=engine)
    assert_pdp(result, lambda rows: second(model)(sparse.csr_matrix(rows)), counts)
    model.get_booster().feature_names = list(counts)  # it then takes a frame
    named = explain(model, form(matrix), engine=engine)
    assert output(named, "x0")["pdp"] == pytest.approx(output(result, "x0")["pdp"])
    matrix.data[0] = 0
    with pytest.raises(PseudoOddsError, match="stores some zeros"):
        explain(model, matrix)


@pytest.mark.parametrize("dtype", ["boolean", object])
@pytest.mark.parametrize("kind", ["lightgbm", "python"])
def test_booleans_with_gaps_under_a_signature(kind, dtype):
    data = X.assign(c=pd.Series(y == 1, dtype="boolean").mask(X.c > 1))
    inner = lgb.LGBMClassifier(**LIGHT).fit(data, y)

    class Custom(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return inner.predict_proba(model_input.astype({"c": "boolean"}))

    flavor, model = (mlflow.lightgbm, inner) if kind == "lightgbm" else (mlflow.pyfunc, Custom())
    uri = log_model(flavor, model, signature=infer_signature(data)).model_uri
    result = explain(uri, data.astype({"c": dtype}), **QUICK)
    assert_pdp(result, second(inner), data)
    expected = loop_pdp(second(inner), data, "c", [None])[0]
    assert output(result, "c")["missing"]["pdp"] == pytest.approx(expected)


@pytest.mark.parametrize("model", [xgb.XGBClassifier(n_estimators=3), LogisticRegression()])
def test_two_level_column_names(model):
    data = X.set_axis(pd.MultiIndex.from_product([["amount"], ["mean", "max", "min"]]), axis=1)
    result = explain(model.fit(data, y), data, np.c_[y], **QUICK)
    name = str(("amount", "mean"))
    expected = loop_pdp(second(model), data, ("amount", "mean"), result[name].to_dict()["grid"])
    assert output(result, name)["pdp"] == pytest.approx(expected, abs=1e-6)


def test_a_python_model_that_takes_each_row_as_a_list():
    class Listed(mlflow.pyfunc.PythonModel):
        def predict(self, model_input: list[list[float]], params=None) -> list[float]:
            return [2 * row[1] for row in model_input]

    uri = log_model(mlflow.pyfunc, Listed()).model_uri
    assert_pdp(explain(uri, X[:30], output_scale="value", **QUICK), lambda rows: 2 * rows.b, X[:30])


@pytest.mark.parametrize("kind", ["formula", "frame", "array"])
def test_statsmodels_without_its_data(kind):
    data = X.assign(**{"age.group": np.where(X.c > 0, "old", "young"), "age": X.b, "y": y})
    if kind == "formula":
        fit = smf.logit('y ~ a + Q("age.group")', data).fit(disp=0)
        data = data[["a", "age.group"]]
    else:
        fit, data = sm.Logit(y, X if kind == "frame" else X.to_numpy()).fit(disp=0), X
    uri = log_model(mlflow.statsmodels, fit, remove_data=True).model_uri
    assert_pdp(explain(uri, data, **QUICK), fit.predict, data)


def test_numbers_that_the_model_treats_as_levels_are_levels():
    data = X.assign(c=np.arange(len(X)) % 3 * 5 + 1)
    encode = make_column_transformer((OneHotEncoder(), ["c"]), remainder="passthrough")
    for model in (
        smf.logit("y ~ a + C(c)", data.assign(y=y)).fit(disp=0),
        make_pipeline(encode, LogisticRegression()).fit(data, y),
        lgb.LGBMClassifier(**LIGHT).fit(data.to_numpy(), y, categorical_feature=[2]),
    ):
        result = explain(model, data, **QUICK)
        assert [result[name].to_dict()["kind"] for name in "ac"] == ["numeric", "categorical"]


def test_xgboost_s_code_for_missing_is_found_behind_a_pipeline():
    data = X.assign(a=X.a.mask(X.c > 1, -5))
    keep = make_column_transformer(("passthrough", ["b", "a"]))
    model = make_pipeline(keep, xgb.XGBClassifier(n_estimators=3, missing=-5)).fit(data, y)
    assert [each["value"] for each in output(explain(model, data), "a")["special"]] == [-5]


class OwnPipeline(Pipeline):
    def predict_proba(self, rows):
        return super().predict_proba(rows)[:, ::-1]


WRAPPERS = {
    "voting": lambda inner: VotingClassifier([("inner", inner)], voting="soft"),
    "stacking": lambda inner: StackingClassifier([("inner", inner)], cv=2),
    "subclass": lambda inner: OwnPipeline([("inner", inner)]),
    "target": lambda inner: TransformedTargetRegressor(inner, func=np.log1p, inverse_func=np.expm1),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("inner", ["booster", "pipeline"])
def test_levels_are_known_through_any_wrapper(wrapper, inner):
    regresses, trained_on = wrapper == "target", LOANS.astype({"job": "category"})
    final = (lgb.LGBMRegressor if regresses else lgb.LGBMClassifier)(**LIGHT)
    model = WRAPPERS[wrapper](final if inner == "booster" else pipeline(final)).fit(trained_on, BAD)
    assert_pdp(
        explain(model, LOANS, **QUICK), model.predict if regresses else second(model), trained_on
    )
    with pytest.warns(PseudoOddsWarning, match="'SALES'"):
        explain(model, LOANS.assign(job=LOANS.job.str.upper()), **QUICK)


def with_a_ratio(rows):
    return rows.assign(burden=rows.debt / rows.income)


@pytest.mark.parametrize("inner", ["booster", "pipeline"])
def test_levels_are_known_behind_a_step_that_passes_them_on(inner, tmp_path):
    data = LOANS.assign(job=LOANS.job.map({"office": "001", "sales": "002", "self": "010"}))
    final = lgb.LGBMClassifier(**LIGHT, min_data_per_group=5)
    steps = [FunctionTransformer(with_a_ratio), FunctionTransformer(with_a_ratio)]
    model = make_pipeline(*steps, final if inner == "booster" else pipeline(final))
    model.fit(trained_on := data.astype({"job": "category"}), BAD)
    data.to_csv(tmp_path / "rows.csv", index=False)
    assert_pdp(explain(model, tmp_path / "rows.csv", **QUICK), second(model), trained_on)
    with pytest.warns(PseudoOddsWarning, match="'sales'"):
        explain(model, LOANS, **QUICK)


class Holder(mlflow.pyfunc.PythonModel):
    def __init__(self, held):
        self.held = held

    def predict(self, context, model_input, params=None):
        return self.held.predict_proba(model_input)


class AddsARatio:
    def fit(self, rows, targets):
        return self

    def transform(self, rows):
        return with_a_ratio(rows)


@pytest.mark.parametrize("form", ["step", "python model", "method"])
def test_a_file_s_codes_keep_their_zeros_behind_unsigned_code_of_the_user_s(form, tmp_path):
    data = LOANS.assign(job=LOANS.job.map({"office": "001", "sales": "002", "self": "010"}))
    data.to_csv(tmp_path / "rows.csv", index=False)
    model = make_pipeline(AddsARatio(), pipeline(LogisticRegression())).fit(data, BAD)
    logged = (mlflow.sklearn, model) if form == "step" else (mlflow.pyfunc, Holder(model))
    given = model.predict_proba if form == "method" else log_model(*logged).model_uri
    assert_pdp(explain(given, tmp_path / "rows.csv", **QUICK), second(model), data)


def test_levels_behind_a_step_that_respells_them_are_not_the_data_s():
    shout = FunctionTransformer(lambda rows: rows.assign(job=rows.job.str.upper()))
    model = make_pipeline(shout, pipeline(LogisticRegression())).fit(LOANS, BAD)
    assert "unseen_levels" not in [f["kind"] for f in explain(model, LOANS, **QUICK).findings]


def test_a_logged_cox_formula():
    data = LOANS.dropna().assign(time=np.arange(len(LOANS.dropna())) % 17 + 1)
    fit = smf.phreg("time ~ income + job", data).fit()
    result = explain(log_model(mlflow.statsmodels, fit).model_uri, data, **QUICK)
    assert_pdp(result, lambda rows: fit.predict(exog=rows, pred_type="hr").predicted_values, data)


@pytest.mark.parametrize("rows", [200, 1000], ids=["in the probe", "after it"])
@pytest.mark.parametrize("kind", ["raises", "gives NaN"])
def test_a_refusal_for_missing_values_names_only_the_columns_at_fault(kind, rows):
    data = numbers(rows)
    data.loc[5, "b"] = data.loc[6, "c"] = np.nan
    fill = FunctionTransformer(lambda rows: rows.fillna({"c": 0}))
    model = make_pipeline(fill, LogisticRegression()).fit(X, y)
    given = model if kind == "raises" else lambda rows: expit(rows.a + rows.b)
    with pytest.raises(PseudoOddsError, match="where 'b' is missing"):
        explain(given, data, model_type="classifier")


@pytest.mark.parametrize("noise", [4e-7, -1e-7])
def test_the_rounding_of_a_sum_of_votes_is_no_probability(noise):
    def votes(rows):
        return (expit(9 * rows.a.to_numpy()) * 20).round() / 20

    def rounded(rows):
        return np.float32(1) - (1 - noise - votes(rows) * (1 - noise)).astype("float32")

    exact, result = (explain(each, X, y, features=["a"]) for each in (votes, rounded))
    assert output(result, "a")["odds_ratio"] == pytest.approx(
        output(exact, "a")["odds_ratio"], 1e-3
    )


@pytest.mark.parametrize("options", [{}, {"output": 0}])
@pytest.mark.parametrize("form", ["estimator", "booster", "vote"])
def test_lightgbm_one_against_all(form, options):
    model = lgb.LGBMClassifier(objective="multiclassova", **LIGHT).fit(X, y + (X.c > 0))
    if form == "vote":
        model = VotingClassifier([("only", model)], voting="soft").fit(X, y + (X.c > 0))
    result = explain(model.booster_ if form == "booster" else model, X, **QUICK, **options)
    assert output(result, "a")["target_class"] == 0
    assert_pdp(result, lambda rows: model.predict_proba(rows)[:, 0], X)


@pytest.mark.parametrize("labels", [[1, 2, 3], [0.5, 2, 10]])
def test_a_multinomial_formula_keeps_its_classes(labels):
    fit = smf.mnlogit("grade ~ a", X.assign(grade=np.take(labels, y + (X.c > 0)))).fit(disp=0)
    outputs = explain(fit, X, **QUICK)["a"].to_dict()["outputs"]
    assert [each["target_class"] for each in outputs] == labels


@pytest.mark.parametrize("model", [IsolationForest(n_estimators=5), OneClassSVM(nu=0.1)])
def test_an_outlier_detector_is_told_by_its_outliers_and_not_as_the_target(model):
    fraud = pd.Series(model.fit(X).predict(X) == -1, name="fraud").astype(int)
    with pytest.warns(PseudoOddsWarning, match="only labels"):
        result = explain(model, X, fraud, **QUICK)
    assert_pdp(result, lambda rows: model.predict(rows) == -1, X)
    assert "fraud" not in " ".join(output(result, "a")["story"])


def test_a_cluster_is_not_told_as_the_target():
    result = explain(GaussianMixture(2).fit(X), X, pd.Series(y, name="fraud"), **QUICK)
    assert "fraud" not in " ".join(output(result, "a")["story"])


def test_a_function_that_gives_an_outlier_detector_s_labels():
    fraud = (X.a > 1).astype(int).rename("fraud")
    with pytest.warns(PseudoOddsWarning, match="only labels"):
        result = explain(lambda rows: np.where(rows.a > 1, -1, 1), X, fraud, **QUICK)
    assert "fraud" not in " ".join(output(result, "a")["story"])


@pytest.mark.parametrize("model", [lgb.LGBMRanker(**LIGHT), xgb.XGBRanker(n_estimators=5)])
def test_a_rank_is_explained_and_not_compared_with_the_target(model):
    result = explain(model.fit(X, y, group=[10] * 20), X, y, **QUICK)
    assert_pdp(result, model.predict, X)
    assert output(result, "a")["observed"] == []


def risk(rows):
    return expit(2 * rows.a)


@pytest.mark.parametrize(
    ("model", "predictions"),
    [
        (lambda rows: np.c_[1 - risk(rows), risk(rows)], "prediction"),
        (lambda rows: pd.DataFrame({"label": risk(rows) > 0.3, "p": risk(rows)}), "label"),
        (
            lambda rows: pd.DataFrame(
                {"label": risk(rows).round(), 0: 1 - risk(rows), 1: risk(rows)}
            ),
            "label",
        ),
        (lambda rows: pd.DataFrame({"other": risk(-rows) / 2, "risk": risk(rows)}), "risk"),
    ],
)
def test_evaluate_s_predictions_never_discards_the_probabilities(model, predictions):
    result = mlflow.models.evaluate(
        model,
        X.assign(y=y),
        targets="y",
        predictions=predictions,
        model_type="classifier",
        evaluators=["pseudo_odds"],
        evaluator_config={"pseudo_odds": QUICK | {"charts": False}},
    )
    curve = result.artifacts["pseudo_odds/curves/a.json"].content
    assert curve["outputs"][0]["odds_ratio_per_unit"] == pytest.approx(np.exp(2))
