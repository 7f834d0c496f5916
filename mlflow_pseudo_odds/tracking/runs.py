"""Putting a result in a run, and fetching one."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Metric
from mlflow.exceptions import MlflowException

from mlflow_pseudo_odds.errors import PseudoOddsError, gist, without_credentials
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.tables import metrics

# MLflow's own settings wait several minutes for a server that is gone.
_PATIENCE = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1"}


@contextmanager
def failing_promptly() -> Iterator[None]:
    """Give up on the store within seconds, unless the user has set how long to wait."""
    unset = {name: value for name, value in _PATIENCE.items() if name not in os.environ}
    os.environ.update(unset)
    try:
        yield
    except (MlflowException, OSError) as error:
        store = without_credentials(mlflow.get_tracking_uri())
        raise PseudoOddsError(
            f"The MLflow store at {store} failed. Check that it is up, and run this "
            f"again. {gist(error)}"
        ) from None
    finally:
        for name in unset:
            del os.environ[name]


def log_result(result: Result, folder: Path, run_id: str | None) -> str:
    """Upload a saved result and log its metrics."""
    with _run(run_id, f"pseudo-odds {result.summary.provenance.model}") as run_id:
        upload(result, folder, run_id)
        provenance = result.summary.provenance
        log_metrics(result, run_id, provenance.data or "dataset", provenance.data_digest)
    return run_id


@contextmanager
def _run(run_id: str | None, name: str) -> Iterator[str]:
    """The given run, the active one, or a new one that ends however the work does."""
    if active := mlflow.active_run():
        run_id = run_id or active.info.run_id
    if run_id:
        yield run_id
        return
    with mlflow.start_run(run_name=None if "MLFLOW_RUN_ID" in os.environ else name) as run:
        yield run.info.run_id


def upload(result: Result, folder: Path, run_id: str) -> None:
    mlflow.MlflowClient().log_artifacts(run_id, str(folder), result.prefix)


def log_metrics(result: Result, run_id: str, dataset_name: str, dataset_digest: str | None) -> None:
    """Log each metric once, linked to the logged model where this store knows it."""
    client, now = mlflow.MlflowClient(), int(time.time() * 1000)
    model_id, link = result.summary.provenance.model_id, dict[str, Any]()
    if model_id and _logged_model(model_id):  # a link into another store would lose the metrics
        link = {
            "model_id": model_id,
            "dataset_name": dataset_name,
            "dataset_digest": dataset_digest,
        }
        client.log_inputs(run_id, models=[mlflow.entities.LoggedModelInput(model_id)])
    points = [Metric(key, value, now, 0, **link) for key, value in metrics(result).items()]
    client.log_batch(run_id, points, synchronous=True)


def registered_uri(model_id: str | None) -> str | None:
    """The evaluator is not told the model's URI. Where it has one version, that is its name."""
    logged = _logged_model(model_id)
    listed = json.loads(logged.tags.get("mlflow.modelVersions", "[]")) if logged else []
    uris = {f"models:/{each['name']}/{each['version']}" for each in listed}
    return uris.pop() if len(uris) == 1 else None


def _logged_model(model_id: str | None) -> Any:
    client = mlflow.MlflowClient()
    if model_id is None or not hasattr(client, "get_logged_model"):  # MLflow 2 has none
        return None
    try:
        return client.get_logged_model(model_id)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "ENDPOINT_NOT_FOUND"):
            raise
        return None


def report_link(run_id: str, result: Result) -> str:
    """A link relative to the MLflow UI's root."""
    experiment_id = mlflow.MlflowClient().get_run(run_id).info.experiment_id
    return (
        f"#/experiments/{experiment_id}/runs/{run_id}/artifacts/{result.prefix}/{result.front_page}"
    )


@contextmanager
def downloaded(uri: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            local = mlflow.artifacts.download_artifacts(uri, dst_path=folder)
        except (MlflowException, OSError) as error:
            raise PseudoOddsError(
                f"Cannot download {without_credentials(uri)}. Check the URI. {gist(error)}"
            ) from None
        yield Path(local)
