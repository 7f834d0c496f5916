"""The engine for tree ensembles. Numba and treelite load only when it runs."""

import copy
from typing import Any

from mlflow_pseudo_odds.engines.batches import Called
from mlflow_pseudo_odds.engines.blocks import Block
from mlflow_pseudo_odds.engines.reading import Reading
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.models.pipelines import library, sklearn_name


def plain_trees(model: Any) -> list[Any]:
    """The decision trees of which a scikit-learn model is the mean, if it is."""
    name = sklearn_name(model) or ""
    is_mean = name.startswith(("RandomForest", "ExtraTrees", "Bagging"))
    trees = model.estimators_ if is_mean else [model]
    are_trees = all(
        (sklearn_name(t) or "").startswith(("DecisionTree", "ExtraTree")) for t in trees
    )
    return trees if are_trees else []


def tree_cost(model: Any) -> int:
    """What scoring a row costs the model, in XGBoost's trees. 0 if the engine does not know it."""
    name = sklearn_name(model) or ""
    if name.startswith("HistGradientBoosting"):
        return 3 * model.n_iter_ * model.n_trees_per_iteration_
    if name.startswith("GradientBoosting"):
        return model.estimators_.size
    if library(model) == "xgboost":
        booster = model.get_booster() if hasattr(model, "get_booster") else model
        forest = getattr(model, "n_estimators", None) or 0  # a random forest is a single round
        return max(booster.num_boosted_rounds(), forest)
    if library(model) == "lightgbm":
        return 3 * getattr(model, "booster_", model).num_trees()
    if library(model) == "catboost":
        return model.tree_count_
    return 8 * len(plain_trees(model))


def inner_steps(model: Any) -> tuple[list[Any], Any]:
    """Histogram boosting encodes its category columns itself: that step, and the bare trees."""
    encoder = getattr(model, "_preprocessor", None) if sklearn_name(model) else None
    if encoder is None:
        return [], model
    bare = copy.copy(model)
    bare._preprocessor = None
    vars(bare).pop("feature_names_in_", None)
    return [encoder], bare


def forest_of(model: Any) -> Any:
    """The model's trees, which CatBoost keeps in a form of its own."""
    if library(model) == "catboost":
        from mlflow_pseudo_odds.engines.trees.oblivious.cbm import read_export

        return read_export(model)
    from mlflow_pseudo_odds.engines.trees.imports import import_trees
    from mlflow_pseudo_odds.engines.trees.nodes import Forest

    return Forest(import_trees(model))


def walked(model: Any, forest: Any, called: Called, example: Block, workers: Workers) -> Any:
    if library(model) == "catboost":
        from mlflow_pseudo_odds.engines.trees.oblivious import Oblivious

        return Oblivious(model, forest, called, example, workers)
    from mlflow_pseudo_odds.engines.trees.branching import Branching
    from mlflow_pseudo_odds.engines.trees.engine import Walked

    in_double = library(model) == "lightgbm" or (sklearn_name(model) or "").startswith("Hist")
    return Walked(Branching(forest, workers), Reading(model, example, not in_double))
