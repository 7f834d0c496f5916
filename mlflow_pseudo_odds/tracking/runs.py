"""Putting a result in a run, and fetching one."""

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


def log_result(result: Result, folder: Path, run_id: str | None) -> str:
    """Upload a saved result and log its metrics."""
    with run_for(run_id) as run_id:
        upload(result, folder, run_id)
        provenance = result.summary.provenance
        log_metrics(result, run_id, provenance.data or "dataset", provenance.data_digest)
    return run_id


@contextmanager
def run_for(run_id: str | None) -> Iterator[str]:
    """The given run, the active one, or a new one that ends however the work does."""
    active = mlflow.active_run()
    if run_id or active:
        yield run_id or active.info.run_id  # type: ignore[union-attr]
        return
    with mlflow.start_run() as run:
        yield run.info.run_id


def upload(result: Result, folder: Path, run_id: str) -> None:
    mlflow.MlflowClient().log_artifacts(run_id, str(folder), result.prefix)


def log_metrics(result: Result, run_id: str, dataset_name: str, dataset_digest: str | None) -> None:
    """Log each metric once, linked to the logged model where this store knows it."""
    client, now = mlflow.MlflowClient(), int(time.time() * 1000)
    model_id, link = result.summary.provenance.model_id, dict[str, Any]()
    if model_id and _is_known(client, model_id):
        link = {
            "model_id": model_id,
            "dataset_name": dataset_name,
            "dataset_digest": dataset_digest,
        }
        client.log_inputs(run_id, models=[mlflow.entities.LoggedModelInput(model_id)])
    points = [Metric(key, value, now, 0, **link) for key, value in metrics(result).items()]
    client.log_batch(run_id, points, synchronous=True)


def _is_known(client: mlflow.MlflowClient, model_id: str) -> bool:
    """A link to a model of another store would fail, and lose the run's metric too."""
    if not hasattr(client, "get_logged_model"):  # MLflow 2
        return False
    try:
        client.get_logged_model(model_id)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "ENDPOINT_NOT_FOUND"):
            raise
        return False
    return True


def report_link(run_id: str, prefix: str, page: str = "report.html") -> str:
    """A link relative to the MLflow UI's root."""
    experiment_id = mlflow.MlflowClient().get_run(run_id).info.experiment_id
    return f"#/experiments/{experiment_id}/runs/{run_id}/artifacts/{prefix}/{page}"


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
