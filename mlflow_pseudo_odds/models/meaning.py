"""Settling what a model's output means: which columns, on what scale, for which classes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.data.feature import find, plain
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.models import classes as labels
from mlflow_pseudo_odds.models.adapter import Adapter, OutputScale
from mlflow_pseudo_odds.models.link import Link
from mlflow_pseudo_odds.models.outputs import Parts, columns_at, key_of, selector, sum_to_one
from mlflow_pseudo_odds.models.predictor import Reader, check_finite, check_length
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.results.record import Value


def interpret(
    adapter: Adapter, output: Any, rows: int, targets: pd.Series | None, options: Options
) -> tuple[Reader, Link]:
    """From one output of the model, how to read any other."""
    everything, known = columns_at(output, []), labels.distinct_labels(targets)
    is_value = adapter.scale == "value" or (not adapter.scale and options.model_type == "regressor")
    # To choose one of several probabilities is to choose its class.
    picks_a_class = options.output is not None and not is_value and sum_to_one(everything)
    select = _selector(adapter, output, None if picks_a_class else options.output, is_value)
    columns = select(output)
    check_length(list(columns.values()), rows)
    scale = "value" if is_value else adapter.scale or _scale(columns, known, options)
    if scale == "value":
        return Reader(select, scale, []), Link(scale)

    chosen = (
        None if options.output is None or None in everything else key_of(options.output, everything)
    )
    own = _own_classes(adapter, chosen, len(columns))
    if own:
        classes = labels.relabelled(own, options.label_list)
    elif scale == "label":
        classes = _predicted_labels(columns, known, options)
    else:
        classes = labels.of_columns(list(columns), known, options)
    reader = Reader(select, scale, classes)
    if targets is not None and not (own or options.label_list or scale == "label"):
        labels.check_order(classes, reader.read(columns, rows), targets)
    pos_label = options.pos_label
    if picks_a_class and pos_label is None:
        pos_label = classes[list(everything).index(chosen)]
    return reader, Link(scale, labels.explained(classes, pos_label))


def _selector(
    adapter: Adapter, output: Any, wanted: int | str | None, is_value: bool
) -> Callable[[Any], Parts]:
    one_set = not (is_value or adapter.column_per_target)
    are_logits = one_set and adapter.scale == "log_odds"
    select = selector(output, wanted, may_be_classes=one_set, all_are_classes=are_logits)
    columns = select(output)
    if are_logits and sum_to_one(columns):
        raise PseudoOddsError(
            "The model's columns sum to 1, so they are no log-odds. Remove output_scale."
        )
    if len(columns) > 1 and not (are_logits or (sum_to_one(columns) and not is_value)):
        raise PseudoOddsError(
            f"The output {wanted!r} has {len(columns)} columns that are not the probabilities of "
            "one set of classes. Make the model return the one to explain."
        )
    return select


def _scale(columns: Parts, targets: list[Value], options: Options) -> OutputScale:
    """From `model_type`, the targets or columns that sum to 1; never from one column's range."""
    if len(columns) > 1:
        return "probability"
    (column,) = map(np.asarray, columns.values())
    if pd.api.types.infer_dtype(column) in ("string", "boolean"):
        return "label"
    values = pd.to_numeric(column, errors="coerce").astype(float)
    check_finite(values)
    told = options.model_type or options.label_list or options.pos_label is not None
    classifies = told or len(targets) == 2 or any(isinstance(t, str | bool) for t in targets)
    whole = bool((values == values.round()).all())
    if np.isin(values, [0, 1]).all() or (whole and classifies):
        return "label"
    if classifies and len(options.label_list or targets) <= 2:
        return "probability"
    # A few whole targets may be classes, of which this column is one's probability.
    measured = len(targets) > 20 or any(isinstance(t, float) and t % 1 for t in targets)
    if measured and not classifies:
        return "value"
    raise PseudoOddsError(
        "The model returns one column of numbers, and nothing says what they are. Pass "
        'output_scale="probability", "log_odds" or "value", or model_type="classifier" for labels.'
    )


def _own_classes(adapter: Adapter, chosen: Any, columns: int) -> list[Value]:
    own = adapter.classes or []
    if own and isinstance(own[0], list):  # a list for each target
        own = own[chosen or 0]
    elif own and chosen is not None and columns == 1 and adapter.scale != "label":
        own = [0, 1]  # one label of a multilabel model
    return [plain(label) for label in own]


def _predicted_labels(columns: Parts, targets: list[Value], options: Options) -> list[Value]:
    """The classes of a model that gives only labels, and does not list them."""
    (column,) = columns.values()
    seen = labels.distinct_labels(np.asarray(column))
    if set(seen) <= {0, 1} and set(targets) <= {0, 1}:
        return [False, True] if isinstance([*targets, *seen, 0][0], bool) else [0, 1]
    known = options.label_list or (
        targets if any(find(s, targets) is not None for s in seen) else []
    )
    unseen = [label for label in seen if find(label, known) is None]
    return labels.distinct_labels(np.array([*known, *unseen], object))
