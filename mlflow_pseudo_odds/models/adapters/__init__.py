"""One adapter for each way of getting a model's outputs."""

from functools import partial
from typing import Any

from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.models.adapters import boosters, estimators, networks, spark, statistical
from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.inputs import Inputs


def adapt(model: Any, params: dict[str, Any]) -> Adapter:
    """The adapter of a fitted estimator or a function."""
    source = estimators.stock_class(model).__module__.partition(".")[0]
    if source == "xgboost":
        return boosters.xgboost(model, params)
    if callable(model) and not hasattr(model, "predict") and not networks.is_torch(model):
        inputs = Inputs(codes=estimators.held_codes([getattr(model, "__self__", None)], adapt))
        return Adapter(partial(model, **params), "the function's output", inputs=inputs)
    if params:
        raise PseudoOddsError(f"A {type(model).__name__} takes no predict_params. Remove them.")
    if source == "lightgbm":
        return boosters.lightgbm(model)
    if source == "catboost":
        return boosters.catboost(model)
    if source == "statsmodels":
        return statistical.statsmodels(model)
    if source == "pyspark":
        return spark.spark_ml(model)
    if source == "onnxruntime":
        return networks.onnx(model)
    if networks.is_torch(model):
        return networks.torch(model)
    if hasattr(model, "predict") or hasattr(model, "predict_proba"):
        return estimators.estimator(model, adapt)
    raise PseudoOddsError(
        f"Cannot explain a {type(model).__name__}. Pass a model URI, a pyfunc model, a fitted "
        "estimator or a function."
    )
