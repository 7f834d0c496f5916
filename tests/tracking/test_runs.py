"""`Explanation.log`, against a real store."""

import socket
import time
from dataclasses import replace

import mlflow
import pytest
from sklearn.linear_model import LogisticRegression
from support import assert_same_curves, loans, pipeline, register
from urllib3 import Retry

from mlflow_pseudo_odds import Explanation, PseudoOddsError, explain, patience, review_version

pytestmark = pytest.mark.filterwarnings("ignore:Hint:")

X, y = loans(200)
MODEL = pipeline(LogisticRegression()).fit(X, y)


def quick(model=MODEL, **options):
    return explain(model, X, y, **{"charts": False, "pairs": 0, "ice_lines": 0} | options)


def span(limit):
    return {"features": {"job": {"max_odds_span": limit}}}


def test_two_results_share_a_run_under_two_prefixes(store):
    with mlflow.start_run() as run:
        for prefix, rows in (("all/test", 100), ("all", 150)):
            quick(prefix=prefix, max_rows=rows).log()
    metrics = store.get_run(run.info.run_id).data.metrics
    assert (metrics["all/rows"], metrics["all/test/rows"]) == (150, 100)
    assert_same_curves(Explanation.load(f"runs:/{run.info.run_id}/all/test"), quick(max_rows=100))


def test_a_prefix_holds_one_result_which_may_be_logged_again(store):
    passing = quick(policy=span(1000))
    run_id = passing.log()
    for other in (quick(policy=span(1.001)), quick()):
        with pytest.raises(PseudoOddsError, match="another prefix"):
            other.log(run_id)
    again = Explanation.load(f"runs:/{run_id}/pseudo_odds")
    assert again.result == passing.result
    again.log(run_id)
    assert len(store.get_metric_history(run_id, "pseudo_odds/policy_violations")) == 1


@pytest.mark.parametrize("name", ["summary.json", "report.html", "charts/age.png"])
def test_files_of_an_older_result_or_of_the_user_are_not_overwritten_in_a_run(store, name):
    with mlflow.start_run():
        mlflow.log_text("mine", f"pseudo_odds/{name}")
        with pytest.raises(PseudoOddsError, match="another prefix"):
            quick().log()


def test_log_opens_a_run_if_need_be_even_for_a_model_of_another_store(store):
    result = quick().result
    provenance = result.summary.provenance.model_copy(update={"model_id": "m-of-another-store"})
    summary = result.summary.model_copy(update={"provenance": provenance})
    explanation = Explanation(replace(result, summary=summary))
    run = store.get_run(explanation.log())
    assert (run.info.status, run.data.metrics) == ("FINISHED", explanation.metrics)
    assert mlflow.active_run() is None


def test_params_tell_apart_two_runs_whose_metrics_are_equal(store):
    uris = [register(MODEL, X)]
    uris.append(register(pipeline(LogisticRegression()).fit(X, 1 - y), X, uris[0].split("/")[1]))
    first, second = (store.get_run(quick(uri, policy=span(1.001)).log()) for uri in uris)
    key = "pseudo_odds/odds_ratio/job"
    assert first.data.metrics[key] == pytest.approx(second.data.metrics[key])
    compared = [run.data.params["pseudo_odds/versus/job"] for run in (first, second)]
    assert compared == ["sales vs self", "self vs sales"]
    assert first.info.run_name[:3] + second.info.run_name[:3] == "v1 v2 "
    params = first.data.params
    assert (params["pseudo_odds/model"], params["pseudo_odds/class"]) == (uris[0], "1")
    assert params["pseudo_odds/data"].startswith("200 rows")
    assert params["pseudo_odds/verdict"] == "Policy failed: 1 breach"
    assert first.data.tags["pseudo_odds/status"] == "failed"


def test_runs_of_an_alias_that_has_moved_have_names_that_start_differently(store):
    name = register(MODEL, X).split("/")[1]
    register(MODEL, X, name)
    starts = set()
    for version in ("1", "2"):
        store.set_registered_model_alias(name, "champion", version)
        run_id = quick(f"models:/{name}@champion", features="age").log()
        starts.add(store.get_run(run_id).info.run_name[:10])
    assert len(starts) == 2 or mlflow.__version__ < "3"  # its models have no id


def test_autologging_records_nothing_of_an_explanation(store):
    mlflow.sklearn.autolog(log_models=False, silent=True)
    try:
        with mlflow.start_run() as run:
            model = LogisticRegression().fit(X[["age", "income"]], y)
        before = store.get_run(run.info.run_id).to_dictionary()
        quick(model, engine="model")
        assert store.get_run(run.info.run_id).to_dictionary() == before
        with mlflow.start_run() as run:
            model.fit(X[["age"]], y)
        assert store.get_run(run.info.run_id).data.params
    finally:
        mlflow.sklearn.autolog(disable=True)


@pytest.mark.parametrize("state", ["gone", "silent"])
def test_a_server_that_is_gone_or_silent_is_given_up_on_and_named(store, monkeypatch, state):
    result = quick()
    pauses = []
    monkeypatch.setattr(Retry, "sleep", lambda retry, *_: pauses.append(retry.get_backoff_time()))
    monkeypatch.setattr(patience, "ANSWER_SECONDS", 1)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if state == "silent":
            server.listen()
        uri = f"http://127.0.0.1:{server.getsockname()[1]}"
        mlflow.set_tracking_uri(uri)
        outage = f"The MLflow store at {uri} failed"
        for call, message in {
            result.log: outage,
            lambda: review_version("models:/credit/1", X): outage,
            lambda: explain("models:/credit/1", X): "Check the URI and MLFLOW_TRACKING_URI",
            lambda: Explanation.load("runs:/abc/pseudo_odds"): "Cannot download",
        }.items():
            pauses.clear()
            started = time.monotonic()
            with pytest.raises(PseudoOddsError, match=message):
                call()
            assert time.monotonic() - started + sum(pauses) < 25


def test_a_local_fault_or_a_refusal_is_not_told_as_an_outage(store, tmp_path):
    (tmp_path / "file").write_text("")
    experiment = store.create_experiment(tmp_path.name, str(tmp_path / "file"))
    run_id = store.create_run(experiment).info.run_id
    with pytest.raises(PseudoOddsError, match="A file on this machine"):
        quick().log(run_id)
    with pytest.raises(PseudoOddsError, match=r"refused.*not found"):
        quick().log("0" * 32)
