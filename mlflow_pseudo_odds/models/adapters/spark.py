"""Fitted Spark ML models, pipelines and searches."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.inputs import Inputs
from mlflow_pseudo_odds.scales import Family

PREDICTION = "prediction"  # the column that the pyfunc returns, whichever stage makes it


def spark_ml(model: Any) -> Adapter:
    stages = _stages(model)
    scorer = next((s for s in reversed(stages) if s.hasParam("predictionCol")), stages[-1])
    adapter = partial(Adapter, is_remote=True, inputs=Inputs(_inputs(stages, scorer)))
    if not scorer.hasParam("probabilityCol"):
        predict = partial(_scored, model, [PREDICTION, scorer.getPredictionCol()])
        adapter = partial(adapter, predict, "Spark ML's prediction column")
        if hasattr(scorer, "numClasses") or hasattr(scorer, "models"):
            return adapter("label")
        family = _family(scorer) if scorer is stages[-1] else None
        return adapter("rate" if family else "value", family=family)
    is_forest = type(scorer).__name__ == "RandomForestClassificationModel"
    return adapter(
        partial(_scored, model, [scorer.getProbabilityCol()]),
        f"Spark ML's {scorer.getProbabilityCol()} column",
        "probability",
        classes=_indexed_labels(stages, scorer),
        labels=partial(_scored, model, [scorer.getPredictionCol()]),
        voters=scorer.getNumTrees if is_forest else None,
    )


def _family(scorer: Any) -> Family | None:
    """What a regression with a log link multiplies."""
    if type(scorer).__name__ == "AFTSurvivalRegressionModel":
        return "time"
    if type(scorer).__name__ != "GeneralizedLinearRegressionModel":
        return None
    counts = scorer.getFamily().lower() == "poisson"
    has_log_link = scorer.getLink().lower() == "log" if scorer.isSet("link") else counts
    if scorer.getFamily().lower() == "tweedie":
        has_log_link = scorer.isSet("linkPower") and scorer.getLinkPower() == 0
    return ("rate" if counts else "mean") if has_log_link else None


def _stages(model: Any) -> list[Any]:
    """In order, out of any nested pipelines and searches."""
    if hasattr(model, "bestModel"):
        return _stages(model.bestModel)
    if hasattr(model, "stages"):
        return [stage for outer in model.stages for stage in _stages(outer)]
    return [model]


def _scored(model: Any, columns: list[str], rows: pd.DataFrame) -> Any:
    """The first of the columns that the model gives."""
    from pyspark.ml.functions import vector_to_array
    from pyspark.sql import SparkSession

    scored = model.transform(SparkSession.active().createDataFrame(rows))
    column = next((name for name in columns if name in scored.columns), columns[-1])
    if dict(scored.dtypes)[column] != "vector":
        return np.asarray(scored.select(column).toArrow()[0])
    vectors = scored.select(vector_to_array(scored[column])).toArrow()[0]
    return vectors.combine_chunks().flatten().to_numpy().reshape(len(vectors), -1)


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


def _inputs(stages: list[Any], scorer: Any) -> list[str] | None:
    """The raw columns that the feature vector is made from, if every stage names its own."""
    position, needed = stages.index(scorer), [scorer.getFeaturesCol()]
    if any(not _columns(stage, "input") for stage in stages[position + 1 :]):
        return None
    for stage in reversed(stages[:position]):
        inputs, outputs = _columns(stage, "input"), _columns(stage, "output")
        if not inputs or not outputs:
            return None
        paired = len(inputs) == len(outputs)
        sources = {out: [inputs[i]] if paired else inputs for i, out in enumerate(outputs)}
        needed = [source for name in needed for source in sources.get(name, [name])]
    return list(dict.fromkeys(needed))
