"""Calling a model on a few rows to settle what its outputs are."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.data.feature import find, plain
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.models import classes as labels
from mlflow_pseudo_odds.models.adapter import Adapter, OutputScale
from mlflow_pseudo_odds.models.inputs import Layout
from mlflow_pseudo_odds.models.link import Floats, Link
from mlflow_pseudo_odds.models.outputs import Parts, columns_at, key_of, selector, sum_to_one
from mlflow_pseudo_odds.models.predictor import (
    Predictor,
    Reader,
    check_finite,
    check_length,
    running_the_model,
)
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.scale import Scale

PROBE_ROWS = 10_000
CHECK_ROWS = 200


def probe(adapter: Adapter, layout: Layout, rows: Rows, options: Options) -> Predictor:
    """Find the scale and classes of the outputs, and the most precise way to get log-odds."""
    adapter = _as_told(adapter, options)
    if adapter.margin is not None:
        predictor, scores = _first_call(adapter, layout, rows[:CHECK_ROWS], options)
        if through_margin := _through_margin(predictor, adapter, rows, scores):
            return through_margin
    sample = rows[: CHECK_ROWS if adapter.voters else PROBE_ROWS]
    predictor, scores = _first_call(adapter, layout, sample, options)
    again = _again(len(scores))
    repeated = predictor.scores(layout.cast(sample.frame.take(again)))
    if not np.allclose(
        repeated, scores[again], rtol=0, atol=max(predictor.tolerance, 1e-5 * scores.std())
    ):
        raise PseudoOddsError(
            "The model answered the same rows differently twice: it is random, or a row's output "
            "depends on the others in its batch. Fix its seed, or put it in evaluation mode."
        )
    if predictor.link.scale != "probability":
        return predictor
    return replace(predictor, link=replace(predictor.link, clip=_clip(adapter.voters, scores)))


def _as_told(adapter: Adapter, options: Options) -> Adapter:
    """`output_scale` settles what the model does not, such as a custom objective."""
    told = options.output_scale
    if told == "log_odds" and adapter.scale in ("probability", "label"):
        raise PseudoOddsError(f"{adapter.source} gives no log-odds. Remove output_scale.")
    if told is not None and told != adapter.scale:
        return replace(adapter, scale=told, margin=None, estimator=None)
    return adapter if options.output is None else replace(adapter, margin=None, estimator=None)


def _first_call(
    adapter: Adapter, layout: Layout, rows: Rows, options: Options
) -> tuple[Predictor, Floats]:
    with running_the_model():
        output = adapter.predict(layout.present(layout.cast(rows.frame).copy()))
        is_value = adapter.scale == "value" or (
            not adapter.scale and options.model_type == "regressor"
        )
        are_logits = adapter.scale == "log_odds" and "logitraw" not in adapter.source
        select = selector(output, options.output, not is_value, are_logits)
        columns, everything = select(output), columns_at(output, [])
    check_length(list(columns.values()), len(rows))
    if len(columns) > 1 and not (sum_to_one(columns) != are_logits and not is_value):
        raise PseudoOddsError(
            f"The model's output has {len(columns)} columns, which "
            + (
                "sum to 1. Remove output_scale."
                if sum_to_one(columns)
                else "are not one set of classes. Make the model return the one to explain."
            )
        )
    targets = labels.distinct_labels(rows.targets)
    chose_a_class = options.output is not None and not is_value and sum_to_one(everything)
    if chose_a_class:  # one of several probabilities: the same as choosing its class
        key = key_of(options.output or 0, everything)
        select, columns = selector(output, None, True, False), everything
    scale = adapter.scale or _scale(columns, targets, options)
    classes, assumed = _classes(adapter, scale, columns, targets, options, everything)
    reader = Reader(select, scale, classes)
    scores = reader.read(columns, len(rows))
    if assumed and rows.targets is not None:
        labels.check_order(classes, scores, rows.targets)
    pos_label = options.pos_label
    if chose_a_class and pos_label is None:
        pos_label = classes[list(everything).index(key)]
    link = Link(scale) if scale == "value" else Link(scale, labels.explained(classes, pos_label))
    predictor = Predictor(
        predict=adapter.predict,
        reader=reader,
        layout=layout,
        link=link,
        scale=_effect_scale(scale, scores, rows),
        source=adapter.source,
        uses_margin=False,
        tolerance=_tolerance(columns, scores),
        estimator=adapter.estimator,
    )
    return predictor, scores


def _scale(columns: Parts, targets: list[Value], options: Options) -> OutputScale:
    """From `model_type`, the targets or columns that sum to 1; never from one column's range."""
    if len(columns) > 1:
        return "probability"
    if options.model_type == "regressor":
        return "value"
    (column,) = map(np.asarray, columns.values())
    if pd.api.types.infer_dtype(column) in ("string", "boolean"):
        return "label"
    values = pd.to_numeric(column, errors="coerce").astype(float)
    check_finite(values)
    has_classes = len(targets) == 2 or any(isinstance(target, str | bool) for target in targets)
    classifies = bool(
        options.model_type or options.label_list or options.pos_label is not None or has_classes
    )
    whole = bool((values == values.round()).all())
    if np.isin(values, [0, 1]).all() or (whole and classifies):
        return "label"
    if classifies:
        return "probability"
    fractional_targets = any(isinstance(t, float) and not t.is_integer() for t in targets)
    if len(targets) > 2 and (fractional_targets or not whole):
        return "value"
    raise PseudoOddsError(
        "The model returns one column of numbers, and nothing says what they are. Pass "
        'output_scale="probability", "log_odds" or "value", or model_type="classifier" for labels.'
    )


