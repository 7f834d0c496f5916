"""`review`, against a real store and a real server."""

import re
import subprocess
import sys

import mlflow
import pytest
from click.testing import CliRunner
from support import Server, loans, log_model, register
from xgboost import XGBClassifier

from mlflow_pseudo_odds import PseudoOddsError, PseudoOddsWarning, review_version
from mlflow_pseudo_odds.cli import main
from mlflow_pseudo_odds.tracking.description import Block
from mlflow_pseudo_odds.tracking.lookup import resolve
from mlflow_pseudo_odds.tracking.marking import mark_reviewed

pytestmark = pytest.mark.filterwarnings("ignore:Hint:")

X, y = loans(600)
X = X.drop(columns="job")
DATA = X.assign(bad=y)
CHAMPION = XGBClassifier(n_estimators=20, max_depth=2, monotone_constraints={"income": -1}).fit(
    X, y
)
CHALLENGER = XGBClassifier(n_estimators=60).fit(X, y)
POLICY = "features:\n  income: {monotone: decreasing, max_row_share: 0.1}\n"


@pytest.fixture
def files(tmp_path):
    DATA.to_csv(tmp_path / "loans.csv", index=False)
    (tmp_path / "policy.yaml").write_text(POLICY)
    return [
        str(tmp_path / "loans.csv"),
        "--target",
        "bad",
        "--policy",
        str(tmp_path / "policy.yaml"),
    ]


def version_of(uri):
    return mlflow.MlflowClient().get_model_version(*uri.split("/")[1:])


def describe(uri, text):
    mlflow.MlflowClient().update_model_version(*uri.split("/")[1:], text)


def review(*arguments):
    return CliRunner().invoke(main, ["review", *arguments], catch_exceptions=False)


def test_the_champion_passes_and_the_challenger_fails_with_the_place(server_store, files):
    champion = register(CHAMPION, X)
    name = champion.split("/")[1]
    challenger = register(CHALLENGER, X, name)
    server_store.set_registered_model_alias(name, "champion", "1")
    assert review(f"models:/{name}@champion", *files).exit_code == 0
    failed = review(f"models:/{name}/latest", *files, "--baseline", f"models:/{name}@champion")
    assert failed.exit_code == 3
    assert [version_of(uri).tags["pseudo_odds.status"] for uri in (champion, challenger)] == [
        "passed",
        "failed",
    ]
    run_id = version_of(challenger).tags["pseudo_odds.run_id"]
    summary = mlflow.artifacts.load_dict(f"runs:/{run_id}/pseudo_odds/summary.json")
    assert (summary["provenance"]["model"], summary["baseline"]["model"]) == (challenger, champion)
    assert re.search(r"rise .*from income [\d.]+ to ", summary["findings"][0]["message"])
    assert f"/runs/{run_id}/artifacts/pseudo_odds/report.html" in version_of(challenger).description
    violations = server_store.get_run(run_id).data.metrics["pseudo_odds/policy_violations"]
    assert violations == len(summary["policy"]["breaches"]) > 0
    for fact in (challenger, "policy.yaml", summary["policy"]["policy_digest"], "loans.csv"):
        assert fact in version_of(challenger).description
    assert server_store.get_registered_model(name).aliases == {"champion": "1"}


def test_the_version_is_incomplete_during_the_work_and_edits_made_meanwhile_stay(store):
    uri = register(CHAMPION, X)
    describe(uri, "Mine.")
    review_version(uri, DATA, "bad", charts=False)

    def edits_meanwhile(rows):
        if "Meanwhile" not in version_of(uri).description:
            assert version_of(uri).tags == {"pseudo_odds.status": "incomplete"}
            describe(uri, version_of(uri).description + " Meanwhile.")
        return CHAMPION.predict_proba(rows[list(X)])

    result = review_version(uri, DATA, "bad", charts=False, baseline=edits_meanwhile)
    description = version_of(uri).description
    assert re.fullmatch(r"Mine\.\n\n<!--.*--> Meanwhile\.", description, re.DOTALL)
    assert re.findall(r"/runs/(\w+)", description) == [result.run_id]
    assert version_of(uri).tags == {
        "pseudo_odds.status": "reviewed",
        "pseudo_odds.run_id": result.run_id,
    }


def test_each_review_in_an_active_run_gets_a_nested_run_whose_link_has_its_verdict(store, files):
    uris = [register(CHALLENGER, X), register(CHAMPION, X)]
    with mlflow.start_run(experiment_id=store.create_experiment(uris[0])) as parent:
        for uri in uris:
            review_version(uri, DATA, "bad", policy=files[-1], charts=False)
        assert mlflow.active_run() is parent
    for uri, verdict in zip(uris, ("# Policy failed", "# Policy passed"), strict=True):
        run_id, path = re.search(
            r"/runs/(\w+)/artifacts/(\S+)\)", version_of(uri).description
        ).groups()
        run = store.get_run(run_id)
        assert run.data.tags["mlflow.parentRunId"] == parent.info.run_id
        assert run.info.experiment_id == parent.info.experiment_id
        assert mlflow.artifacts.load_text(f"runs:/{run_id}/{path}").startswith(verdict)


