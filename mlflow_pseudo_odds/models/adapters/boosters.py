"""XGBoost, LightGBM and CatBoost: their estimators and their boosters."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from mlflow_pseudo_odds.errors import PseudoOddsError, listing
from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.adapters.estimators import plain
from mlflow_pseudo_odds.models.inputs import Inputs, Levels

_XGBOOST_PROBABILITIES = ("binary:logistic", "reg:logistic", "multi:softprob")
_XGBOOST_MARGINS = ("binary:logitraw", "multi:softmax")  # `predict` gives no probabilities
_LIGHTGBM_PROBABILITIES = ("binary", "multiclass", "multiclassova", "cross_entropy")


def xgboost(model: Any, params: dict[str, Any]) -> Adapter:
    import xgboost as xgb

    is_booster, is_classifier = isinstance(model, xgb.Booster), isinstance(model, xgb.XGBClassifier)
    booster, name = model if is_booster else model.get_booster(), type(model).__name__
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    # The other parameters only choose the form of the output.
    trees: dict[str, Any] = {key: tuple(params[key]) for key in params.keys() & {"iteration_range"}}

    def predict(rows: Any, **form: Any) -> Any:
        rows = xgb.DMatrix(rows, enable_categorical=True) if is_booster else rows
        return model.predict(rows, **trees, **form)

    margin = partial(predict, output_margin=True)
    adapter = partial(
        Adapter,
        classes=model.classes_.tolist() if is_classifier else None,
        column_per_target=objective == "binary:logitraw",
        inputs=_xgboost_inputs(booster),
        estimator=None if trees else model,
    )
    if objective in _XGBOOST_MARGINS:
        return adapter(margin, f"the margin of {name} ({objective})", "log_odds")
    if objective == "binary:hinge":
        return adapter(predict, f"{name}.predict ({objective})", "label")
    if is_classifier:
        return adapter(
            partial(model.predict_proba, **trees),
            f"{name}.predict_proba",
            "probability",
            margin=margin,
        )
    if is_booster and objective in _XGBOOST_PROBABILITIES:
        return adapter(predict, f"{name}.predict ({objective})", "probability", margin=margin)
    return adapter(predict, f"{name}.predict ({objective})", "value")


def _xgboost_inputs(booster: Any) -> Inputs:
    names, types = booster.feature_names, booster.feature_types or []
    if "c" not in types:
        return Inputs(names, booster.num_features(), numbers=None)
    if names is None:
        return Inputs(width=booster.num_features())
    numbers = {name for name, kind in zip(names, types, strict=True) if kind != "c"}
    return Inputs(names, numbers=numbers, categories=partial(_xgboost_categories, booster))


def _xgboost_categories(booster: Any, frame: pd.DataFrame) -> Levels:
    stored = dict(booster.get_categories(export_to_arrow=True).to_arrow() or [])
    levels = {name: values.to_pylist() for name, values in stored.items() if values is not None}
    types = zip(booster.feature_names, booster.feature_types, strict=True)
    text = [n for n, kind in types if kind == "c" and n not in levels and _is_text(frame[n])]
    if text:
        raise PseudoOddsError(
            f"This booster does not record the levels of {listing(text)}, as before XGBoost 3.1. "
            "Pass them as category columns with the training levels, in the training order."
        )
    return levels


def lightgbm(model: Any) -> Adapter:
    import lightgbm as lgb

    booster = model if isinstance(model, lgb.Booster) else model.booster_
    names = booster.feature_name()
    named = names != [f"Column_{position}" for position in range(len(names))]
    inputs = Inputs(
        names=names if named else None,
        width=len(names),
        spaces_as_underscores=True,
        categories=partial(_lightgbm_categories, booster) if booster.pandas_categorical else None,
    )
    margin = partial(model.predict, raw_score=True)
    if booster is not model:
        adapter = replace(plain(model), inputs=inputs)
        if callable(model.objective) and adapter.classes:  # `predict_proba` is then the raw score
            return replace(adapter, predict=margin, source="LightGBM's raw score", scale=None)
        return replace(adapter, margin=margin) if adapter.scale == "probability" else adapter
    header = booster.model_to_string(num_iteration=1).partition("\nobjective=")[2]
    objective = header.split()[0] if header else "custom"
    adapter = Adapter(
        model.predict, f"Booster.predict ({objective})", inputs=inputs, estimator=model
    )
    if objective in _LIGHTGBM_PROBABILITIES:
        return replace(adapter, scale="probability", margin=margin)
    return adapter if objective == "custom" else replace(adapter, scale="value")


def _lightgbm_categories(booster: Any, frame: pd.DataFrame) -> Levels:
    """LightGBM keeps its category columns' levels in order, but not which columns they are."""
    declared = booster.params.get("categorical_column") or booster.params.get("categorical_feature")
    positions = {int(p) for p in declared or [] if str(p).isdigit()}
    labelled = [name for name, column in frame.items() if column.dtype.kind == "O"]
    either = [name for p, name in enumerate(frame.columns) if p in positions or name in labelled]
    for names in (labelled, either):
        if len(names) == len(booster.pandas_categorical):
            return dict(zip(names, booster.pandas_categorical, strict=True))
    raise PseudoOddsError(
        f"The model was trained on {len(booster.pandas_categorical)} category columns, but the "
        f"data has {len(labelled)}. Pass the same columns as categories."
    )


def _is_text(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype)


def catboost(model: Any) -> Adapter:
    names = model.feature_names_
    named = names != [str(position) for position in range(len(names))]
    inputs = Inputs(names=names if named else None, width=len(names))
    source = f"{type(model).__name__}.predict"
    if not len(model.classes_) and model.get_all_params()["loss_function"] != "CrossEntropy":
        return Adapter(model.predict, source, "value", inputs=inputs, estimator=model)
    return Adapter(
        partial(model.predict, prediction_type="Probability"),
        f"{source} (probabilities)",
        "probability",
        classes=list(model.classes_.tolist()) or None,
        margin=partial(model.predict, prediction_type="RawFormulaVal"),
        inputs=inputs,
        estimator=model,
    )
