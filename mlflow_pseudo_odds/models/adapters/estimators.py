"""scikit-learn's estimators, pipelines and wrappers, and anything else with their methods."""

import re
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn.pipeline import Pipeline

from mlflow_pseudo_odds.models.adapters.base import Adapter, Offset, OutputScale
from mlflow_pseudo_odds.models.inputs import Inputs
from mlflow_pseudo_odds.models.layout import Levels
from mlflow_pseudo_odds.models.pipelines import (
    Column,
    Trace,
    columns_taken,
    members,
    prepared,
    sklearn_name,
    split,
)
from mlflow_pseudo_odds.scales import Family

_SCALES: dict[str | None, OutputScale] = {"regressor": "value", "classifier": "label"}
_LOSSES: dict[str, Family] = {
    **dict.fromkeys(["poisson", "PoissonRegressor"], "rate"),
    **dict.fromkeys(["gamma", "GammaRegressor"], "mean"),
}
_LIBRARIES = ("catboost", "imblearn", "lightgbm", "sklearn", "statsmodels", "xgboost")
_METHODS = {"predict", "predict_proba", "decision_function"}
_UNSUPERVISED = ("clusterer", "density_estimator", "DensityEstimator")
_HOLDS = ("estimator", "base_estimator", "regressor")  # a wrapper's parameters
_FEW_ROWS = 2_000
_VOTERS = {
    "ExtraTreesClassifier": "n_estimators",
    "KNeighborsClassifier": "n_neighbors",
    "RandomForestClassifier": "n_estimators",
}


Adapt = Callable[[Any, dict[str, Any]], Adapter]


def stock_class(model: Any) -> type:
    """The library's class whose methods answer for the model, or else its own class."""
    for each in type(model).__mro__:
        if each.__module__.startswith(_LIBRARIES):
            return each
        if not _METHODS.isdisjoint(vars(each)):
            break
    return type(model)


def estimator(model: Any, adapt: Adapt) -> Adapter:
    steps, final = split(model)
    if final is model and isinstance(model, Pipeline):  # a subclass
        stock = adapt(Pipeline(model.steps), {})
        if stock_class(model) is not type(model):
            return stock
        return replace(plain(model), inputs=replace(stock.inputs, is_rowwise=False))
    if final is model:
        adapter = _wrapper(model, adapt) if members(model) else plain(model)
        if sklearn_name(model) is None:
            codes = held_codes(getattr(model, "__dict__", {}).values(), adapt)
            adapter = replace(adapter, inputs=replace(adapter.inputs, codes=codes))
        if not (family := _family(model) or adapter.family):
            return adapter
        return replace(
            adapter, scale="rate", family=family, margin=lambda rows: np.log(model.predict(rows))
        )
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
        pipeline=(steps, inner),
    )


def _wrapper(model: Any, adapt: Adapt) -> Adapter:
    """What holds for all its members holds for their average."""
    adapter, name = plain(model), type(model).__name__
    is_bagging = name.startswith("Bagging")  # its members are alike, but get shuffled columns
    held = [adapt(member, {}) for member in members(model)[: 1 if is_bagging else None]]
    inputs = _wrapper_inputs(
        model, adapter.inputs, [each.inputs for each in held if not is_bagging]
    )
    if name.startswith(("Bagging", "MultiOutput", "Voting")):
        families = {each.family if each.scale == "rate" else None for each in held}
        adapter = replace(
            adapter,
            family=families.pop() if len(families) == 1 else None,
            one_against_all=any(each.one_against_all for each in held),
            predicts_target=all(each.predicts_target and each.scale != "log_rate" for each in held),
        )
    return replace(
        adapter,
        inputs=replace(inputs, is_rowwise=all(each.inputs.is_rowwise for each in held)),
        offset=Offset(is_known=False),  # it acted inside the members
    )


def held_codes(attributes: Iterable[Any], adapt: Adapt) -> frozenset[str]:
    """The `Inputs.codes` of the user's own object, by the models among its attributes."""
    codes: set[str] = set()
    for held in attributes:
        if stock_class(held).__module__.startswith(_LIBRARIES):
            with suppress(Exception):  # it need not be a fitted model
                codes |= _codes(adapt(held, {}).inputs)
    return frozenset(codes)


