"""scikit-learn's estimators, pipelines and wrappers, and anything else with their methods."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.inputs import Inputs, Levels
from mlflow_pseudo_odds.models.pipelines import (
    Column,
    Trace,
    columns_taken,
    prepared,
    sklearn_name,
    split,
)

_VOTERS = {
    "ExtraTreesClassifier": "n_estimators",
    "KNeighborsClassifier": "n_neighbors",
    "RandomForestClassifier": "n_estimators",
}


def estimator(model: Any, adapt: Callable[[Any, dict[str, Any]], Adapter]) -> Adapter:
    steps, final = split(model)
    if sklearn_name(model) == "CalibratedClassifierCV" and hasattr(
        model, "calibrated_classifiers_"
    ):
        inputs = adapt(model.calibrated_classifiers_[0].estimator, {}).inputs
        return replace(plain(model), inputs=inputs) if inputs.names else plain(model)
    if final is model:
        return plain(model)
    inner = adapt(final, {})
    if not steps:
        return inner
    margin = inner.margin
    return replace(
        inner,
        predict=lambda rows: inner.predict(prepared(steps, rows)),
        margin=None if margin is None else lambda rows: margin(prepared(steps, rows)),
        inputs=_pipeline_inputs(steps, inner.inputs),
        estimator=model,
    )


def plain(model: Any) -> Adapter:
    """An estimator on its own, by the methods that it has."""
    name = sklearn_name(model)
    classes = getattr(model, "classes_", None)
    adapter = Adapter(
        getattr(model, "predict", None) or model.predict_proba,
        f"{type(model).__name__}.predict" if hasattr(model, "fit") else "the model's output",
        classes=None if classes is None else [np.asarray(each).tolist() for each in classes],
        inputs=fitted_inputs(model),
        estimator=model,
    )
    if not hasattr(model, "predict_proba"):
        kind = _estimator_type(model)
        scale: Any = "value" if kind == "regressor" else "label" if kind == "classifier" else None
        return replace(adapter, scale=scale)
    return replace(
        adapter,
        predict=model.predict_proba,
        source=f"{type(model).__name__}.predict_proba",
        scale="probability",
        # A subclass may change its probabilities where no check looks.
        margin=getattr(model, "decision_function", None) if name else None,
        voters=_voters(name, model),
    )


def fitted_inputs(model: Any) -> Inputs:
    names = getattr(model, "feature_names_in_", None)
    width = getattr(model, "n_features_in_", None)
    if names is not None and (own_encoder := getattr(model, "_preprocessor", None)) is not None:
        known = _pipeline_inputs([own_encoder], Inputs()).known_levels  # histogram boosting's
        return Inputs([str(name) for name in names], known_levels=known)
    if names is not None:
        return Inputs([str(name) for name in names])
    # Steps that select columns by label need the frame, even when the labels are integers.
    needs_frame = sklearn_name(model) in (None, "ColumnTransformer", "FunctionTransformer")
    return Inputs(width=width, as_array=width is not None and not needs_frame)


def _estimator_type(model: Any) -> str | None:
    if hasattr(model, "__sklearn_tags__"):
        return model.__sklearn_tags__().estimator_type
    return getattr(model, "_estimator_type", None)


def _voters(name: str | None, model: Any) -> int | None:
    if name == "BaggingClassifier" and hasattr(getattr(model, "estimators_", [None])[0], "tree_"):
        return model.n_estimators
    return getattr(model, _VOTERS[name]) if name in _VOTERS else None


def _pipeline_inputs(steps: list[Any], final: Inputs) -> Inputs:
    inputs = fitted_inputs(steps[0])
    names = inputs.names
    if names is None:
        return inputs
    trace = Trace()
    columns = trace.through(steps, [Column(position) for position in range(len(names))])
    inputs = replace(inputs, known_levels={names[p]: v for p, v in trace.known_levels.items()})
    if columns is None:
        return inputs
    unused = frozenset(names) - {names[column.source] for column in columns}
    inputs = replace(inputs, unused=unused, optional=_dropped_at_once(steps[0], names))
    if final.categories is None or final.names is None:
        return inputs
    find_categories, encoded_names = final.categories, final.names
    raw_name = {e: names[c.source] for e, c in zip(encoded_names, columns, strict=True) if c.raw}

    def categories(frame: pd.DataFrame) -> Levels:
        """The final estimator's training levels, for the columns that reach it untouched."""
        reaching = {e: frame[raw_name[e]] if e in raw_name else 0.0 for e in encoded_names}
        found = find_categories(pd.DataFrame(reaching, index=frame.index))
        return {raw_name[name]: levels for name, levels in found.items() if name in raw_name}

    return replace(inputs, categories=categories)


def _dropped_at_once(first: Any, names: list[str]) -> frozenset[str]:
    """A leading ColumnTransformer does without the columns that it gives to no step."""
    while sklearn_name(first) == "Pipeline":
        first = first.steps[0][1]
    if sklearn_name(first) != "ColumnTransformer":
        return frozenset()
    return frozenset(names) - {names[position] for position in columns_taken(first)}
