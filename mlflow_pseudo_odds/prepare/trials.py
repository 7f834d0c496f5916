"""The values at which a rule holds each row to account."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats, Mask
from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.derived import with_followers
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.engines.interface import Sweep
from mlflow_pseudo_odds.engines.splits import Sides, split_sides
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.options import limits

MOST_VALUES = 1_000
MOST_SPLITS = 10_000  # of one column: a deep forest has more, and would need gigabytes


@dataclass(frozen=True, eq=False)
class Trial:
    """Values to try in every row that is checked."""

    name: str
    sweep: Sweep
    places: Floats
    """Where each value lies on the feature's axis, or the cell of each level, in order."""
    is_exact: bool
    """Each value stands for a stretch between two splits, along which the model is constant."""
    distinct: int
    """How many values the data has."""
    tried: int
    """How many of those are tried."""


def splits_of(predictor: Predictor, whole: pd.DataFrame, names: Iterable[str]) -> dict[str, Sides]:
    """Every split on these columns, within the data's range or not, where they can be read."""
    ranges = {name: (None, None) for name in names if name in predictor.layout.columns}
    with Workers(1) as workers:
        found = split_sides(predictor, whole, ranges, workers) if ranges else {}
    return {name: each for name, each in found.items() if each and len(each.after) <= MOST_SPLITS}


def along_levels(feature: Feature, order: list[int]) -> Trial:
    values = feature.values.take(order).reset_index(drop=True)
    sweep = Sweep(values, len(values), derived=feature.derived)
    return Trial(feature.name, sweep, np.array(order), False, len(order), len(order))


def along_axis(
    feature: NumericFeature, whole: pd.DataFrame, sides: Sides | None, low: float, high: float
) -> Trial:
    """From `low` to `high`: both sides of every split, or else the data's own values."""
    name, ruler = feature.name, feature.rounder.ruler

    def within(positions: Floats) -> Mask:
        return (positions >= low) & (positions <= high)

    positions = feature.positions(whole)
    rows = np.flatnonzero(~np.isnan(positions))
    distinct, first = np.unique(positions[rows], return_index=True)
    ordinary = whole[name].take(rows[first])
    own = ordinary[within(distinct)]
    points = feature.values[name].iloc[: feature.points][within(feature.axis)]
    if pd.concat([own, points]).nunique() < 2:
        raise PseudoOddsError(
            f"Under two values of {name!r} lie between the ends that its rule gives. Give the "
            "lower end first, in the column's own units."
        )
    if sides is None or feature.follows or feature.derived:
        sides = None  # a follower has splits of its own
        parts = [own.take(grids.thinned(len(own), MOST_VALUES)), points]
    else:
        inside = within(ruler.positions(sides.before)) & within(ruler.positions(sides.after))
        values = pd.concat([sides.before[inside].iloc[:1], sides.after[inside]])
        # Splits that set a special value apart lie anywhere in the gap around it.
        gaps, places = np.searchsorted(distinct, feature.special_axis), ruler.positions(values)
        is_apart = np.isin(np.searchsorted(distinct, places), gaps) & ~np.isin(places, distinct)
        past_gaps = ordinary[np.isin(np.arange(len(distinct)), gaps) & within(distinct)]
        ends = [end for each in (own, points) for end in (each.iloc[:1], each.iloc[-1:])]
        parts = [values[~is_apart], past_gaps, *ends]
    tried = pd.concat([part for part in parts if len(part)]).drop_duplicates()
    frame = with_followers(tried.sort_values(ignore_index=True).to_frame(name), feature.follows)
    return Trial(
        name=name,
        sweep=Sweep(frame, len(frame), derived=feature.derived),
        places=ruler.positions(frame[name]),
        is_exact=sides is not None,
        distinct=len(own),
        tried=min(len(own), MOST_VALUES),
    )


def at_every_value(name: str, columns: pd.DataFrame, sides: Sides | None) -> Trial:
    """Whatever some columns hold, missing included, whether or not they are explained."""
    try:
        distinct = columns.drop_duplicates()
    except TypeError:  # lists and the like
        distinct = columns[~columns.astype(str).duplicated().to_numpy()]
    is_missing = distinct.isna().any(axis=1).to_numpy()
    present, most = distinct[~is_missing], limits.CHECKED_LEVELS
    if columns.shape[1] == 1 and columns.dtypes.iloc[0].kind in "iufmM":
        present = present.sort_values(columns.columns[0])
        most = MOST_VALUES
    parts = [present.take(grids.thinned(len(present), most)), distinct[is_missing]]
    tried = sum(map(len, parts))
    if sides is not None:
        parts += [side.to_frame(columns.columns[0]) for side in (sides.before[:1], sides.after)]
    values = pd.concat([part for part in parts if len(part)], ignore_index=True)
    places = np.arange(len(values), dtype=float)
    return Trial(name, Sweep(values, len(values)), places, sides is not None, len(distinct), tried)
