"""The values at which a rule holds each row to account."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from mlflow_pseudo_odds.prepare.study import Subject

MOST_VALUES = 1_000


@dataclass(frozen=True, eq=False)
class Trial:
    """Values to try in every row that is checked."""

    name: str
    sweep: Sweep
    places: Floats
    """Where each value lies on the feature's axis, or the cell of each level, if it has either."""
    is_exact: bool
    """Each value stands for a stretch between two splits, along which the model is constant."""
    thinned_to: int | None = None
    """How many of the data's values are tried, where that is not all."""
    sign: int = 0
    """1 or -1 where the curves must rise or fall."""
    most_in_a_row: float = np.inf
    """Once a row moves by more, a costly trial may end: it is breached whatever the others do."""


def splits_of(subject: "Subject", whole: pd.DataFrame, names: Iterable[str]) -> dict[str, Sides]:
    """Every split on these columns, within the data's range or not, where they can be read."""
    ranges = {name: (None, None) for name in names if name in subject.inputs}
    with Workers(1) as workers:
        found = split_sides(subject.predictor, whole, ranges, workers) if ranges else {}
    return {name: each for name, each in found.items() if each}


def along_levels(feature: Feature, order: list[int]) -> Trial:
    values = feature.values.take(order).reset_index(drop=True)
    sweep = Sweep(values, len(values), derived=feature.derived)
    return Trial(feature.name, sweep, np.array(order), is_exact=False)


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
    if sides is None:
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
        thinned_to=MOST_VALUES if len(own) > MOST_VALUES else None,
    )
