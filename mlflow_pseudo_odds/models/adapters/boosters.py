"""XGBoost, LightGBM and CatBoost: their estimators and their boosters."""

import inspect
import json
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.errors import PseudoOddsError, listing, unknown
from mlflow_pseudo_odds.models.adapters.base import LOGIT, Adapter, Offset
from mlflow_pseudo_odds.models.adapters.estimators import plain
from mlflow_pseudo_odds.models.inputs import Inputs, by_position
from mlflow_pseudo_odds.models.layout import Levels
from mlflow_pseudo_odds.scales import Family

_XGBOOST_PROBABILITIES = ("binary:logistic", "reg:logistic", "multi:softprob")
_XGBOOST_MARGINS = ("binary:logitraw", "multi:softmax")  # `predict` gives no probabilities
_LIGHTGBM_PROBABILITIES = ("binary", "multiclass", "multiclassova", "cross_entropy")
_FAMILIES: dict[str, Family] = {  # the objectives with a log link, in each library's spelling
    **dict.fromkeys(["count:poisson", "poisson", "Poisson"], "rate"),
    **dict.fromkeys(["reg:gamma", "gamma", "reg:tweedie", "tweedie", "Tweedie"], "mean"),
    **dict.fromkeys(["survival:cox", "Cox"], "hazard"),
    **dict.fromkeys(["survival:aft", "SurvivalAft"], "time"),
}
_LIGHTGBM_RANKS = ("lambdarank", "rank_xendcg")
_CATBOOST_RANKS = ("Yeti", "PairLogit", "Query", "Lambda", "Stochastic", "GroupQuantile")


def xgboost_params(model: Any) -> list[str]:
    return list(inspect.signature(model.predict).parameters)[1:]


def xgboost(model: Any, params: dict[str, Any]) -> Adapter:
    import xgboost as xgb

    for key in params.keys() - xgboost_params(model) if params else ():
        raise unknown("XGBoost parameter in predict_params", key, xgboost_params(model))
    is_booster, is_classifier = isinstance(model, xgb.Booster), isinstance(model, xgb.XGBClassifier)
    booster, name = model if is_booster else model.get_booster(), type(model).__name__
    learner = json.loads(booster.save_config())["learner"]
    objective = learner["objective"]["name"]
    targets = learner["learner_model_param"]["num_target"]
    # All of them are off by default, but for a check that changes no answer.
    given = {k: v for k, v in params.items() if np.any(v) and k != "validate_features"}
    trees: dict[str, Any] = {key: tuple(given[key]) for key in given.keys() & {"iteration_range"}}

    def predict(rows: Any, **form: Any) -> Any:
        rows = xgb.DMatrix(rows, enable_categorical=True) if is_booster else rows
        return model.predict(rows, **trees | form)

    margin = partial(predict, output_margin=True)
    offset = Offset(is_known=targets == "1", replaces=partial(_base_score, booster))
    adapter = partial(
        Adapter,
        classes=model.classes_.tolist() if is_classifier else None,
        family=_FAMILIES.get(objective),
        offset=offset,
        column_per_target=objective == "binary:logitraw",
        predicts_target=not objective.startswith("rank:"),
        inputs=_xgboost_inputs(booster, getattr(model, "missing", None)),
        estimator=None if trees else model,
    )
    gives_probabilities = is_classifier or (is_booster and objective in _XGBOOST_PROBABILITIES)
    if others := sorted(given.keys() - {"iteration_range", "output_margin"}):
        source = f"{name}.predict with {listing(others)}"
        return adapter(partial(predict, **given | trees), source, classes=None, estimator=None)
    if objective == "binary:hinge" and "output_margin" not in given:
        return adapter(predict, f"{name}.predict ({objective})", "label")
    if objective in _XGBOOST_MARGINS or "output_margin" in given:
        source = f"the margin of {name} ({objective})"
        if objective in _XGBOOST_MARGINS or (gives_probabilities and objective != "binary:hinge"):
            return adapter(margin, source, "log_odds")
        return adapter(margin, source, "value", predicts_target=objective == "reg:squarederror")
    if is_classifier:
        probabilities = partial(model.predict_proba, **trees)
        return adapter(probabilities, f"{name}.predict_proba", "probability", margin=margin)
    if gives_probabilities:
        return adapter(predict, f"{name}.predict ({objective})", "probability", margin=margin)
    if objective in _FAMILIES:
        return adapter(predict, f"{name}.predict ({objective})", "rate", margin=margin)
    offset = replace(offset, transform=LOGIT if objective in _XGBOOST_PROBABILITIES else None)
    return adapter(predict, f"{name}.predict ({objective})", "value", offset=offset)


