"""Calling a model on the unchanged rows, to find the most precise sound way to its log-odds."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.inputs import Layout
from mlflow_pseudo_odds.models.link import Floats
from mlflow_pseudo_odds.models.outputs.columns import Columns, Parts
from mlflow_pseudo_odds.models.outputs.meaning import interpret
from mlflow_pseudo_odds.models.predictor import Predictor, Reader, running_the_model
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.scales import Difference, Odds, Share

PROBE_ROWS = 10_000
CHECK_ROWS = 200


def probe(adapter: Adapter, layout: Layout, rows: Rows, options: Options) -> Predictor:
    adapter = _as_told(adapter, options)
    if adapter.margin is not None:
        predictor, scores = _first_call(adapter, layout, rows[:CHECK_ROWS], options)
        if through_margin := _through_margin(predictor, adapter, rows, scores):
            return through_margin
    sample = rows[: CHECK_ROWS if adapter.voters else PROBE_ROWS]
    predictor, scores = _first_call(adapter, layout, sample, options)
    _check_repeatable(predictor, sample, scores)
    if predictor.link.scale == "probability":
        return replace(predictor, link=replace(predictor.link, clip=_clip(adapter.voters, scores)))
    return predictor


def _as_told(adapter: Adapter, options: Options) -> Adapter:
    """The options settle what the model does not, such as a custom objective."""
    told = options.output_scale
    if told == "log_odds" and adapter.scale in ("probability", "label"):
        raise PseudoOddsError(f"{adapter.source} gives no log-odds. Remove output_scale.")
    if options.model_type == "regressor" and adapter.scale == "probability" and not adapter.classes:
        told = told or "value"  # a logistic objective also serves to predict a share
    if options.model_type == "classifier" and adapter.scale == "value" and not told:
        raise PseudoOddsError(
            f"{adapter.source} is a regression's, but model_type is classifier. Pass "
            'model_type="regressor", or for a custom objective say what it gives with output_scale.'
        )
    if told not in (None, adapter.scale):
        return replace(adapter, scale=told, margin=None, estimator=None)
    return adapter if options.output is None else replace(adapter, margin=None, estimator=None)


def _first_call(
    adapter: Adapter, layout: Layout, rows: Rows, options: Options
) -> tuple[Predictor, Floats]:
    with running_the_model():
        output = adapter.predict(layout.present(layout.cast(rows.frame).copy()))
        reader, link = interpret(adapter, output, len(rows), rows.targets, options)
        columns = reader.select(output)
        scores = reader.read(columns, len(rows))
    scale = {"value": Difference, "label": Share}.get(link.scale, Odds)()
    if scale.regression and np.ptp(scores) > 1e-100:
        scale = replace(
            scale, unit=float(np.sqrt(np.cov(scores[:, 0], aweights=rows.weights, ddof=0)))
        )
    predictor = Predictor(
        predict=adapter.predict,
        reader=reader,
        layout=layout,
        link=link,
        scale=scale,
        source=adapter.source,
        uses_margin=False,
        is_remote=adapter.is_remote,
        tolerance=_tolerance(columns, scores),
        estimator=adapter.estimator,
    )
    return predictor, scores


def _tolerance(columns: Parts, scores: Floats) -> float:
    single = any(np.asarray(column).dtype == np.float32 for column in columns.values())
    return float((1e-5 if single else 1e-9) * np.abs(scores).max())


def _again(rows: int) -> NDArray[np.intp]:
    """Some of the same rows in another order, which also shows outputs that depend on the batch."""
    return np.arange(min(rows, CHECK_ROWS))[::-2]


def _check_repeatable(predictor: Predictor, rows: Rows, scores: Floats) -> None:
    again = _again(len(scores))
    repeated = predictor.scores(predictor.layout.cast(rows.frame.take(again)))
    if abs(repeated - scores[again]).max() > max(predictor.tolerance, 1e-5 * scores.std()):
        raise PseudoOddsError(
            "The model answered the same rows differently twice: it is random, or a row's output "
            "depends on the others in its batch. Fix its seed, or put it in evaluation mode."
        )


def _through_margin(
    predictor: Predictor, adapter: Adapter, rows: Rows, probabilities: Floats
) -> Predictor | None:
    """The same predictor on the margin, which keeps precision, if that gives the probabilities."""
    assert adapter.margin is not None
    again, layout, classes = _again(len(probabilities)), predictor.layout, predictor.reader.classes
    reader = Reader(Columns().of, "log_odds", classes)
    with running_the_model():
        columns = reader.select(adapter.margin(layout.present(layout.cast(rows.frame.take(again)))))
    if max(len(columns), 2) != len(classes):  # such as a column for each pair of classes
        return None
    margins, link = reader.read(columns, len(again)), replace(predictor.link, scale="log_odds")
    expected = predictor.link.response(probabilities[again])
    if (
        abs(link.response(margins) - expected) > 1e-5 * np.minimum(expected, 1 - expected) + 3e-7
    ).any():
        return None
    return replace(
        predictor,
        predict=adapter.margin,
        reader=reader,
        link=link,
        source=f"{adapter.source}, through its margin",
        uses_margin=True,
        tolerance=_tolerance(columns, np.append(margins, 1)),
    )


def _clip(voters: int | None, probabilities: Floats) -> float | None:
    """How far to keep probabilities from 0 and 1. Machine epsilon would give odds of 1e26."""
    if voters:
        return min(0.5 / voters, 0.01)
    distances = np.minimum(probabilities, 1 - probabilities)
    if (distances > 0).all():
        return None
    return float(np.clip(distances[distances > 0].min(initial=1) / 2, 1e-6, 0.01))
