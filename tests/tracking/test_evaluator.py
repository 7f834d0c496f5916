"""`mlflow.models.evaluate`, against a real store."""

import json
import logging
import random
import subprocess
import sys
import warnings

import matplotlib
import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.models import EvaluationResult, MetricThreshold
from mlflow.models.evaluation import base
from sklearn.linear_model import LinearRegression, LogisticRegression
from support import assert_pdp, loans, log_model, numbers, pipeline, register
from xgboost import XGBClassifier

from mlflow_pseudo_odds import Explanation, PseudoOddsError, explain
from mlflow_pseudo_odds.tracking.evaluator import PseudoOddsEvaluator

pytestmark = pytest.mark.filterwarnings("ignore:Hint:")

X, y = loans(300)
DATA = X.assign(bad=y)
MODEL = pipeline(XGBClassifier(n_estimators=10), impute=False).fit(X, y)
HAS_LOGGED_MODELS = mlflow.__version__ >= "3"
QUIET_DEFAULT = {"log_model_explainability": False}


@pytest.fixture
def uri(store):
    return register(MODEL, X)


def evaluate(model, data=DATA, config=None, **arguments):
    arguments = {
        "targets": "bad",
        "model_type": "classifier",
        "evaluators": ["pseudo_odds"],
        "evaluator_config": {"pseudo_odds": {"charts": False} | (config or {})},
    } | arguments
    with mlflow.start_run() as run:
        return mlflow.models.evaluate(model, data, **arguments), run.info.run_id


def loaded(run_id, prefix="pseudo_odds"):
    return Explanation.load(f"runs:/{run_id}/{prefix}")


def test_a_registered_label_returning_classifier_is_explained_and_logged(store, uri, tmp_path):
    before = DATA.copy()
    result, run_id = evaluate(uri, config={"charts": True, "pairs": 0})
    files = ["overview.png", "report.html", "summary.csv", "summary.json", "odds_table.csv"]
    files += ["pseudo-odds.sha256"]
    files += [
        f"{folder}/{name}.{suffix}"
        for name in X
        for folder, suffix in (("charts", "png"), ("curves", "json"))
    ]
    assert set(result.artifacts) == {f"pseudo_odds/{name}" for name in files}
    assert store.get_run(run_id).data.metrics == result.metrics == loaded(run_id).metrics
    assert_pdp(loaded(run_id), lambda rows: MODEL.predict_proba(rows)[:, 1], X)
    assert loaded(run_id).to_dict()["provenance"]["model"] == uri
    pd.testing.assert_frame_equal(DATA, before)

    result.save(tmp_path)
    reloaded = EvaluationResult.load(tmp_path).artifacts
    assert reloaded["pseudo_odds/curves/age.json"].content == loaded(run_id)["age"].to_dict()
    assert reloaded["pseudo_odds/summary.csv"].content.feature.tolist() == list(loaded(run_id))
    assert reloaded["pseudo_odds/charts/age.png"].content.width > 600
    assert "<html" in reloaded["pseudo_odds/report.html"].content


@pytest.mark.parametrize("form", ["version", "alias", "logged", "run", "pyfunc"])
def test_each_metric_is_logged_once_and_linked_to_the_model(store, uri, form):
    name, version = uri.split("/")[1:]
    store.set_registered_model_alias(name, "champion", version)
    pyfunc = mlflow.pyfunc.load_model(uri)
    forms = {
        "version": uri,
        "alias": f"models:/{name}@champion",
        "logged": store.get_model_version(name, version).source,
        "run": f"runs:/{pyfunc.metadata.run_id}/model",
        "pyfunc": pyfunc,
    }
    result, run_id = evaluate(forms[form])
    assert result.metrics == explain(MODEL, X, y).metrics
    assert {len(store.get_metric_history(run_id, key)) for key in result.metrics} == {1}
    if HAS_LOGGED_MODELS:
        assert {metric.key for metric in store.get_logged_model(pyfunc.model_id).metrics} == set(
            result.metrics
        )


def test_beside_the_default_evaluator(uri):
    config = {"default": QUIET_DEFAULT, "pseudo_odds": {"charts": False}}
    result, _ = evaluate(uri, evaluators=["default", "pseudo_odds"], evaluator_config=config)
    assert {"accuracy_score", "pseudo_odds/odds_ratio/age"} <= set(result.metrics)


@pytest.mark.parametrize("config", [None, QUIET_DEFAULT, {"default": QUIET_DEFAULT}])
def test_it_does_nothing_unless_named(store, config):
    data = numbers(30)
    uri = log_model(mlflow.sklearn, LinearRegression().fit(data[["a"]], data.b)).model_uri
    result, _ = evaluate(
        uri,
        data[["a", "b"]],
        targets="b",
        model_type="regressor",
        evaluators=None,
        evaluator_config=config,
    )
    assert "r2_score" in result.metrics
    assert not [key for key in [*result.metrics, *result.artifacts] if "pseudo_odds" in key]