def _classes(
    adapter: Adapter,
    scale: OutputScale,
    columns: Parts,
    targets: list[Value],
    options: Options,
    everything: Parts,
) -> tuple[list[Value], bool]:
    """The class of each column, and whether their order is only assumed."""
    if scale == "value":
        return [], False
    own = adapter.classes
    if own and isinstance(own[0], list):  # a list for each target
        own = own[key_of(options.output or 0, everything)]
    elif own and options.output is not None and len(columns) == 1 and len(everything) > 1:
        own = [0, 1]  # one label of a multilabel model
    if own:
        return labels.relabelled([plain(label) for label in own], options.label_list), False
    if scale != "label":
        assumed = options.label_list is None
        return labels.of_columns(list(columns), targets, options), assumed
    seen = labels.distinct_labels(np.asarray(next(iter(columns.values()))))
    if set(seen) <= {0, 1} and not set(targets) - {0, 1}:
        return [False, True] if isinstance((targets or seen)[0], bool) else [0, 1], False
    known = options.label_list or (targets if find(seen[0], targets) is not None else [])
    unseen = [label for label in seen if find(label, known) is None]
    return labels.distinct_labels(np.array([*known, *unseen], object)), False


def _effect_scale(scale: OutputScale, scores: Floats, rows: Rows) -> Scale:
    if scale != "value":
        return Scale(regression=False)
    mean = np.average(scores[:, 0], weights=rows.weights)
    spread = np.sqrt(np.average((scores[:, 0] - mean) ** 2, weights=rows.weights))
    return Scale(regression=True, unit=float(spread) if np.ptp(scores) else 1.0)


def _tolerance(columns: Parts, scores: Floats) -> float:
    single = any(np.asarray(column).dtype == np.float32 for column in columns.values())
    return float((1e-5 if single else 1e-9) * np.abs(scores).max())


def _again(rows: int) -> Any:
    """Some of the same rows in another order, which also shows outputs that depend on the batch."""
    return np.arange(min(rows, CHECK_ROWS))[::-2]


def _through_margin(
    predictor: Predictor, adapter: Adapter, rows: Rows, probabilities: Floats
) -> Predictor | None:
    """The same predictor on the margin, which keeps precision, if that gives the probabilities."""
    assert adapter.margin is not None
    again, layout = _again(len(probabilities)), predictor.layout
    with running_the_model():
        columns = columns_at(
            adapter.margin(layout.present(layout.cast(rows.frame.take(again)))), []
        )
    if len(columns) not in (1, probabilities.shape[1]) or (
        len(columns) == 1 and probabilities.shape[1] > 2
    ):
        return None
    reader = Reader(lambda output: columns_at(output, []), "log_odds", predictor.reader.classes)
    margins, link = reader.read(columns, len(again)), replace(predictor.link, scale="log_odds")
    expected = predictor.link.response(probabilities[again])
    allowed = 1e-4 * np.minimum(expected, 1 - expected) + 3e-7
    if (abs(link.response(margins) - expected) > allowed).any():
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
