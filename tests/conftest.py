"""One real MLflow store, and one real server, for the whole suite."""

import json
import os
from functools import cache

import jsonschema
import mlflow
import pytest
from support import Server

from mlflow_pseudo_odds.results import storage
from mlflow_pseudo_odds.results.schemas import FOLDER

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@cache
def _validator(name):
    schema = json.loads((FOLDER / f"{name}.schema.json").read_bytes())
    return jsonschema.Draft202012Validator(schema)


@pytest.fixture(autouse=True)
def _written_files_fit_their_schemas(monkeypatch):
    """Every result that any test writes is checked against the shipped schemas."""
    write = storage.write_numbers

    def write_and_validate(result, folder):
        write(result, folder)
        for path in folder.rglob("*.json"):
            name = "curve" if path.parent.name == "curves" else "summary"
            _validator(name).validate(json.loads(path.read_bytes()))

    monkeypatch.setattr(storage, "write_numbers", write_and_validate)


@pytest.fixture(scope="session")
def store_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    client = mlflow.MlflowClient(f"sqlite:///{folder}/mlflow.db")
    client.create_experiment("tests", str(folder / "artifacts"))
    return folder


@pytest.fixture
def store(store_folder, monkeypatch):
    """The shared SQLite store, as this process and its children see it."""
    return _use(f"sqlite:///{store_folder}/mlflow.db", monkeypatch)


@pytest.fixture(scope="session")
def running_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"))
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def server(running_server):
    """The URL of a running `mlflow server`."""
    return running_server.url


@pytest.fixture
def server_store(server, monkeypatch):
    """The server as the tracking store and registry."""
    return _use(server, monkeypatch)


def _use(uri, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    mlflow.set_tracking_uri(uri)
    mlflow.set_experiment("tests")
    return mlflow.MlflowClient()