def _base_score(booster: Any) -> float:
    """On the margin's scale. Any `base_margin` takes its place."""
    import xgboost as xgb

    def margin(base_margin: list[float] | None) -> float:
        row = xgb.DMatrix(np.full((1, booster.num_features()), np.nan), base_margin=base_margin)
        return booster.predict(row, output_margin=True, validate_features=False).item()

    return margin(None) - margin([0.0])


def _xgboost_inputs(booster: Any, missing: float | None) -> Inputs:
    names, width = booster.feature_names, booster.num_features()
    keys = names or by_position(width)
    coded = {k for k, kind in zip(keys, booster.feature_types or [], strict=False) if kind == "c"}
    stored = booster.get_categories(export_to_arrow=True).to_arrow() if coded and names else None
    levels = {name: values.to_pylist() for name, values in stored or [] if values is not None}
    return Inputs(
        names,
        width,
        is_rowwise=True,
        absent_is_missing=True,
        numeric=frozenset(keys) - coded,
        categorical=frozenset(coded),
        known_levels=levels,
        missing={} if missing is None or np.isnan(missing) else dict.fromkeys(keys, missing),
        categories=partial(_xgboost_categories, coded, levels) if coded and names else None,
    )


def _xgboost_categories(coded: set[str], levels: Levels, frame: pd.DataFrame) -> Levels:
    dtypes = frame.dtypes[sorted(coded - levels.keys())]
    if text := [name for name, own in dtypes.items() if own.kind == "O" and own != "category"]:
        raise PseudoOddsError(
            f"This booster does not record the levels of {listing(text)}, as before XGBoost 3.1. "
            "Pass them as category columns with the training levels, in the training order."
        )
    return levels


def lightgbm(model: Any) -> Adapter:
    import lightgbm as lgb

    booster = model if isinstance(model, lgb.Booster) else model.booster_
    header = booster.model_to_string(num_iteration=1).partition("\nobjective=")[2]
    objective, *settings = header.partition("\n")[0].split() or ["custom"]
    # These come between the raw score, which an offset adds to, and the usual link.
    is_usual = set(settings) <= {"sigmoid:1"} and objective != "cross_entropy_lambda"
    margin = partial(model.predict, raw_score=True)
    if booster is not model:
        adapter = plain(model)
        scale = adapter.scale or "value"  # a ranker is neither classifier nor regressor
    else:
        adapter = Adapter(model.predict, f"Booster.predict ({objective})", estimator=model)
        scale = "probability" if objective in _LIGHTGBM_PROBABILITIES else "value"
    adapter = replace(
        adapter,
        inputs=_lightgbm_inputs(booster),
        one_against_all=objective == "multiclassova",
        predicts_target=objective not in _LIGHTGBM_RANKS,
        offset=Offset(is_known=is_usual),
    )
    if objective == "custom" and (adapter.classes or booster is model):  # it gives the raw score
        return replace(adapter, predict=margin, source="LightGBM's raw score", scale=None)
    if objective in _FAMILIES:
        return replace(adapter, scale="rate", family=_FAMILIES[objective], margin=margin)
    if scale == "probability":
        return replace(adapter, scale=scale, margin=margin)
    transform = LOGIT if objective in _LIGHTGBM_PROBABILITIES else None
    return replace(adapter, scale=scale, offset=replace(adapter.offset, transform=transform))