def plain(model: Any) -> Adapter:
    """An estimator on its own, by the methods that it has."""
    name = sklearn_name(model)
    kind = _estimator_type(model)
    classes = getattr(model, "classes_", None)
    adapter = Adapter(
        _method(model, "predict") or model.predict_proba,
        f"{type(model).__name__}.predict" if hasattr(model, "fit") else "the model's output",
        classes=None if classes is None else [np.asarray(each).tolist() for each in classes],
        inputs=_own_inputs(model),
        estimator=model,
        predicts_target=kind not in _UNSUPERVISED,
    )
    if not hasattr(model, "predict_proba"):
        if kind == "outlier_detector":
            return replace(adapter, scale="label", classes=[-1, 1], finds_outliers=True)
        return replace(adapter, scale=_SCALES.get(kind))
    return replace(
        adapter,
        predict=_method(model, "predict_proba"),
        source=f"{type(model).__name__}.predict_proba",
        scale="probability",
        # A subclass may change its probabilities where no check looks.
        margin=getattr(model, "decision_function", None) if name else None,
        voters=_voters(name, model),
    )


def _method(model: Any, name: str) -> Any:
    method: Any = getattr(model, name, None)
    is_forest = (sklearn_name(model) or "").startswith(("RandomForest", "ExtraTrees"))
    return partial(_without_waiting, method) if is_forest else method


def _without_waiting(predict: Callable[[Any], Any], rows: Any) -> Any:
    """A forest with `n_jobs` waits longer for its threads than a few rows take."""
    with parallel_config("sequential") if rows.shape[0] <= _FEW_ROWS else nullcontext():
        return predict(rows)


def _family(model: Any) -> Family | None:
    """What a model with a log link, or a log target, multiplies."""
    stock = stock_class(model)
    name = stock.__name__ if stock.__module__.startswith("sklearn") else ""
    if name == "HistGradientBoostingRegressor":
        return _LOSSES.get(str(model.loss))
    if name == "TweedieRegressor":
        has_log_link = model.link == "log" or (model.link == "auto" and model.power > 0)
        return ("rate" if model.power == 1 else "mean") if has_log_link else None
    if name == "TransformedTargetRegressor":
        return "mean" if _is_logarithm(model.transformer_) else None
    return _LOSSES.get(name)


def _is_logarithm(transformer: Any) -> bool:
    """To any base, however it was written: equal steps come back as equal factors."""
    with suppress(ValueError), np.errstate(all="ignore"):  # it may be for several targets
        steps = np.diff(np.log(np.ravel(transformer.inverse_transform(np.c_[[-30.0, 0, 30]]))))
        return bool(abs(steps[1] - steps[0]) < 1e-9 * abs(steps[0]))
    return False


def _own_inputs(model: Any) -> Inputs:
    inputs = _fitted_inputs(model)
    if (encoder := getattr(model, "_preprocessor", None)) is not None:  # histogram boosting's
        inputs = replace(inputs, is_rowwise=sklearn_name(model) is not None)
        return inputs.learning(_pipeline_inputs([encoder], Inputs()), {k: k for k in inputs.keys})
    takes_anything = sklearn_name(model) is None or type(model).__module__ == "sklearn.dummy"
    if takes_anything or any(key.startswith(_HOLDS) for key in model.get_params(deep=False)):
        return inputs
    return replace(inputs, numeric=frozenset(inputs.keys), is_rowwise=True)


def _fitted_inputs(model: Any) -> Inputs:
    names = getattr(model, "feature_names_in_", None)
    width = getattr(model, "n_features_in_", None)
    if names is not None:
        return Inputs([str(name) for name in names])
    # Steps that select columns by label need the frame, even when the labels are integers.
    needs_frame = sklearn_name(model) in (None, "ColumnTransformer", "FunctionTransformer")
    return Inputs(width=width, as_array=width is not None and not needs_frame)


def _estimator_type(model: Any) -> str | None:
    with suppress(AttributeError):
        return model.__sklearn_tags__().estimator_type
    return getattr(model, "_estimator_type", None)


