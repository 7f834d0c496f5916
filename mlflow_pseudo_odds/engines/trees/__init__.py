"""The engine for tree ensembles. Numba and treelite load only when it runs."""

import copy
from typing import Any

from mlflow_pseudo_odds.models.pipelines import library, sklearn_name


def inner_steps(model: Any) -> tuple[list[Any], Any]:
    """Histogram boosting encodes its category columns itself: that step, and the bare trees."""
    encoder = getattr(model, "_preprocessor", None)
    if encoder is None:
        return [], model
    bare = copy.copy(model)
    bare._preprocessor = None
    return [encoder], bare


def tree_cost(model: Any) -> int:
    """What scoring a row costs the model, in XGBoost's trees. 0 if the engine does not know it."""
    name = sklearn_name(model) or ""
    if name.startswith("HistGradientBoosting"):
        return 3 * model.n_iter_ * model.n_trees_per_iteration_
    if name.startswith("GradientBoosting"):
        return model.estimators_.size
    if name.startswith(("RandomForest", "ExtraTrees")):
        return 8 * len(model.estimators_)
    if library(model) == "xgboost":
        booster = model.get_booster() if hasattr(model, "get_booster") else model
        forest = getattr(model, "n_estimators", None) or 0  # a random forest is a single round
        return max(booster.num_boosted_rounds(), forest)
    if library(model) == "lightgbm":
        return 3 * getattr(model, "booster_", model).num_trees()
    return 0