@pytest.mark.parametrize(
    "arguments",
    [
        {"evaluators": "pseudo_odds", "evaluator_config": {"charts": False, "max_rows": 99}},
        {
            "evaluators": "pseudo_odds",
            "evaluator_config": {"pseudo_odds": {"charts": False, "max_rows": 99}},
        },
        {
            "evaluators": None,
            "evaluator_config": {
                "pseudo_odds": {"charts": False, "max_rows": 99},
                "default": QUIET_DEFAULT,
            },
        },
        {
            "evaluators": None,
            "evaluator_config": {"charts": False, "max_rows": 99},
            "model_type": "pseudo_odds",
            "targets": None,
        },
    ],
)
def test_every_way_of_naming_it(uri, arguments):
    assert evaluate(uri, **arguments)[0].metrics["pseudo_odds/rows"] == 99


def test_a_function_on_an_array(store):
    data = numbers(100).to_numpy()
    result, _ = evaluate(
        lambda rows: 2 * rows[:, 1],
        data,
        {"min_rows": 1},
        targets=data[:, 1],
        model_type="regressor",
        feature_names=["u", "v", "w"],
    )
    assert result.metrics["pseudo_odds/importance/v"] == pytest.approx(
        2 * data[:, 1].std(), rel=0.05
    )


def test_it_stays_out_when_mlflow_renames_its_private_functions(uri, monkeypatch):
    for name in ("resolve_evaluators_and_configs", "_evaluate"):
        function = getattr(base, name)
        monkeypatch.setattr(function, "__code__", function.__code__.replace(co_name="renamed"))
    unasked, _ = evaluate(uri, evaluators=None, evaluator_config=QUIET_DEFAULT)
    assert not [key for key in unasked.metrics if "pseudo_odds" in key]
    assert "pseudo_odds/rows" in evaluate(uri)[0].metrics
    assert not PseudoOddsEvaluator.can_evaluate(model_type="classifier", evaluator_config={})


def test_predictions_names_the_output_only_where_nothing_better_is_there(store, uri):
    def with_labels(rows):
        chance = MODEL.predict_proba(rows)[:, 1]
        return pd.DataFrame({"label": (chance > 0.5).astype(int), "probability": chance})

    def two_numbers(rows):
        return pd.DataFrame({"low": rows.income, "high": 3 * rows.age})

    key = "pseudo_odds/odds_ratio/age"
    expected = pytest.approx(explain(MODEL, X).metrics[key], rel=1e-4)
    assert evaluate(uri, predictions="prediction")[0].metrics[key] == expected
    assert evaluate(with_labels, predictions="label")[0].metrics[key] == expected
    metrics = evaluate(two_numbers, predictions="high", model_type="regressor")[0].metrics
    assert metrics["pseudo_odds/importance/age"] > metrics["pseudo_odds/importance/income"] == 0


def test_the_model_sees_the_user_s_index_and_the_targets_stay_with_their_rows(store):
    def reads_the_index(rows):
        return rows.age + np.asarray(rows.index >= 1000) * 100

    data = DATA.set_axis(1000 + DATA.index[::-1])
    curve = loaded(evaluate(reads_the_index, data, model_type="regressor")[1])["age"].to_dict()
    assert curve["outputs"][0]["pdp"] == pytest.approx(np.array(curve["grid"]) + 100)
    assert curve == explain(reads_the_index, data, "bad", model_type="regressor")["age"].to_dict()


def test_targets_in_one_column_of_an_array_are_taken_and_wider_ones_refused(store):
    data = numbers(60).to_numpy()

    def of(targets):
        return evaluate(lambda rows: rows[:, 1], data, targets=targets, model_type="regressor")[0]

    assert of(data[:, :1]).metrics == of(data[:, 0]).metrics
    with pytest.raises(PseudoOddsError, match="one target for each row"):
        of(data[:, :2])


@pytest.mark.parametrize("change", ["none", "rename", "copy", "source", "location", "replace"])
def test_a_version_is_named_only_if_the_registry_has_no_other_with_this_model(store, uri, change):
    name = uri.split("/")[1]
    first = store.get_model_version(name, "1")
    expected = None
    if change == "none":
        with mlflow.start_run(first.run_id):  # another model of the same run does not count
            other = mlflow.pyfunc.log_model("other", python_model=Constant(), pip_requirements=[])
        mlflow.register_model(other.model_uri, name)
        expected = uri
    elif change == "rename":
        store.rename_registered_model(name, f"{name}'s")
        uri = expected = f"models:/{name}'s/1"
    elif change == "copy":
        store.copy_model_version(uri, f"{name}-live")
        uri = f"models:/{name}-live/1"
    else:
        location = store.get_model_version_download_uri(name, "1")
        store.create_model_version(name, location if change == "location" else first.source)
        uri = f"models:/{name}/2"
        if change == "replace":
            store.delete_model_version(name, "1")
            expected = uri
    result, _ = evaluate(uri, config={"features": "age"})
    named = result.artifacts["pseudo_odds/summary.json"].content["provenance"]["model"]
    assert named == expected if expected else name not in named


