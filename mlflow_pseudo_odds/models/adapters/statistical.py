"""Fitted statsmodels results and Spark ML pipelines."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.inputs import Inputs

_GIVE_PROBABILITIES = ("Logit", "Probit", "MNLogit", "OrderedModel")


def statsmodels(results: Any) -> Adapter:
    model = results.model
    name = type(model).__name__
    adapter = Adapter(
        results.predict, f"{name}.predict", "value", inputs=_inputs(model), estimator=results
    )
    is_binomial = type(getattr(model, "family", None)).__name__ == "Binomial"
    if name not in _GIVE_PROBABILITIES and not is_binomial:
        return adapter
    margin = partial(results.predict, which="linear") if name in ("Logit", "GLM") else None
    return replace(adapter, scale="probability", margin=margin, classes=_classes(model))


def _inputs(model: Any) -> Inputs:
    if formula := getattr(model, "formula", None):
        terms = str(formula).partition("~")[2]
        columns = map(str, model.data.frame.columns)
        return Inputs(
            [name for name in columns if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", terms)]
        )
    if isinstance(model.data.orig_exog, pd.DataFrame):
        return Inputs([str(name) for name in model.data.orig_exog.columns], as_array=True)
    return Inputs(width=model.exog.shape[1], as_array=True)


def _classes(model: Any) -> list[Any] | None:
    """A binomial formula on text models its *first* level, which is easily taken for the second."""
    if hasattr(model, "labels"):  # OrderedModel
        return list(model.labels)
    if hasattr(model, "_ynames_map") and not hasattr(model, "formula"):  # MNLogit
        return [int(n) if n.isdigit() else n for n in map(str, model._ynames_map.values())]
    names = model.endog_names
    if isinstance(names, list) and len(names) == 2 and hasattr(model, "family"):
        levels = [re.fullmatch(r".*\[(.*)\]", name) for name in reversed(names)]
        if all(levels):
            text = [level[1] for level in levels if level]
            return [{"False": False, "True": True}.get(level, level) for level in text]
    return None


def spark_ml(model: Any) -> Adapter:
    from pyspark.ml.functions import vector_to_array
    from pyspark.sql import SparkSession

    stages = getattr(model, "stages", [model])
    scorer = next((s for s in reversed(stages) if s.hasParam("predictionCol")), stages[-1])
    has_probabilities = scorer.hasParam("probabilityCol")
    column = scorer.getProbabilityCol() if has_probabilities else scorer.getPredictionCol()

    def predict(rows: pd.DataFrame) -> Any:
        scored = model.transform(SparkSession.active().createDataFrame(rows))
        values = scored.select(vector_to_array(column) if has_probabilities else column).toArrow()[
            0
        ]
        if has_probabilities:
            return values.combine_chunks().flatten().to_numpy().reshape(len(values), -1)
        return np.asarray(values)

    labels = _indexed_labels(stages, scorer)
    is_forest = type(scorer).__name__ == "RandomForestClassificationModel"
    return Adapter(
        predict,
        f"Spark ML's {column} column",
        "probability"
        if has_probabilities
        else "label"
        if hasattr(scorer, "numClasses")
        else "value",
        classes=labels if has_probabilities else None,
        is_remote=True,
        voters=scorer.getNumTrees if is_forest else None,
        inputs=Inputs(_spark_inputs(stages, scorer)),
    )


def _columns(stage: Any, side: str) -> list[str]:
    """A stage's input or output columns."""
    one, many = f"{side}Col", f"{side}Cols"
    if stage.hasParam(many) and stage.isSet(many):
        return list(stage.getOrDefault(many))
    return [stage.getOrDefault(one)] if stage.hasParam(one) and stage.isSet(one) else []


def _indexed_labels(stages: list[Any], scorer: Any) -> list[Any] | None:
    """A StringIndexer orders the classes by frequency, not by name."""
    for stage in stages:
        if hasattr(stage, "labelsArray") and scorer.getLabelCol() in _columns(stage, "output"):
            return list(stage.labelsArray[_columns(stage, "output").index(scorer.getLabelCol())])
    return None


def _spark_inputs(stages: list[Any], scorer: Any) -> list[str] | None:
    """The raw columns that the feature vector is made from, if every stage names its own."""
    needed = [scorer.getFeaturesCol()]
    for stage in reversed(stages[: stages.index(scorer)]):
        inputs, outputs = _columns(stage, "input"), _columns(stage, "output")
        if not inputs or not outputs:
            return None
        paired = len(inputs) == len(outputs)
        sources = {out: [inputs[i]] if paired else inputs for i, out in enumerate(outputs)}
        needed = [source for name in needed for source in sources.get(name, [name])]
    return list(dict.fromkeys(needed))
