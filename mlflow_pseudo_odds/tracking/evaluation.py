"""What the evaluator does once MLflow calls it."""

import hashlib
import io
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models.evaluation import EvaluationArtifact, EvaluationResult

from mlflow_pseudo_odds.api import explain
from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.mlflow_private import was_cut_from_spark
from mlflow_pseudo_odds.models.loading import opened
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.tracking import runs
from mlflow_pseudo_odds.tracking.lookup import only_version_of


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
    if model_type in ("classifier", "regressor"):
        options = {"model_type": model_type} | options
    metadata = getattr(model, "metadata", None)  # a function has none
    request = _request_digest(metadata, dataset, predictions, options)
    runs.refuse_other_request(run_id, Options.parse(options).prefix, request)
    with opened(model) as subject:
        name = only_version_of(metadata) or subject.name
        named = replace(subject, name=name, prediction_column=predictions)
        explanation = explain(named, _table(dataset), _targets(dataset), **options)

    files = runs.log_files(explanation, run_id, request)
    runs.log_facts(explanation.result, run_id)
    if model_id is None:  # otherwise MLflow logs the returned metrics itself
        runs.log_metrics(explanation.result, run_id, dataset.name, getattr(dataset, "digest", None))
    root = runs.artifact_root(run_id)
    return EvaluationResult(
        explanation.metrics,
        {name: FileArtifact(f"{root}/{name}", content) for name, content in files.items()},
    )


def _request_digest(
    metadata: Any, dataset: Any, predictions: str | None, options: dict[str, Any]
) -> str:
    """What is known before the work. Calls that differ in it would not give the same result."""
    settings = dict(Options.parse(options)) | {"n_jobs": None, "progress": None}
    request = (metadata and metadata.model_uuid, dataset.hash, predictions, settings)
    return hashlib.sha256(ascii(request).encode()).hexdigest()[:16]


def _targets(dataset: Any) -> pd.Series | None:
    if not dataset.has_targets:
        return None
    labels = dataset.labels_data
    if labels.size != len(labels):
        raise PseudoOddsError(
            f"The targets have the shape {labels.shape}. Pass one target for each row."
        )
    index = getattr(dataset.features_data, "index", None)
    return pd.Series(labels.ravel(), index, name=dataset.targets_name)


def _table(dataset: Any) -> Table:
    data = dataset.features_data
    name = None if dataset.name in ("dataset", dataset.hash) else dataset.name
    if isinstance(data, pd.DataFrame):
        return Table(data, name, truncated=was_cut_from_spark(dataset))
    return Table(pd.DataFrame(data, columns=dataset.feature_names), name, was_array=True)