def _voters(name: str | None, model: Any) -> int | None:
    if name == "BaggingClassifier" and hasattr(getattr(model, "estimators_", [None])[0], "tree_"):
        return model.n_estimators
    return getattr(model, _VOTERS[name]) if name in _VOTERS else None


def _wrapper_inputs(wrapper: Any, own: Inputs, held: list[Inputs]) -> Inputs:
    """All that its members know, where they get the wrapper's own columns."""
    held = [each for each in held if len(each.keys) == len(own.keys) or not own.keys]
    held = [each for each in held if each.names] or ([] if own.names else held)
    if not held:
        return own
    inputs = min(held, key=lambda each: each.spaces_as_underscores)
    for each in held:
        inputs = inputs.learning(each, dict(zip(each.keys, inputs.keys, strict=False)))
    finders = [each.categories for each in held if each.categories]

    def categories(frame: pd.DataFrame) -> Levels:
        return {name: levels for find in finders for name, levels in find(frame).items()}

    users = [*held, own] if getattr(wrapper, "passthrough", False) else held
    return replace(
        inputs,
        unused=frozenset.intersection(*(each.unused for each in users)),
        optional=frozenset.intersection(*(each.optional for each in users)),
        categories=categories if finders else None,
    )


def _pipeline_inputs(steps: list[Any], final: Inputs) -> Inputs:
    inputs = _fitted_inputs(steps[0])
    keys, trace = inputs.keys, Trace()
    if not keys:
        return _looking_behind(inputs, steps, final)
    columns = trace.through(steps, [Column(position) for position in range(len(keys))])
    inputs = replace(
        inputs,
        known_levels={keys[position]: seen for position, seen in trace.known_levels.items()},
        numeric=frozenset(keys[position] for position in trace.numbers),
    )
    if columns is None:
        return _looking_behind(inputs, steps, final)
    if inputs.names:
        unused = frozenset(keys) - {keys[column.source] for column in columns}
        inputs = replace(inputs, unused=unused, optional=_dropped_at_once(steps[0], keys))
    raw_name = {e: keys[c.source] for e, c in zip(final.keys, columns, strict=False) if c.raw}
    inputs = replace(inputs.learning(final, raw_name), is_rowwise=final.is_rowwise)
    if final.categories is None or final.names is None or inputs.names is None:
        return inputs
    find_categories = final.categories

    def categories(frame: pd.DataFrame) -> Levels:
        """The final estimator's training levels, for the columns that reach it untouched."""
        reaching = {e: frame[raw_name[e]].array if e in raw_name else 0.0 for e in final.keys}
        found = find_categories(pd.DataFrame(reaching, index=range(len(frame))))
        return {raw_name[name]: levels for name, levels in found.items() if name in raw_name}

    return replace(inputs, categories=categories)


def _looking_behind(inputs: Inputs, steps: list[Any], final: Inputs) -> Inputs:
    """A step that cannot be followed mostly adds columns, and passes the others on by name."""
    later = _pipeline_inputs(steps[1:], final) if steps[1:] else final
    codes = _codes(later)
    before, later = later.behind if later.behind and not later.known_levels else ([], later)
    if later.names is None or inputs.known_levels:
        return replace(inputs, codes=codes)
    return replace(inputs, codes=codes, behind=([steps[0], *before], later))


def _codes(inputs: Inputs) -> frozenset[str]:
    """The columns whose levels are like 001, or may be."""
    padded = {
        name
        for name, seen in inputs.known_levels.items()
        if any(isinstance(level, str) and re.fullmatch(r"0\d+", level) for level in seen)
    }
    return inputs.coded.difference(inputs.known_levels) | padded


def _dropped_at_once(first: Any, names: list[str]) -> frozenset[str]:
    """A leading ColumnTransformer does without the columns that it gives to no step."""
    while sklearn_name(first) == "Pipeline":
        first = first.steps[0][1]
    if sklearn_name(first) != "ColumnTransformer":
        return frozenset()
    return frozenset(names) - {names[position] for position in columns_taken(first)}
