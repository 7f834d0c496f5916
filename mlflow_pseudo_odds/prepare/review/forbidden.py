"""The inputs through which a forbidden column could reach the model."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Mask, Positions
from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.derived import Derived, leaders_of
from mlflow_pseudo_odds.data.feature import FEW_ROWS
from mlflow_pseudo_odds.data.one_hot import SEPARATORS, one_hot_groups
from mlflow_pseudo_odds.engines.interface import Sweep
from mlflow_pseudo_odds.engines.splits import Sides
from mlflow_pseudo_odds.errors import PseudoOddsError, unknown
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.options import Options, limits
from mlflow_pseudo_odds.prepare.review.trials import MOST_VALUES, Trial, splits_of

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

    ways = {name: ways_in(name) for name in options.policy.forbidden}
    sides = splits_of(subject, whole, [way for own in ways.values() for way in own])
    return {
        name: [_trial(w, groups.get(w, [w]), whole, sides.get(w), subject.predictor) for w in own]
        for name, own in ways.items()
    }


def _trial(
    name: str, columns: list[str], whole: pd.DataFrame, sides: Sides | None, predictor: Predictor
) -> Trial:
    """At whatever the columns hold, missing included, whether or not they are explained."""
    codes = pd.DataFrame({column: _codes(whole[column]) for column in columns})
    distinct = whole.loc[~codes.duplicated().to_numpy(), columns]
    if len(distinct) < 2 and sides is None:
        raise PseudoOddsError(
            f"forbidden cannot be checked on {name!r}: the model takes it, and it has one value "
            "here. Review on rows in which it varies."
        )
    is_missing = distinct.isna().any(axis=1).to_numpy()
    present, most = distinct[~is_missing], limits.CHECKED_LEVELS
    if columns == [name] and whole[name].dtype.kind in "iufmM":
        present, most = present.sort_values(name), MOST_VALUES
    parts = [present.take(grids.thinned(len(present), most)), distinct[is_missing]]
    if sides is not None:
        parts += [side.to_frame(name) for side in (sides.before[:1], sides.after)]
        parts.append(_missing_if_taken(whole.iloc[:1], name, predictor))
    values = pd.concat([part for part in parts if len(part)], ignore_index=True)
    thinned_to = most if len(present) > most else None
    return Trial(name, Sweep(values, len(values)), np.empty(0), sides is not None, thinned_to)


def _missing_if_taken(row: pd.DataFrame, name: str, predictor: Predictor) -> pd.DataFrame:
    """A tree may split on missing alone, though no row here is."""
    emptied = row.assign(**{name: row[name].mask([True])})
    with suppress(PseudoOddsError):
        if emptied[name].dtype == row[name].dtype:
            predictor.scores(predictor.layout.cast(emptied).copy())
            return emptied[[name]]
    return pd.DataFrame()


def _recodings(name: str, table: pd.DataFrame, inputs: list[str]) -> Iterator[str]:
    """The inputs whose value the column fixes in every row, as `sex` fixes `is_male`."""
    codes = _codes(table[name])
    first = np.unique(codes, return_index=True)[1]
    is_repeat = first[codes] != np.arange(len(codes))
    has_few_levels = len(first) <= MOST_RECODED_LEVELS
    prefix = f"{re.escape(name)}[{re.escape(SEPARATORS)}]"
    for other in inputs:
        own = _codes(table[other])
        if other == name or not own.any() or (own != own[first[codes]]).any():
            continue
        # Each such row had at most an even chance of agreeing with the first of its level.
        is_telling = _is_unusual(own)[is_repeat].sum() >= FEW_ROWS or re.match(prefix, other, re.I)
        if (has_few_levels and is_telling) or _runs_with(table[name], table[other]):
            yield other


def _runs_with(column: pd.Series, other: pd.Series) -> bool:
    """Whether `other` turns at most once as a number grows, as its bands, log or square do."""
    if column.dtype.kind not in "iufmM":
        return False
    along = other.iloc[column.reset_index(drop=True).dropna().sort_values().index].dropna()
    codes = _codes(along)
    steps = np.diff(along.to_numpy(float) if along.dtype.kind in "iuf" else codes)
    turns = np.count_nonzero(np.diff(np.sign(steps[steps != 0])))
    return bool(turns <= 1 and _is_unusual(codes).sum() >= FEW_ROWS)


def _is_unusual(codes: Positions) -> Mask:
    return codes != np.bincount(codes, minlength=1).argmax()


def _codes(column: pd.Series) -> Positions:
    values = column.astype(str) if column.dtype == object else column
    return pd.factorize(values, use_na_sentinel=False)[0]
