"""The inputs through which a forbidden column could reach the model."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Positions
from mlflow_pseudo_odds.data.derived import Derived, leaders_of
from mlflow_pseudo_odds.data.feature import FEW_ROWS
from mlflow_pseudo_odds.data.one_hot import SEPARATORS, one_hot_groups
from mlflow_pseudo_odds.errors import PseudoOddsError, unknown
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.trials import Trial, at_every_value, splits_of

MOST_RECODED_LEVELS = 100  # a column of more may fix others only because it tells people apart
RECODING_ROWS = 50_000


def forbidden_trials(
    name: str,
    table: pd.DataFrame,
    whole: pd.DataFrame,
    inputs: list[str],
    followers: dict[str, Derived],
    predictor: Predictor,
    options: Options,
) -> list[Trial]:
    """A trial for the column, and for each input that is made from it. None if it has no way in."""
    groups = {group.name: group.columns for group in one_hot_groups(whole, options.one_hot)}
    if name not in table and name not in groups:
        raise PseudoOddsError(
            f"{unknown('column in forbidden', name, [*groups, *table.columns])} If the model does "
            "not take it, add it to the data: only that tells it from a misspelt name."
        )
    if isinstance(options.offset, str) and name == options.offset:
        raise PseudoOddsError(f"forbidden names {name!r}, which is the offset. Remove one.")
    group_of = {column: group for group, columns in groups.items() for column in columns}
    made = [*groups.get(name, [name])]
    if name in table and name not in group_of:
        made += _recodings(name, table.iloc[:RECODING_ROWS], inputs)
    made += [each for each in followers if not leaders_of(each, followers).isdisjoint(made)]
    ways_in = {
        column if column == name else group_of.get(column, column): None
        for column in made
        if column in inputs
    }
    sides = splits_of(predictor, whole, ways_in)
    trials = [at_every_value(way, whole[groups.get(way, [way])], sides.get(way)) for way in ways_in]
    for trial in trials:
        if trial.sweep.shared < 2 and not trial.is_exact:
            raise PseudoOddsError(
                f"forbidden cannot be checked on {trial.name!r}: the model takes it, and it has "
                "one value here. Review on rows in which it varies."
            )
    return trials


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
