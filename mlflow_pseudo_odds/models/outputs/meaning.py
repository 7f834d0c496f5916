"""Settling what a model's output means: which columns, on what scale, for which classes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import find, plain
from mlflow_pseudo_odds.errors import PseudoOddsError, listing
from mlflow_pseudo_odds.models.adapters.base import WITHOUT_CLASSES, Adapter, OutputScale
from mlflow_pseudo_odds.models.link import Link
from mlflow_pseudo_odds.models.outputs import classes as labels
from mlflow_pseudo_odds.models.outputs.columns import (
    Columns,
    Parts,
    class_columns,
    key_of,
    parts,
    sum_to_one,
)
from mlflow_pseudo_odds.models.outputs.told import scorecard
from mlflow_pseudo_odds.models.predictor import Reader, check_finite, check_length
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.results.record import Value

_MOST_CLASSES = 20  # targets with more values than this are measurements


class _Choice(NamedTuple):
    columns: Columns
    target: Any = None
    """The key of the one chosen, where the model has several outputs."""
    class_position: int | None = None
    """To choose one of several probabilities is to choose its class."""


def predicts_target(
    adapter: Adapter, reader: Reader, predictions: Floats, targets: pd.Series | None
) -> bool:
    """Whether the output is on the target's scale, so that the two can be compared."""
    if not adapter.predicts_target or adapter.family in ("hazard", "time"):
        return False
    if reader.scale == "label" and reader.classes == [-1, 1]:
        # An outlier detector says -1 where targets mostly say 1, and a pyfunc may hide one.
        return set(labels.distinct_labels(targets)) == {-1, 1}
    if targets is None or reader.classes or targets.nunique() != 2:
        return True
    # A mean of two outcomes lies between them. A score for them need not.
    ends = pd.to_numeric(pd.Series(labels.distinct_labels(targets)), errors="coerce").astype(float)
    return bool(np.mean((ends[0] <= predictions) & (predictions <= ends[1])) >= 0.5)


def interpret(
    adapter: Adapter, output: Any, rows: int, targets: pd.Series | None, options: Options
) -> tuple[Reader, Link]:
    """From one output of the model, how to read any other."""
    said = adapter.scale or ("value" if options.model_type == "regressor" else None)
    is_value = said in WITHOUT_CLASSES
    wanted = options.output
    if wanted is None and adapter.prediction_column is not None:
        wanted = _worth_explaining(adapter.prediction_column, output)
    if wanted is None and is_value and len(Columns().of(output)) == len(adapter.classes or []) > 1:
        wanted = _class_as_value(adapter, options)
    choice = _choose(adapter, output, wanted, is_value)
    columns, known = choice.columns.of(output), labels.distinct_labels(targets)
    check_length(list(columns.values()), rows)
    scale = said or _scale(columns, known, options)
    if scale in WITHOUT_CLASSES:
        slope = np.log(adapter.log_base) if scale == "log_rate" else 1.0
        return Reader(choice.columns.of, scale, []), Link(scale, slope=slope)

    own = _own_classes(adapter, choice.target, len(columns))
    if own:
        classes = labels.relabelled(own, options.label_list)
    elif scale == "label":
        classes = _predicted_labels(columns, known, options)
    else:
        are_points = options.score and len(known) > _MOST_CLASSES
        classes = labels.of_columns(list(columns), [] if are_points else known, options)
    reader = Reader(choice.columns.of, scale, classes)
    in_natural_order = classes in (own, [-1, 1], list(range(len(classes))))
    if targets is not None and scale != "label" and not (in_natural_order or options.score):
        labels.check_order(classes, reader.read(columns, rows), targets)

    pos_label = options.pos_label
    if pos_label is None and choice.class_position is not None:
        pos_label = classes[choice.class_position]
    elif pos_label is None and len(columns) == 1 and wanted is not None and scale != "label":
        pos_label = classes[1]
    elif pos_label is None and adapter.finds_outliers:
        pos_label = classes[0]
    explained = labels.explained(classes, pos_label)
    link = Link(scale, explained, one_against_all=adapter.one_against_all)
    if options.score is not None:
        link = scorecard(link, options.score, reader.read(columns, rows), classes, targets)
    return reader, link


