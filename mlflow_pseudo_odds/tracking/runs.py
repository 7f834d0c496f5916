"""Putting a result in a run, and fetching one."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import mlflow
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from mlflow_pseudo_odds.errors import PseudoOddsError, gist, without_credentials
from mlflow_pseudo_odds.mlflow_private import has_workspaces
from mlflow_pseudo_odds.patience import REPORT_SECONDS, fetching
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.storage import TOP_LEVEL, front_page, result_digest
from mlflow_pseudo_odds.results.tables import metrics
from mlflow_pseudo_odds.tracking.labels import run_name, run_params, status_of
from mlflow_pseudo_odds.tracking.store import store_calls

if TYPE_CHECKING:
    from mlflow_pseudo_odds.explanation import Explanation


def log_explanation(explanation: "Explanation", run_id: str | None) -> str:
    """Log to the given run, the active one or a new one."""
    result = explanation.result
    provenance = result.summary.provenance
    with _given_or_new_run(run_id, result) as run_id:
        log_files(explanation, run_id)
        log_facts(result, run_id)
        log_metrics(result, run_id, provenance.data or "dataset", provenance.data_digest)
    return run_id


def _given_or_new_run(run_id: str | None, result: Result) -> AbstractContextManager[str]:
    if active := mlflow.active_run():
        run_id = run_id or active.info.run_id
    return nullcontext(run_id) if run_id else _started(run_name(result))


@contextmanager
def own_run(result: Result) -> Iterator[str]:
    """A run that holds no other result: the one that `mlflow run` opened, or else a new one."""
    with ExitStack() as stack:
        if mlflow.active_run() is None:
            run_id = stack.enter_context(_started(run_name(result)))
            if not _is_taken(_get(run_id), result.prefix):
                yield run_id
                return
        parent: Any = mlflow.active_run()
        yield stack.enter_context(_started(run_name(result), parent.info.experiment_id))


@contextmanager
def _started(name: str, experiment_id: str | None = None) -> Iterator[str]:
    """A run that ends however the work does, nested if one is active."""
    is_resumed = "MLFLOW_RUN_ID" in os.environ  # it has a name already
    with store_calls():
        run = mlflow.start_run(
            experiment_id=experiment_id, run_name=None if is_resumed else name, nested=True
        )
    status = "FAILED"
    try:
        yield run.info.run_id
        status = "FINISHED"
    finally:
        with store_calls():
            mlflow.end_run(status)


def refuse_other_request(run_id: str, prefix: str, request: str) -> None:
    """Before the evaluator's work: only the very same call may use a prefix again."""
    run = _get(run_id)
    if run.data.tags.get(f"{prefix}/request") != request:
        _refuse_if_taken(run, prefix)


def log_files(
    explanation: "Explanation", run_id: str, request: str | None = None
) -> dict[str, bytes]:
    """Upload the files, and return them by their paths in the run."""
    prefix = explanation.result.prefix
    # MLflow never changes a param, so of two results that race for a prefix, one is refused.
    claim = Param(f"{prefix}/result", result_digest(explanation.result))
    run = _get(run_id)
    if run.data.params.get(claim.key) != claim.value:
        _refuse_if_taken(run, prefix)
    with tempfile.TemporaryDirectory() as scratch:
        explanation.save(scratch)
        client = mlflow.MlflowClient()
        tags = [RunTag(f"{prefix}/request", request)] if request else []
        with store_calls():
            client.log_batch(run_id, params=[claim], tags=tags, synchronous=True)
        with store_calls(seconds=REPORT_SECONDS):
            client.log_artifacts(run_id, scratch, prefix)
        return {
            f"{prefix}/{path.relative_to(scratch).as_posix()}": path.read_bytes()
            for path in sorted(Path(scratch).rglob("*.*"))
        }


def _refuse_if_taken(run: Run, prefix: str) -> None:
    if _is_taken(run, prefix):
        raise PseudoOddsError(
            f"Run {run.info.run_id} already holds another result, or files of the same names, "
            f"under {prefix!r}. Choose another prefix, or another run."
        )


def _is_taken(run: Run, prefix: str) -> bool:
    if f"{prefix}/result" in run.data.params:
        return True
    with store_calls():
        files = mlflow.MlflowClient().list_artifacts(run.info.run_id, prefix)
    return any(PurePosixPath(file.path).name in TOP_LEVEL for file in files)


def log_facts(result: Result, run_id: str) -> None:
    """Params and a tag, which MLflow's table of runs and its compare view show."""
    params = [Param(f"{result.prefix}/{key}", text) for key, text in run_params(result).items()]
    tags = [RunTag(f"{result.prefix}/status", status_of(result))]
    with store_calls():
        mlflow.MlflowClient().log_batch(run_id, params=params, tags=tags, synchronous=True)


def log_metrics(result: Result, run_id: str, dataset_name: str, dataset_digest: str | None) -> None:
    """Log each metric once, linked to the logged model where this store knows it."""
    logged = _get(run_id).data.metrics
    model_id = result.summary.provenance.model_id
    link: dict[str, Any] = {}
    with store_calls():
        client = mlflow.MlflowClient()
        if model_id and _is_logged_model(model_id):  # a link to another store loses the metrics
            link = {
                "model_id": model_id,
                "dataset_name": dataset_name,
                "dataset_digest": dataset_digest,
            }
            client.log_inputs(run_id, models=[mlflow.entities.LoggedModelInput(model_id)])
        now = int(time.time() * 1000)
        points = [
            Metric(key, value, now, 0, **link)
            for key, value in metrics(result).items()
            if logged.get(key) != value
        ]
        client.log_batch(run_id, points, synchronous=True)


def _is_logged_model(model_id: str) -> bool:
    client = mlflow.MlflowClient()
    try:  # MLflow 2 has no logged models
        return hasattr(client, "get_logged_model") and bool(client.get_logged_model(model_id))
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "ENDPOINT_NOT_FOUND"):
            raise
        return False


def _get(run_id: str) -> Run:
    with store_calls():
        return mlflow.MlflowClient().get_run(run_id)


def artifact_root(run_id: str) -> str:
    return _get(run_id).info.artifact_uri


def report_link(run_id: str, result: Result) -> str:
    """A link relative to the MLflow UI's root."""
    experiment_id = _get(run_id).info.experiment_id
    query = ""
    with store_calls():
        client = mlflow.MlflowClient()
        if has_workspaces(client):
            query = f"?workspace={quote(client.get_experiment(experiment_id).workspace)}"
    page = quote(f"{result.prefix}/{front_page(result)}")
    return f"#/experiments/{experiment_id}/runs/{run_id}/artifacts/{page}{query}"


@contextmanager
def downloaded(uri: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            with fetching(uri, REPORT_SECONDS):
                local = mlflow.artifacts.download_artifacts(uri, dst_path=folder)
        except (MlflowException, OSError) as error:
            raise PseudoOddsError(
                f"Cannot download {without_credentials(uri)}. Check the URI and "
                f"MLFLOW_TRACKING_URI. {gist(error)}"
            ) from None
        yield Path(local)