def _lightgbm_inputs(booster: Any) -> Inputs:
    names = booster.feature_name()
    is_named = names != [f"Column_{position}" for position in range(len(names))]
    keys = names if is_named else by_position(len(names))
    coded = [keys[position] for position in sorted(_declared_categories(booster))]
    stored = booster.pandas_categorical or []
    return Inputs(
        names=names if is_named else None,
        width=len(names),
        spaces_as_underscores=True,
        is_rowwise=True,
        # An ordered category is not declared, and then it is not known which column it is.
        numeric=frozenset(keys).difference(coded) if len(stored) <= len(coded) else frozenset(),
        categorical=frozenset(coded),
        known_levels=dict(zip(coded, stored, strict=True)) if len(stored) == len(coded) else {},
        categories=partial(_lightgbm_categories, booster) if stored else None,
    )


def _declared_categories(booster: Any) -> set[int]:
    declared = booster.params.get("categorical_column") or booster.params.get("categorical_feature")
    return {int(position) for position in declared or [] if str(position).isdigit()}


def _lightgbm_categories(booster: Any, frame: pd.DataFrame) -> Levels:
    """LightGBM keeps its category columns' levels in order, but not which columns they are."""
    positions = _declared_categories(booster)
    labelled = [name for name, column in frame.items() if column.dtype.kind == "O"]
    either = [name for p, name in enumerate(frame.columns) if p in positions or name in labelled]
    for names in (labelled, either):
        if len(names) == len(booster.pandas_categorical):
            return dict(zip(names, booster.pandas_categorical, strict=True))
    raise PseudoOddsError(
        f"The model was trained on {len(booster.pandas_categorical)} category columns, but the "
        f"data has {len(labelled)}. Pass the same columns as categories."
    )


def _catboost_loss(model: Any) -> str:
    stored = model.get_metadata()
    if "params" in stored:
        return model.get_all_params()["loss_function"].partition(":")[0]
    # A sum of models keeps only the loss that they share, if they share one.
    return json.loads(stored.get("loss_function", "{}")).get("type", "")


def catboost(model: Any) -> Adapter:
    names, loss = model.feature_names_, _catboost_loss(model)
    is_named = names != [str(position) for position in range(len(names))]
    keys = names if is_named else by_position(len(names))
    coded = frozenset(keys[position] for position in model.get_cat_feature_indices())
    others = model.get_text_feature_indices() + model.get_embedding_feature_indices()
    inputs = Inputs(
        names=names if is_named else None,
        width=len(names),
        numeric=frozenset(keys) - coded - {keys[position] for position in others},
        categorical=coded,
        is_rowwise=True,
    )
    source = f"{type(model).__name__}.predict"
    adapter = Adapter(model.predict, source, "value", inputs=inputs, estimator=model)
    if loss.startswith(_CATBOOST_RANKS) or type(model).__name__ == "CatBoostRanker":
        return replace(adapter, predicts_target=False)
    margin = partial(model.predict, prediction_type="RawFormulaVal")
    if loss in ("Poisson", "Tweedie") and type(model).__name__ == "CatBoostRegressor":
        return replace(adapter, scale="rate", family=_FAMILIES[loss], margin=margin)
    if loss in _FAMILIES:  # otherwise `predict` gives the raw value
        return replace(adapter, scale="log_rate", family=_FAMILIES[loss])
    if not len(model.classes_) and loss != "CrossEntropy":
        return adapter
    return replace(
        adapter,
        predict=partial(model.predict, prediction_type="Probability"),
        source=f"{source} (probabilities)",
        scale="probability",
        classes=list(model.classes_.tolist()) or None,
        margin=margin,
        one_against_all=loss == "MultiClassOneVsAll",
    )
