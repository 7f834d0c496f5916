"""Reading a curve: is it flat or noisy, where does it bend, does it turn or step?"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects.moments import Moments
from mlflow_pseudo_odds.scales import Scale

FLAT = 1.05  # the odds stay within this factor of each other
TURN = 1.5
MOST_STRETCHES = 6


@dataclass(frozen=True)
class Stretch:
    """A nearly straight part of a curve, between two cells. It is stored as a rectangle."""

    left: int
    right: int
    effect: float
    slope: float
    direction: Literal["flat", "rising", "falling"]
    fast: bool
    is_step: bool


@dataclass(frozen=True)
class Turn:
    left: int
    cell: int
    level_until: int
    right: int
    """Cells: the turn, the end of any plateau there, and the end of each arm."""
    is_peak: bool
    arm: float
    """The lesser of the two arms' effects."""


@dataclass(frozen=True)
class Shape:
    span: float
    """The curve's range along the grid."""
    is_flat: bool
    is_noisy: bool
    stretches: list[Stretch]
    turn: Turn | None

    @property
    def largest(self) -> Stretch | None:
        return max(self.stretches, key=lambda stretch: abs(stretch.effect), default=None)


def shape_of(
    feature: Feature, effects: Floats, errors: Floats, counted: Moments, scale: Scale
) -> Shape:
    span = float(np.ptp(effects[feature.shown]))
    is_flat = span < scale.threshold(FLAT)
    if not isinstance(feature, NumericFeature) or len(feature.grid) < 2:
        return Shape(span, is_flat, False, [], None)
    is_noisy = _is_noisy(effects[feature.shown], scale)
    turn = None if is_noisy else _turn(feature, effects, errors, counted.weight, scale)
    return Shape(span, is_flat, is_noisy, _stretches(feature, effects, scale), turn)


def error_between(feature: Feature, errors: Floats, first: int, second: int) -> float:
    """The standard error of the change between two points."""
    first, second = sorted((first, second))
    is_levels = feature.kind == "categorical"
    return float(
        np.linalg.norm(errors[[first, second]] if is_levels else errors[first + 1 : second + 1])
    )


def _is_noisy(effects: Floats, scale: Scale) -> bool:
    """The curve changes direction again and again, and travels far further than it gets."""
    steps, span = np.diff(effects), np.ptp(effects)
    reversals = np.count_nonzero(np.diff(np.sign(steps[abs(steps) > 0.05 * span])))
    if reversals < 3:
        return False
    travel = abs(steps).sum() / span
    if span < scale.threshold(TURN):
        return bool(travel >= 2)
    # An overfitted model draws a real trend, peak or U with a shaky hand.
    has_a_shape = travel < 4.5 and (
        _fit(effects, degree=1) > 0.65 or _fit(effects, degree=2) > 0.75
    )
    return bool(reversals >= 6 and travel > 3.5 and not has_a_shape)


def _fit(effects: Floats, degree: int) -> float:
    """The share of the curve's variance that a polynomial in the grid's ranks accounts for."""
    ranks = np.linspace(-1, 1, len(effects))
    return np.polyval(np.polyfit(ranks, effects, degree), ranks).var() / effects.var()


def _turn(
    feature: Feature, effects: Floats, errors: Floats, weights: Floats, scale: Scale
) -> Turn | None:
    """The highest or lowest point, if both its arms are too long to be chance or trivial."""
    first, curve = feature.shown.start, effects[feature.shown]
    shares = weights[feature.shown] / weights[feature.shown].sum()
    shortest = max(scale.threshold(TURN), np.ptp(curve) / 4)
    turns = []
    for sign in (1, -1):
        heights = sign * curve
        top = scale.first_highest(heights)
        if min(shares[:top].sum(), shares[top + 1 :].sum()) < 0.05:
            continue
        left, right = int(heights[:top].argmin()), top + int(heights[top:].argmin())
        arms = {end: heights[top] - heights[end] for end in (left, right)}
        noise = {end: error_between(feature, errors, first + end, first + top) for end in arms}
        if all(arm > max(shortest, 2 * noise[end]) for end, arm in arms.items()):
            until = top + int(np.argmax(heights[top:] < heights[top] - scale.rounding)) - 1
            cells = (first + place for place in (left, top, until, right))
            turns.append(Turn(*cells, is_peak=sign > 0, arm=float(min(arms.values()))))
    return max(turns, key=lambda turn: turn.arm, default=None)


def _stretches(feature: NumericFeature, effects: Floats, scale: Scale) -> list[Stretch]:
    axis, curve = feature.axis[feature.shown], effects[feature.shown]
    span, width = float(np.ptp(curve)), np.ptp(axis)
    least = max(0.02 * scale.unit, 0.05 * span)
    extremes = [scale.first_highest(curve), scale.first_highest(-curve)] if span >= least else []

    def stretch(left: int, right: int) -> Stretch:
        effect = float(curve[right] - curve[left])
        slope = effect / (axis[right] - axis[left])
        neighbours = right - left == 1 and 3 < len(axis) <= 20
        narrow = right - left <= len(axis) // 12 and axis[right] - axis[left] < width / 10
        matters = abs(effect) > scale.threshold(1.25)
        return Stretch(
            left=feature.shown.start + left,
            right=feature.shown.start + right,
            effect=effect,
            slope=slope,
            direction="flat" if abs(effect) < least else "rising" if effect > 0 else "falling",
            fast=bool(matters and abs(slope) > 3 * span / width),
            is_step=bool(matters and (neighbours or narrow) and abs(effect) > 0.6 * span),
        )

    cuts = _corners(axis.tolist(), curve.tolist(), extremes, least, scale)
    return [stretch(left, right) for left, right in pairwise(cuts)]


def _corners(
    x: list[float], y: list[float], keep: list[int], least: float, scale: Scale
) -> list[int]:
    """Drop the cuts that move the line least, while they hardly move it or are too many."""
    cuts = list(range(len(x)))

    def cost(position: int) -> float:
        if position in (0, len(cuts) - 1) or cuts[position] in keep:
            return np.inf
        a, b, c = cuts[position - 1 : position + 2]
        moved = abs(y[a] + (y[c] - y[a]) * (x[b] - x[a]) / (x[c] - x[a]) - y[b])
        return moved if moved > scale.rounding else 0.0

    costs = [cost(position) for position in range(len(cuts))]
    while (cheapest := min(costs)) < least or len(cuts) > MOST_STRETCHES + 1:
        position = next(p for p, each in enumerate(costs) if each <= cheapest + scale.rounding)
        del cuts[position], costs[position]
        costs[position - 1], costs[position] = cost(position - 1), cost(position)
    return cuts
