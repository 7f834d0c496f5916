"""One real MLflow store, and one real server, for the whole suite."""

import os

import mlflow
import pytest
from support import Server

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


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
