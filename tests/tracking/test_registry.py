"""`review`, against a real server."""

import re

import mlflow
import pytest
from click.testing import CliRunner
from support import Server, loans, log_model, register
from xgboost import XGBClassifier

from mlflow_pseudo_odds import PseudoOddsError, PseudoOddsWarning, review_version
from mlflow_pseudo_odds.cli import main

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
    assert re.search(r"rise x[\d.]+ from income [\d.]+ to ", summary["findings"][0]["message"])
    assert f"/runs/{run_id}/artifacts/pseudo_odds/report.html" in version_of(challenger).description
    assert server_store.get_run(run_id).data.metrics["pseudo_odds/policy_violations"] == 2
    assert server_store.get_registered_model(name).aliases == {"champion": "1"}


def test_reviewing_twice_leaves_one_block_and_every_character_of_the_owner_s(server_store):
    uri = register(CHAMPION, X)
    describe(uri, "Mine.  \n\\1 <!-- pseudo_odds:start --> still mine\n")
    review_version(uri, DATA, "bad", charts=False)
    describe(uri, version_of(uri).description + "\nAfter.")

    def edits_meanwhile(rows):
        if "Meanwhile" not in version_of(uri).description:
            assert version_of(uri).tags == {"pseudo_odds.status": "incomplete"}
            describe(uri, version_of(uri).description + " Meanwhile.")
        return CHAMPION.predict_proba(rows[list(X)])

    result = review_version(uri, DATA, "bad", charts=False, baseline=edits_meanwhile)
    before, block, after = re.split(
        r"\n\n<!-- pseudo_odds:start -->|<!-- pseudo_odds:end -->", version_of(uri).description
    )
    assert (before, after) == (
        "Mine.  \n\\1 <!-- pseudo_odds:start --> still mine\n",
        "\nAfter. Meanwhile.",
    )
    assert result.run_id in block
    assert version_of(uri).tags == {
        "pseudo_odds.status": "reviewed",
        "pseudo_odds.run_id": result.run_id,
    }


def test_the_block_shortens_itself_and_with_no_room_only_tags_are_set(server_store):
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


def test_a_review_that_dies_leaves_no_earlier_verdict(server_store, files):
    uri = register(CHAMPION, X)
    assert review(uri, *files, "--no-charts").exit_code == 0
    assert review(uri, *files, "--features", "incom").exit_code == 1
    assert version_of(uri).tags == {"pseudo_odds.status": "incomplete"}
    assert "passed" not in version_of(uri).description.lower()


def test_explain_writes_nothing_to_the_registry(server_store, files):
    uri = register(CHALLENGER, X)
    assert CliRunner().invoke(main, ["explain", uri, *files, "--no-charts"]).exit_code == 3
    assert (version_of(uri).tags, version_of(uri).description or "") == ({}, "")


def test_only_a_registered_version_can_be_reviewed(server_store):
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
