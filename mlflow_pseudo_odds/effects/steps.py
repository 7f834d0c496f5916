"""Narrowing down large steps between grid values, since the reader wants the threshold."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.effects.shapes import jumps
from mlflow_pseudo_odds.engines.interface import Engine, Picks, Sweep
from mlflow_pseudo_odds.models.link import Link
from mlflow_pseudo_odds.prepare.plan import EVERYONE

VALUES_A_STEP = 60
ROWS_A_STEP = 25
MOST_STEPS = 20


@dataclass(frozen=True)
class _Bracket:
    """Two places on a feature's axis, with a large change between them."""

    position: int
    feature: NumericFeature
    output: int
    low: float
    high: float
    effect: float
    rows: Positions
    """Some of the rows that measured it."""


class Finer(NamedTuple):
    feature: NumericFeature
    added: Positions
    """Its new points."""


def narrowed(measured: Measured, engine: Engine, link: Link, fixed: set[str]) -> dict[int, Finer]:
    """By position, the features whose grids gain points. Those named in `fixed` gain none."""
    brackets = sorted(_brackets(measured, fixed), key=lambda each: -abs(each.effect))[:MOST_STEPS]
    ends: dict[int, list[float]] = defaultdict(list)
    for each in _narrow(brackets, measured, engine, link):
        ends[each.position] += [each.low, each.high]
    features = {each.position: each.feature for each in brackets}
    return {position: _finer(features[position], own) for position, own in ends.items()}


def _finer(feature: NumericFeature, places: list[float]) -> Finer:
    finer = feature.with_points(np.array(places))
    return Finer(finer, np.flatnonzero(~np.isin(finer.axis, feature.axis)))


def _brackets(measured: Measured, fixed: set[str]) -> list[_Bracket]:
    found = {}
    for position, plan in enumerate(measured.plan.features[: measured.plan.own_features]):
        feature = plan.feature
        if not isinstance(feature, NumericFeature) or not plan.windows or feature.name in fixed:
            continue
        windows = plan.windows[EVERYONE]
        for output, effects in enumerate(measured.effects(position)):
            for cell in jumps(feature, effects, measured.scale):
                places = feature.positions(measured.kept_rows.frame)
                near = (places >= windows.low[cell]) & (places <= windows.high[cell])
                found[position, cell] = _Bracket(
                    position=position,
                    feature=feature,
                    output=output,
                    low=feature.axis[cell],
                    high=feature.axis[cell + 1],
                    effect=effects[cell + 1] - effects[cell],
                    rows=np.flatnonzero(near)[:ROWS_A_STEP],
                )
    return [each for each in found.values() if len(each.rows)]


def _narrow(
    brackets: list[_Bracket], measured: Measured, engine: Engine, link: Link
) -> Iterator[_Bracket]:
    """Try values inside each bracket. Those that turn out to be ramps, or are tight, drop out."""
    tried, sweeps = [], []
    for each in brackets:
        if len(inside := each.feature.candidates(each.low, each.high, VALUES_A_STEP)):
            places = np.array([each.low, *inside, each.high])
            tried.append((each, places))
            sweeps.append(
                Sweep(each.feature.values_at(places), len(places), derived=each.feature.derived)
            )
    if not tried:
        return
    rows = np.unique(np.concatenate([each.rows for each, _ in tried]))
    own = [np.isin(rows, each.rows) for each, _ in tried]
    picks = [
        replace(Picks.none(len(rows)), wanted=np.repeat(mask[:, None], sweep.shared, axis=1))
        for mask, sweep in zip(own, sweeps, strict=True)
    ]
    scores = engine.prepare(sweeps)(measured.rows.frame, picks, rows)
    for sweep, (each, places) in enumerate(tried):
        curve = link.linear(scores.swept(sweep)[own[sweep]])[each.output].mean(axis=0)
        if ends := _steep_part(places, np.sign(each.effect) * curve):
            yield replace(each, low=ends[0], high=ends[1])


def _steep_part(places: Floats, rising: Floats) -> tuple[float, float] | None:
    """The shortest stretch with nearly all of the rise beyond the background slope, if short."""
    background = max(np.quantile(np.diff(rising) / np.diff(places), 0.25, method="lower"), 0)
    excess = rising - background * (places - places[0])
    whole = excess[-1] - excess[0]
    if whole <= 0.4 * abs(rising[-1] - rising[0]):
        return None
    widths = places - places[:, None]
    widths[(widths <= 0) | (excess - excess[:, None] < 0.9 * whole)] = np.inf
    start, end = np.unravel_index(widths.argmin(), widths.shape)
    return (places[start], places[end]) if widths[start, end] < 0.7 * np.ptp(places) else None