def _class_as_value(adapter: Adapter, options: Options) -> int | None:
    """The column of a classifier that is asked for differences in its probability."""
    if isinstance((adapter.classes or [])[0], list):
        return None
    classes = labels.relabelled(_own_classes(adapter, None, 2), options.label_list)
    explained = labels.explained(classes, options.pos_label)
    return explained[0] if len(explained) == 1 else None


def _worth_explaining(name: str, output: Any) -> Any:
    """The column of predictions, unless it holds labels and their probabilities lie beside it."""
    columns = Columns().of(output)
    if name not in columns or len(columns) == 1:
        return None
    if parts(columns[name]) is not None:
        return name
    values = pd.Series(np.asarray(columns[name])).infer_objects()
    if values.dtype.kind == "f" and (values % 1).any():
        return name
    if class_columns(output):
        return None
    behind = [key for key in columns if key != name and _decides(columns[key], values)]
    return behind[0] if len(behind) == 1 else name


def _decides(column: Any, predicted: pd.Series) -> bool:
    """Whether it is a probability, and the labels change once as it rises."""
    values = np.asarray(column)
    if values.ndim != 1 or values.dtype.kind != "f" or not 0 <= values.min() <= values.max() <= 1:
        return False
    return bool(np.count_nonzero(np.diff(pd.factorize(predicted)[0][values.argsort()])) <= 1)


def _choose(adapter: Adapter, output: Any, wanted: int | str | None, is_value: bool) -> _Choice:
    everything, one_set = Columns().of(output), not (is_value or adapter.column_per_target)
    are_logits = one_set and adapter.scale == "log_odds"
    if are_logits and sum_to_one(everything):
        raise PseudoOddsError(
            "The model's columns sum to 1, so they are no log-odds. Remove output_scale."
        )
    probabilities = class_columns(output) if one_set and not are_logits else None
    if one_set and adapter.one_against_all:
        probabilities = Columns()
    if wanted is not None and len(outer := parts(output) or {}) == 1 and wanted in outer:
        wanted = None  # it names the whole output
    choice = _Choice(probabilities or Columns())
    if wanted is not None:
        key = key_of(wanted, everything)
        beside = list(probabilities.of(output)) if probabilities and not probabilities.path else []
        if probabilities and key in beside:
            return _Choice(probabilities, class_position=beside.index(key))
        choice = _Choice(Columns((key,)), key) if len(everything) > 1 else choice
    columns = choice.columns.of(output)
    are_classes = one_set and (adapter.one_against_all or sum_to_one(columns))
    if len(columns) > 1 and not (are_logits or are_classes):
        raise PseudoOddsError(
            f"The model returns several outputs ({listing(columns)}) that are not the "
            "probabilities of one set of classes. Choose one with output; if they are the "
            'classes\' logits, pass output_scale="log_odds".'
        )
    return choice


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
    seen = set(values.tolist())
    if whole and classifies and len(seen) > len(targets) == 2 and seen.isdisjoint(targets):
        raise PseudoOddsError(
            f"The model returns {len(seen):,} different numbers, and none is a class of the "
            "targets. If they are a scorecard's points, say what they mean with score; "
            'otherwise pass output_scale="value".'
        )
    if np.isin(values, [0, 1]).all() or (whole and classifies):
        return "label"
    if classifies and len(options.label_list or targets) <= 2:
        return "probability"
    # A few whole targets may be classes, of which this column is one's probability.
    measured = len(targets) > _MOST_CLASSES or any(isinstance(t, float) and t % 1 for t in targets)
    if measured and not classifies:
        return "value"
    raise PseudoOddsError(
        "The model returns one column of numbers, and nothing says what they are. Pass "
        'output_scale="probability", "log_odds", "rate", "log_rate" or "value"; score for a '
        'scorecard; or model_type="classifier" for labels.'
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
    if seen == [-1, 1] and set(targets) == {0, 1}:
        return seen
    known = options.label_list or (
        targets if any(find(s, targets) is not None for s in seen) else []
    )
    unseen = [label for label in seen if find(label, known) is None]
    classes = labels.distinct_labels(np.array([*known, *unseen], object))
    if len(classes) < 2:
        raise PseudoOddsError(
            "The model gave one label for every row, so its classes are not known. Give "
            "them with label_list."
        )
    return classes
