"""What the evaluator does once MLflow calls it."""

import io
import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd
from mlflow.models.evaluation import EvaluationArtifact, EvaluationResult

from mlflow_pseudo_odds.api import explain
from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.mlflow_private import was_cut_from_spark
from mlflow_pseudo_odds.models.loading import opened
from mlflow_pseudo_odds.tracking import runs


class FileArtifact(EvaluationArtifact):
    """Holds its file's bytes, so that a saved result has the very same file."""

    def __init__(self, uri: str, data: bytes = b"") -> None:
        super().__init__(uri)
        self._data = data

    @property
    def content(self) -> Any:
        """Parsed JSON, a DataFrame, a Pillow image, or the report's text."""
        match self.uri.rpartition(".")[2]:
            case "json":
                return json.loads(self._data)
            case "csv":
                return pd.read_csv(io.BytesIO(self._data), keep_default_na=False, na_values="")
            case "png":
                from PIL import Image

                return Image.open(io.BytesIO(self._data))
        return self._data.decode()

    def _load_content_from_file(self, local_artifact_path: str) -> None:
        self._data = Path(local_artifact_path).read_bytes()

    def _save(self, output_artifact_path: str) -> None:
        Path(output_artifact_path).write_bytes(self._data)


def evaluate(
    *,
    model: Any,
    model_type: str | None,
    dataset: Any,
    run_id: str,
    options: dict[str, Any],
    predictions: str | None = None,
    model_id: str | None = None,
    **_: Any,
) -> EvaluationResult:
    if model is None:
        raise PseudoOddsError(
            "pseudo_odds changes rows and scores them again. Pass a model, not only its "
            "predictions."
        )
    implied = {
        "model_type": model_type if model_type in ("classifier", "regressor") else None,
        "output": predictions,
    }
    options = {name: value for name, value in implied.items() if value is not None} | options
    targets = (
        pd.Series(dataset.labels_data, name=dataset.targets_name) if dataset.has_targets else None
    )
    with opened(model) as subject:
        named = replace(subject, name=runs.registered_uri(subject.model_id) or subject.name)
        explanation = explain(named, _table(dataset), targets, **options)

    result, root = explanation.result, mlflow.MlflowClient().get_run(run_id).info.artifact_uri
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        explanation.save(folder)
        runs.upload(result, folder, run_id)
        files = {
            f"{result.prefix}/{p.relative_to(folder).as_posix()}": p for p in folder.rglob("*.*")
        }
        artifacts = {
            name: FileArtifact(f"{root}/{name}", path.read_bytes())
            for name, path in sorted(files.items())
        }
    if model_id is None:  # otherwise MLflow logs the returned metrics itself
        runs.log_metrics(result, run_id, dataset.name, getattr(dataset, "digest", None))
    return EvaluationResult(explanation.metrics, dict(artifacts))


def _table(dataset: Any) -> Table:
    data, name = (
        dataset.features_data,
        None if dataset.name in ("dataset", dataset.hash) else dataset.name,
    )
    if isinstance(data, pd.DataFrame):
        return Table(data, name, truncated=was_cut_from_spark(dataset))
    return Table(pd.DataFrame(data, columns=dataset.feature_names), name, was_array=True)
