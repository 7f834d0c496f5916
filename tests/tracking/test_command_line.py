import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import mlflow
import pytest
from click.testing import CliRunner
from support import assert_same_curves, loans, log_model, pipeline, register
from xgboost import XGBClassifier

from mlflow_pseudo_odds import Explanation, explain
from mlflow_pseudo_odds.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:Hint:")

PROJECT = Path(__file__).parents[2]
X, y = loans(300)
MODEL = pipeline(XGBClassifier(n_estimators=10), impute=False).fit(X, y)


@pytest.fixture
def uri(store):
    return register(MODEL, X)


@pytest.fixture
def csv(tmp_path):
    X.assign(bad=y).to_csv(tmp_path / "my loans.csv", index=False)
    return tmp_path / "my loans.csv"


def run(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def test_explain_logs_a_run_and_prints_its_summary_and_link(store, uri, csv):
    finished = run("explain", uri, csv, "--target", "bad")
    run_id = re.search(r"/runs/(\w+)/artifacts/pseudo_odds/report.html", finished.output)[1]
    assert finished.exit_code == 0
    assert "Odds ratio" in finished.output
    assert store.get_run(run_id).data.metrics == explain(MODEL, X, y).metrics


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx"])
def test_each_file_format_gives_the_frame_s_figures_and_no_run(store, uri, tmp_path, suffix):
    data, path = X.assign(bad=y, debt=X.debt.round(6)), tmp_path / f"loans.{suffix}"
    writers = {"parquet": data.to_parquet, "xlsx": data.to_excel}
    writers.get(suffix, lambda *a, **k: data.to_csv(*a, sep="\t" if suffix == "tsv" else ",", **k))(
        path, index=False
    )
    last_run = mlflow.last_active_run().info.run_id
    assert (
        run(
            "explain",
            uri,
            path,
            "--target",
            "bad",
            "--max-rows",
            200,
            "--no-charts",
            "--output-dir",
            tmp_path / "out",
        ).exit_code
        == 0
    )
    assert_same_curves(
        Explanation.load(tmp_path / "out"), explain(MODEL, data, "bad", max_rows=200)
    )
    assert mlflow.last_active_run().info.run_id == last_run


def test_flags_become_options(uri, csv, tmp_path):
    flags = [
        "--features",
        "age,job",
        "--features",
        '["debt"]',
        "--pairs",
        "age,job",
        "--pos-label",
        "0",
        "--pdp_rows",
        "all",
        "--references",
        '{"age": 30}',
        "--no-charts",
    ]
    assert run("explain", uri, csv, *flags, "--output-dir", tmp_path / "out").exit_code == 0
    assert Explanation.load(tmp_path / "out").to_dict()["provenance"]["options"] == {
        "features": ["age", "job", "debt"],
        "pairs": [["age", "job"]],
        "pos_label": "0",
        "pdp_rows": None,
        "references": {"age": 30},
        "charts": False,
    }


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--grid-point", "3"], 2, "--grid-points"),
        (["--grid-points", "1"], 2, "grid_points"),
        (["--grids", "{age"], 2, "is not JSON"),
        (["--features", "agee"], 1, "Did you mean 'age'"),
        (["--target", "default"], 1, "default"),
        (["--policy", "no-such.yaml"], 1, "no-such.yaml"),
        (["--baseline", "models:/nobody@champion"], 1, "models:/nobody@champion"),
        (["--output-dir", "/dev/null/out"], 1, "Cannot write"),
    ],
)
def test_bad_input_gets_a_message_and_a_status(uri, csv, flags, status, message):
    finished = run("explain", uri, csv, *flags)
    assert finished.exit_code == status
    assert message in finished.output


def test_the_demo_runs_twice(store, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", store.tracking_uri)  # the demo must not use it
    try:
        for version in (1, 2):
            finished = run("demo", "--folder", tmp_path)
            assert finished.exit_code == 0
            assert f"ui --backend-store-uri sqlite:///{tmp_path}/mlflow.db" in finished.output
            assert re.search(r"bmi +x[2-9]", finished.output)
            assert mlflow.MlflowClient().get_model_version("diabetes", str(version))
    finally:
        mlflow.set_registry_uri(None)
    assert not store.search_registered_models("name = 'diabetes'")


@pytest.mark.parametrize("entry_point", ["main", "review"])
def test_mlflow_run_explains_inside_the_run_that_it_opened(
    store, uri, csv, monkeypatch, entry_point
):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    parameters = {"model_uri": uri, "data": str(csv), "target": "bad", "grid_points": 7}
    submitted = mlflow.run(str(PROJECT), entry_point, parameters=parameters, env_manager="local")
    assert (
        store.get_run(submitted.run_id).data.metrics == explain(MODEL, X, y, grid_points=7).metrics
    )


def test_ctrl_c_stops_the_work_and_leaves_no_run_running(store, csv, tmp_path):
    started = tmp_path / "started"

    class Slow(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            if len(model_input) > 300:
                started.touch()
                time.sleep(600)
            return model_input.age * 1.0

    uri = log_model(mlflow.pyfunc, Slow()).model_uri
    command = [
        sys.executable,
        "-m",
        "mlflow_pseudo_odds",
        "explain",
        uri,
        csv,
        "--output-scale",
        "value",
    ]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120)[1].strip().endswith("Aborted!")
    assert mlflow.search_runs(search_all_experiments=True, filter_string="status = 'RUNNING'").empty
