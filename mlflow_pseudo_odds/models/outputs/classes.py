"""Which class each of a model's output columns stands for, and which are explained."""

import re
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats, Mask, Positions
from mlflow_pseudo_odds.data.feature import find, plain
from mlflow_pseudo_odds.errors import PseudoOddsError, listing, unknown
from mlflow_pseudo_odds.options import Options, limits
from mlflow_pseudo_odds.results.record import Value

# A lone column named "p_0" is the probability of class 0. One named "output_0" need not be.
_PROBABILITY_OF = re.compile(r"(p|pr|prob|proba|probability)[\W_]", re.IGNORECASE)


def distinct_labels(values: Any) -> list[Value]:
    """Sorted by value, whatever order a category gives them."""
    distinct = np.asarray([] if values is None else pd.unique(values), object)
    return [plain(label) for label in pd.factorize(distinct, sort=True)[1].tolist()]


def class_codes(labels: Any, classes: list[Value]) -> Positions:
    """Each label's position among the classes: -1 for missing, -2 for any other label."""
    codes, distinct = pd.factorize(labels)
    positions = [find(plain(label), classes) for label in distinct.tolist()]
    return np.array([*(-2 if p is None else p for p in positions), -1], np.intp)[codes]


def relabelled(own: list[Value], label_list: list[Value] | None) -> list[Value]:
    """A model's own classes. `label_list` may name those of a model trained on 0, 1, 2..."""
    if label_list is None or all(find(label, own) is not None for label in label_list):
        return own
    if len(label_list) == len(own) and own == list(range(len(own))):
        return label_list
    raise PseudoOddsError(
        f"label_list is {listing(label_list)}, but the model's classes are {listing(own)}. "
        "Remove label_list."
    )


def of_columns(keys: list[Any], targets: list[Value], options: Options) -> list[Value]:
    """The classes of a model that does not list its own. Names count before positions."""
    count, known = max(len(keys), 2), options.label_list or targets or [0, 1]
    if len(keys) == 1 and len(known) == 2 and _PROBABILITY_OF.match(str(keys[0])):
        if (label := _label_in(keys[0], known)) is not None:
            return [known[known.index(label) - 1], label]
    elif len(keys) > 1 and keys != list(range(count)):
        named = [label for key in keys if (label := _label_in(key, known)) is not None]
        if len(set(named)) == count:
            return named
    if options.label_list is not None and len(options.label_list) != count:
        raise PseudoOddsError(
            f"label_list has {len(options.label_list)} labels, but the model's output is for "
            f"{count} classes. Give one label for each, in the order of the columns."
        )
    if options.label_list is not None:
        return options.label_list
    if len(keys) == 1:
        return _of_single_column(targets, options.pos_label)
    is_unnamed = keys == list(range(count))
    return targets if is_unnamed and len(targets) == count else [plain(key) for key in keys]


def _label_in(name: Any, labels: list[Value]) -> Value | None:
    """The label that a name such as "bad", "p_bad" or "proba(1)" ends in."""
    ending = [
        each for each in labels if re.search(rf"(^|[\W_]){re.escape(str(each))}\W?$", str(name))
    ]
    return max(ending, key=lambda label: len(str(label)), default=None)


def _of_single_column(targets: list[Value], pos_label: Value | None) -> list[Value]:
    """The other class, then the class whose probability the column is."""
    for pair in ([0, 1], [-1, 1]):
        if set(targets) <= set(pair) and (pos_label is None or find(pos_label, pair) is not None):
            return targets if len(targets) == 2 else list(pair)
    if pos_label is None:
        raise PseudoOddsError(
            f"The model gives one column, and does not say which of {listing(targets)} it is "
            "for. Name that class with pos_label."
        )
    position = find(pos_label, targets)
    if position is None and len(targets) > 1:
        raise unknown("pos_label", pos_label, targets)
    label = pos_label if position is None else targets[position]
    others = [target for target in targets if target != label]
    return [others[0] if len(others) == 1 else f"not {label}", label]


def check_order(classes: list[Value], scores: Floats, targets: pd.Series) -> None:
    """Refuse an assumed order of classes that the targets plainly contradict."""
    codes = class_codes(targets, classes)
    for position, column in enumerate(scores.T, start=len(classes) - scores.shape[1]):
        if is_plainly_lower(column, codes == position):
            raise PseudoOddsError(
                f"The output taken for {classes[position]!r} is lower, not higher, in rows of "
                "that class. Give the classes in the order of the model's columns with "
                "label_list; a single column is for the second."
            )


def is_plainly_lower(column: Floats, members: Mask) -> bool:
    """Whether the members rank below the other rows, by four standard errors."""
    if members.all() or not members.any() or np.ptp(column) == 0:
        return False
    return bool(np.corrcoef(members, pd.Series(column).rank())[0, 1] * np.sqrt(len(column)) < -4)


def explained(classes: list[Value], pos_label: Value | None) -> tuple[int, ...]:
    """The positions of the explained classes: the greater of two, or each of many."""
    if pos_label is not None:
        position = find(pos_label, classes)
        if position is None:
            raise unknown("pos_label", pos_label, classes)
        return (position,)
    if len(classes) > limits.CLASSES:
        raise PseudoOddsError(
            f"The model has {len(classes):,} classes; the limit is {limits.CLASSES}. Choose one "
            'with pos_label. If it predicts a number, pass output_scale="value", or score for a '
            "scorecard's points."
        )
    if len(classes) == 2:
        return (classes.index(distinct_labels(np.array(classes, object))[1]),)
    return tuple(range(len(classes)))
