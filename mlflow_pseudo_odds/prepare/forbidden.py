"""The inputs through which a forbidden column could reach the model."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Positions
from mlflow_pseudo_odds.data.derived import Derived, leaders_of
from mlflow_pseudo_odds.data.feature import FEW_ROWS
from mlflow_pseudo_odds.data.one_hot import SEPARATORS, one_hot_groups
from mlflow_pseudo_odds.errors import PseudoOddsError, unknown
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.trials import Trial, at_every_value, splits_of

if TYPE_CHECKING:
    from mlflow_pseudo_odds.prepare.study import Subject

MOST_RECODED_LEVELS = 100  # a column of more may fix others only because it tells people apart
RECODING_ROWS = 50_000


def forbidden_trials(
    options: Options,
    table: pd.DataFrame,
    whole: pd.DataFrame,
    subject: "Subject",
    followers: dict[str, Derived],
) -> dict[str, list[Trial]]:
    """For each column, a trial of it and of each input made from it, if the model takes them."""
    if not options.policy or not options.policy.forbidden:
        return {}
    inputs = subject.inputs
    groups = {group.name: group.columns for group in one_hot_groups(whole, options.one_hot)}
    group_of = {column: group for group, columns in groups.items() for column in columns}

    def ways_in(name: str) -> list[str]:
        if name not in table and name not in groups:
            raise PseudoOddsError(
                f"{unknown('column in forbidden', name, [*groups, *table.columns])} If the model "
                "does not take it, add it to the data: only that tells it from a misspelt name."
            )
        if isinstance(options.offset, str) and name == options.offset:
            raise PseudoOddsError(f"forbidden names {name!r}, which is the offset. Remove one.")
        made = [*groups.get(name, [name])]
        if name in table and name not in group_of:
            made += _recodings(name, table.iloc[:RECODING_ROWS], inputs)
        made += [each for each in followers if not leaders_of(each, followers).isdisjoint(made)]
        taken = [column for column in made if column in inputs]
        return list(dict.fromkeys(c if c == name else group_of.get(c, c) for c in taken))

    def trial(way: str) -> Trial:
        found = at_every_value(way, whole[groups.get(way, [way])], sides.get(way))
        if found.distinct < 2 and not found.is_exact:
            raise PseudoOddsError(
                f"forbidden cannot be checked on {way!r}: the model takes it, and it has one value "
                "here. Review on rows in which it varies."
            )
        return found

    ways = {name: ways_in(name) for name in options.policy.forbidden}
    sides = splits_of(subject.predictor, whole, [way for own in ways.values() for way in own])
    return {name: list(map(trial, own)) for name, own in ways.items()}


def _recodings(name: str, table: pd.DataFrame, inputs: list[str]) -> Iterator[str]:
    """The inputs whose value the column fixes in every row, as `sex` fixes `is_male`."""
    codes = _codes(table[name])
    first = np.unique(codes, return_index=True)[1]
    is_repeat = first[codes] != np.arange(len(codes))
    for other in inputs if len(first) <= MOST_RECODED_LEVELS else []:
        own = _codes(table[other])
        if other != name and own.any() and (own == own[first[codes]]).all():
            # Each such row had at most an even chance of agreeing with the first of its level.
            telling = np.count_nonzero(is_repeat & (own != np.bincount(own).argmax()))
            prefix = f"{re.escape(name)}[{re.escape(SEPARATORS)}]"
            if telling >= FEW_ROWS or re.match(prefix, other, re.IGNORECASE):
                yield other


def _codes(column: pd.Series) -> Positions:
    values = column.astype(str) if column.dtype == object else column
    return pd.factorize(values, use_na_sentinel=False)[0]