class Constant(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        return [0.5] * len(model_input)


def test_a_second_evaluation_under_one_prefix_is_refused_before_the_work(store):
    calls = []

    def model(rows):
        calls.append(len(rows))
        return rows.age * 1.0

    def run_with(**options):
        config = {"pseudo_odds": {"charts": False, "features": "age"} | options}
        arguments = {"targets": "bad", "model_type": "regressor", "evaluator_config": config}
        return mlflow.models.evaluate(model, DATA, evaluators=["pseudo_odds"], **arguments)

    with mlflow.start_run() as run:
        first = run_with()
        assert run_with().metrics == first.metrics
        calls.clear()
        with pytest.raises(PseudoOddsError, match="another prefix"):
            run_with(max_rows=50)
        assert not calls
        run_with(max_rows=50, prefix="few")
    assert loaded(run.info.run_id).metrics == first.metrics
    assert len(store.get_metric_history(run.info.run_id, "pseudo_odds/rows")) == 1


def test_thresholds_gate_on_the_metrics_and_on_the_policy(uri):
    result, _ = evaluate(uri, config={"policy": {"features": {"job": {"max_odds_span": 1.001}}}})

    def validate(key, threshold):
        mlflow.validate_evaluation_results(
            {key: MetricThreshold(threshold=threshold, greater_is_better=False)}, result
        )

    validate("pseudo_odds/odds_max/job", 1000)
    with pytest.raises(MlflowException, match="policy_violations"):
        validate("pseudo_odds/policy_violations", 0)


def test_a_failure_leaves_nothing_half_logged(store):
    def breaks_late(rows):
        return rows.age * 1.0 if len(rows) <= len(X) else 1 / 0

    with pytest.raises(PseudoOddsError, match="ZeroDivisionError"):
        evaluate(breaks_late, model_type="regressor")
    run = mlflow.last_active_run()
    assert (run.info.status, run.data.metrics, store.list_artifacts(run.info.run_id)) == (
        "FAILED",
        {},
        [],
    )


def test_nothing_private_reaches_an_artifact_a_tag_or_a_log_line(
    store, server, caplog, capfd, monkeypatch
):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")  # old servers answer 500 for no file
    emails = [f"person{n}@example.org" for n in range(len(X))]
    data = DATA.assign(
        email=emails, contact=np.where(X.index < 4, emails, np.where(y, "post", "phone"))
    )
    model = pipeline(LogisticRegression()).fit(data.drop(columns="bad"), y)
    uri = register(model)
    mlflow.set_tracking_uri(server)
    mlflow.set_experiment("tests")
    path = log_model(mlflow.sklearn, model).artifact_path
    path = (
        path
        if "://" in path or ":/" in path
        else mlflow.last_active_run().info.artifact_uri + "/model"
    )
    baseline = (
        server.replace("//", "//user:hunter2@")
        + "/api/2.0/mlflow-artifacts/artifacts"
        + path.removeprefix("mlflow-artifacts:")
    )
    mlflow.set_tracking_uri(store.tracking_uri)
    mlflow.set_experiment("tests")

    caplog.set_level(logging.INFO)
    policy = {"features": {"contact": {"max_odds_span": 1}}}
    config = {
        "charts": True,
        "baseline": baseline,
        "policy": policy,
        "by": "contact",
        "sample_weights": [1.23456] * len(X),
    }
    result, run_id = evaluate(uri, data, config)
    with pytest.raises(PseudoOddsError) as failure:
        explain(baseline + "/nothing?token=hunter2", data)
    run = store.get_run(run_id)
    texts = [
        str(each.content)
        for name, each in result.artifacts.items()
        if not name.endswith(("png", "csv"))
    ]
    texts += [
        result.artifacts["pseudo_odds/summary.csv"].content.to_csv(),
        str(run.data),
        str(failure.value),
        caplog.text,
        *capfd.readouterr(),
    ]
    assert "127.0.0.1" in result.artifacts["pseudo_odds/summary.json"].content["baseline"]["model"]
    assert not [secret for secret in ("example.org", "hunter2") for text in texts if secret in text]


def test_no_global_state_changes(uri, tmp_path):
    def state():
        numpy_seed = np.random.get_state()[1].tolist()  # noqa: NPY002
        levels = [logging.getLogger(name).level for name in (None, "mlflow")]
        return (
            list(warnings.filters),
            levels,
            numpy_seed,
            random.getstate(),
            dict(matplotlib.rcParams),
            np.geterr(),
            mlflow.active_run(),
        )

    explain(uri, X, y, engine="fast").save(tmp_path)  # libraries may add filters as they load
    before = state()
    explain(uri, X, y, engine="fast").log()
    assert state() == before


def test_the_entry_point_and_the_help_load_nothing_heavy():
    def loads(code):
        script = f"import sys, json; {code}; print(json.dumps(list(sys.modules)))"
        return set(json.loads(subprocess.check_output([sys.executable, "-c", script])))

    ours = {
        name
        for name in loads("import mlflow_pseudo_odds.tracking.evaluator")
        if name.startswith("mlflow_pseudo")
    }
    assert len(ours) == 5
    assert not loads("import mlflow_pseudo_odds.cli") & {"mlflow", "numpy", "pandas", "matplotlib"}
