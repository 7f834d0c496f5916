"""Every use of a private MLflow name. A test pins each one."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any


def evaluators_left_to_mlflow() -> dict[str, Any] | None:
    """The configs by evaluator, if MLflow is asking every installed one whether it wants to run.

    It does so when `evaluators` is None. No argument of `can_evaluate` says so; its caller does.
    """
    caller = sys._getframe(2)
    is_asking = caller.f_code.co_name == "resolve_evaluators_and_configs"
    return caller.f_locals["evaluator_config"] if is_asking else None


def autologging_paused() -> AbstractContextManager[None]:
    """Autologging would record each batch of changed rows as a dataset of the training run."""
    switch = sys.modules.get("mlflow.utils.autologging_utils")  # not loaded, so nothing is patched
    if switch is None or switch._AUTOLOGGING_GLOBALLY_DISABLED:  # MLflow's pause does not nest
        return nullcontext()
    return switch.disable_autologging()


def is_served(model: Any) -> bool:
    return type(model).__name__ == "_ServedPyFuncModel"


def served_predictions(model: Any, data: Any, params: dict[str, Any] | None) -> Any:
    """The whole answer of a served model, whose `predict` keeps only the first column."""
    return model._client.invoke(data, params=params)["predictions"]


@contextmanager
def loaded_or_served(uri: str, env_manager: str) -> Iterator[Any]:
    from mlflow.pyfunc import _load_model_or_server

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
    # The dataset does not record its source, but `mlflow.evaluate` still holds it.
    frame: Any = sys._getframe()
    while frame := frame.f_back:
        if frame.f_globals["__name__"] == "mlflow.models.evaluation.base":
            source = frame.f_locals.get("data")
            source = getattr(source, "df", source)
            if isinstance(source, dataset._spark_df_type):
                return bool(source.count() > dataset.SPARK_DATAFRAME_LIMIT)
    return False
