"""Every use of a private MLflow name. A test pins each one."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from mlflow_pseudo_odds.patience import MODEL_SECONDS, fetching


def evaluate_arguments() -> dict[str, Any]:
    """The variables of the `mlflow.models.evaluate` call that is under way, or none.

    MLflow tells an evaluator neither whether it was named, nor what the data first was.
    """
    frame: Any = sys._getframe()
    while frame := frame.f_back:
        place = (frame.f_globals.get("__name__"), frame.f_code.co_name)
        if place == ("mlflow.models.evaluation.base", "evaluate"):
            return dict(frame.f_locals)
    return {}


def autologging_paused() -> AbstractContextManager[None]:
    """Autologging would record each batch of changed rows as a dataset of the training run."""
    switch = sys.modules.get("mlflow.utils.autologging_utils")  # not loaded, so nothing is patched
    if switch is None or switch._AUTOLOGGING_GLOBALLY_DISABLED:  # MLflow's pause does not nest
        return nullcontext()
    return switch.disable_autologging()


def has_workspaces(client: Any) -> bool:
    """Whether the UI needs a workspace in each link, as it then does even for the default one."""
    from mlflow.exceptions import MlflowException

    with suppress(AttributeError, MlflowException):  # an older client, or an older server
        return bool(client._tracking_client.store.supports_workspaces)
    return False


def is_served(model: Any) -> bool:
    return type(model).__name__ == "_ServedPyFuncModel"


def served_predictions(model: Any, data: Any, params: dict[str, Any] | None) -> Any:
    """The whole answer of a served model, whose `predict` keeps only the first column."""
    return model._client.invoke(data, params=params)["predictions"]


@contextmanager
def loaded_or_served(uri: str, env_manager: str) -> Iterator[Any]:
    from mlflow.pyfunc import _load_model_or_server

    with fetching(uri, MODEL_SECONDS):
        model = _load_model_or_server(uri, env_manager)
    try:
        yield model
    finally:
        if is_served(model):
            os.kill(model.pid, signal.SIGTERM)


def was_cut_from_spark(dataset: Any) -> bool:
    """Whether an `EvaluationDataset` is just the first rows of a Spark DataFrame."""
    if (
        dataset._spark_df_type is None
        or len(dataset.features_data) != dataset.SPARK_DATAFRAME_LIMIT
    ):
        return False
    data = evaluate_arguments().get("data")
    source: Any = getattr(data, "df", data)
    is_spark = isinstance(source, dataset._spark_df_type)
    return is_spark and bool(source.count() > dataset.SPARK_DATAFRAME_LIMIT)