def test_two_reviews_handed_one_run_by_the_environment_do_not_share_it(store, monkeypatch):
    uri = register(CHAMPION, X)
    given = store.create_run(store.get_experiment_by_name("tests").experiment_id).info.run_id
    run_ids = []
    for rows in (100, 200):
        monkeypatch.setenv("MLFLOW_RUN_ID", given)
        run_ids.append(review_version(uri, DATA, charts=False, max_rows=rows).run_id)
    assert run_ids[0] == store.get_run(run_ids[1]).data.tags["mlflow.parentRunId"] == given


@pytest.mark.parametrize("form", ["alias", "latest", "source", "run", "pyfunc"])
def test_a_baseline_that_is_the_version_itself_is_refused_before_any_mark(store, form):
    uri = register(CHAMPION, X)
    name = uri.split("/")[1]
    store.set_registered_model_alias(name, "champion", "1")
    forms = {
        "alias": f"models:/{name}@champion",
        "latest": f"models:/{name}/latest",
        "source": version_of(uri).source,
        "run": f"runs:/{version_of(uri).run_id}/model",
        "pyfunc": mlflow.pyfunc.load_model(uri),
    }
    with pytest.raises(PseudoOddsError, match="itself, so nothing would be compared"):
        review_version(uri, DATA, "bad", baseline=forms[form])
    assert (version_of(uri).tags, version_of(uri).description or "") == ({}, "")


def test_the_block_shortens_itself_and_with_no_room_only_tags_are_set(store):
    uri = register(CHAMPION, X)
    describe(uri, "x" * 4600)
    review_version(uri, DATA, "bad", charts=False)
    assert 4700 < len(version_of(uri).description) < 5000
    describe(uri, "x" * 4950)
    with pytest.warns(PseudoOddsWarning, match="no room"):
        review_version(uri, DATA, "bad", charts=False)
    assert (version_of(uri).description, version_of(uri).tags["pseudo_odds.status"]) == (
        "x" * 4950,
        "reviewed",
    )


@pytest.fixture
def passed(store):
    """A version that an earlier review has passed."""
    uri = register(CHAMPION, X)
    mark_reviewed(resolve(uri), "passed", "earlier", Block("Policy passed", ["Earlier."]))
    return uri


def assert_incomplete(uri):
    assert version_of(uri).tags == {"pseudo_odds.status": "incomplete"}
    assert "passed" not in version_of(uri).description.lower()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--features", "incom"], "Did you mean 'income'"),
        (["--baseline", "models:/nobody@champion"], "Cannot find"),
        (["--policy", "no-such.yaml"], "no-such.yaml"),
        (["--experiment", "deleted"], "Cannot set a deleted experiment"),
    ],
)
def test_a_review_that_cannot_run_leaves_no_earlier_verdict_and_gives_the_cause(
    store, passed, files, flags, cause
):
    if "deleted" in flags:
        store.delete_experiment(store.create_experiment("deleted"))
    stopped = review(passed, *files, *flags)
    assert stopped.exit_code == 1
    assert cause in stopped.output
    assert "Check that it is up" not in stopped.output
    assert_incomplete(passed)


def test_ctrl_c_while_libraries_load_leaves_no_earlier_verdict(passed, files):
    script = """if True:
        import signal, sys

        def interrupt(event, arguments):
            if event == "import" and arguments[0] == "mlflow.entities" and not sent:
                sent.append(True)
                signal.raise_signal(signal.SIGINT)

        sent = []
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(interrupt)
        import mlflow_pseudo_odds.__main__
    """
    command = [sys.executable, "-c", script, "review", passed, *files]
    stopped = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (stopped.returncode, stopped.stderr.split()[-1]) == (1, "Aborted!")
    assert_incomplete(passed)


def test_explain_writes_nothing_to_the_registry(store, files):
    uri = register(CHALLENGER, X)
    assert CliRunner().invoke(main, ["explain", uri, *files, "--no-charts"]).exit_code == 3
    assert (version_of(uri).tags, version_of(uri).description or "") == ({}, "")


def test_only_a_registered_version_can_be_reviewed(store):
    for uri, message in (
        ("runs:/abc/model", "registered version"),
        ("models:/nobody@champion", "Cannot find"),
    ):
        with pytest.raises(PseudoOddsError, match=message):
            review_version(uri, DATA)


def test_a_server_that_stops_mid_review_gives_status_1_and_a_second_try_succeeds(
    store, files, tmp_path
):
    server = Server(tmp_path)
    server.start()
    try:
        mlflow.set_tracking_uri(server.url)
        mlflow.set_experiment("tests")
        uri, group = register(CHAMPION, X), server.process.pid

        class StopsTheServer(mlflow.pyfunc.PythonModel):
            def predict(self, context, model_input, params=None):
                import os

                os.killpg(group, 9)
                return model_input.age / 100

        baseline = log_model(mlflow.pyfunc, StopsTheServer()).model_uri
        stopped = review(uri, *files, "--baseline", baseline)
        assert stopped.exit_code == 1
        assert f"The MLflow store at {server.url} failed" in stopped.output
        server.stop()
        server.start()
        assert version_of(uri).tags["pseudo_odds.status"] == "incomplete"
        assert review(uri, *files).exit_code == 0
    finally:
        server.stop()
