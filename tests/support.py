"""Data, models and plain loops that many tests share."""

import inspect
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from contextlib import suppress

import mlflow
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def loans(rows=600, seed=0, missing=True):
    """A mixed table, and whether each loan went bad."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": random.lognormal(4.5, 0.5, rows).round(1),
            "age": random.integers(20, 70, rows),
            "debt": random.uniform(0, 1, rows),
            "job": random.choice(["office", "sales", "self"], rows, p=[0.5, 0.3, 0.2]),
        }
    )
    log_odds = 1 - 0.015 * X.income - 0.02 * X.age + 2 * X.debt + 0.9 * (X.job == "sales")
    y = pd.Series((random.random(rows) < expit(log_odds)).astype(int), name="bad")
    if missing:
        X.loc[random.random(rows) < 0.05 + 0.15 * y, "debt"] = np.nan
        X.loc[random.random(rows) < 0.05, "job"] = np.nan
    return X, y


def numbers(rows=400, columns=3, seed=0):
    X = np.random.default_rng(seed).normal(size=(rows, columns))
    return pd.DataFrame(X, columns=list("abcdefghij"[:columns]))


def coin_flips(log_odds, seed=1):
    return (np.random.default_rng(seed).random(len(log_odds)) < expit(log_odds)).astype(int)


def pipeline(final, impute=True):
    numeric = make_pipeline(SimpleImputer(), StandardScaler()) if impute else "passthrough"
    text = OneHotEncoder(handle_unknown="ignore")
    columns = [
        ("numbers", numeric, make_column_selector(dtype_include="number")),
        ("text", text, make_column_selector(dtype_exclude="number")),
    ]
    return make_pipeline(ColumnTransformer(columns), final)


def explain_log_odds(function, X, y=None, **options):
    from mlflow_pseudo_odds import explain

    return explain(function, X, y, output_scale="log_odds", **options)


def output(result, feature, index=0):
    return result[feature].to_dict()["outputs"][index]


def row(result, feature):
    return result.summary.set_index("feature").loc[feature]


def loop_pdp(probability, X, feature, grid):
    """PDP by its definition."""
    means = []
    for value in grid:
        changed = X.copy()
        changed[feature] = pd.Series(value, X.index).astype(X[feature].dtype)
        means.append(np.mean(probability(changed)))
    return means


def assert_pdp(result, probability, X, index=0, atol=1e-6):
    """Every feature's PDP is that of the library's own probabilities."""
    assert len(result)
    for feature in result:
        expected = loop_pdp(probability, X, feature, result[feature].to_dict()["grid"])
        np.testing.assert_allclose(output(result, feature, index)["pdp"], expected, atol=atol)


def assert_close(actual, expected, tolerance, path="result"):
    """Nested dicts and lists are equal, their floats within a tolerance."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), path
        for key in expected:
            assert_close(actual[key], expected[key], tolerance, f"{path}.{key}")
    elif isinstance(expected, list | tuple):
        assert len(actual) == len(expected), path
        for position, (first, second) in enumerate(zip(actual, expected, strict=True)):
            assert_close(first, second, tolerance, f"{path}[{position}]")
    elif isinstance(expected, float):
        assert abs(actual - expected) <= tolerance * max(1, abs(expected)), (path, actual, expected)
    else:
        assert actual == expected, (path, actual, expected)


def assert_same_curves(first, second, tolerance=1e-9, ignoring=()):
    def content(result, feature):
        curve = result[feature].to_dict()
        curve["outputs"] = [
            {key: value for key, value in each.items() if key not in ignoring}
            for each in curve["outputs"]
        ]
        return {key: value for key, value in curve.items() if key not in ignoring}

    assert set(first) == set(second)
    for feature in second:
        assert_close(content(first, feature), content(second, feature), tolerance, feature)


def log_model(flavor, model, **arguments):
    """Log a model in a run of its own, and return its `ModelInfo`."""
    arguments.setdefault("pip_requirements", [])  # inferring them takes seconds
    takes = inspect.signature(flavor.log_model).parameters
    if flavor.__name__ in ("mlflow.sklearn", "mlflow.lightgbm") and "serialization_format" in takes:
        arguments["serialization_format"] = "cloudpickle"  # the default refuses most pipelines
    name = {"name" if "name" in takes else "artifact_path": "model"}
    with mlflow.start_run():
        if flavor is mlflow.pyfunc:
            return flavor.log_model(python_model=model, **name, **arguments)
        return flavor.log_model(model, **name, **arguments)


def register(model, X=None, name=None):
    """Register a scikit-learn model, signed by `X`, and return its `models:/name/version` URI."""
    name = name or f"model-{uuid.uuid4().hex[:8]}"
    signature = None if X is None else mlflow.models.infer_signature(X, model.predict(X))
    info = log_model(mlflow.sklearn, model, signature=signature, registered_model_name=name)
    return f"models:/{name}/{info.registered_model_version}"


class Server:
    """`mlflow server` on this machine, with a SQLite store."""

    def __init__(self, folder):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.folder, self.url = folder, f"http://127.0.0.1:{self.port}"

    def start(self):
        command = [sys.executable, "-m", "mlflow", "server", "--port", str(self.port)]
        command += ["--workers", "1", "--backend-store-uri", f"sqlite:///{self.folder}/mlflow.db"]
        environment = os.environ | {
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"],  # noqa: PTH120
        }
        with (self.folder / "server.log").open("ab") as log:
            self.process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + 180
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), urllib.request.urlopen(f"{self.url}/health", timeout=5):
                return
            time.sleep(0.25)
        raise RuntimeError((self.folder / "server.log").read_text())

    def stop(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
