"""How long to wait for an MLflow server. MLflow's own settings wait a quarter of an hour."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

ANSWER_SECONDS = 10
# A server may move a whole file to or from cloud storage before it answers.
REPORT_SECONDS = 30
MODEL_SECONDS = 120


@contextmanager
def waiting(seconds: int) -> Iterator[None]:
    """Three tries of so many seconds of silence, unless the user has set MLflow's variables."""
    settings = {
        "MLFLOW_HTTP_REQUEST_TIMEOUT": str(seconds),
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
        "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    }
    unset = {name: value for name, value in settings.items() if name not in os.environ}
    os.environ.update(unset)
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)  # another thread may have done so


@contextmanager
def fetching(uri: str, seconds: int) -> Iterator[None]:
    """For a download. First the store is asked where the files are, so that silence shows soon."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    if uri.startswith(("models:/", "runs:/")):
        with waiting(ANSWER_SECONDS):
            get_artifact_repository(uri)
    with waiting(seconds):
        yield
