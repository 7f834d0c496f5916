"""Reading a stored curve: is it flat or noisy, does it turn or step, do its groups differ?"""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from mlflow_pseudo_odds.results.curve import Curve, Group, Output, Rectangle
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import positions
from mlflow_pseudo_odds.scales import Scale

FLAT = 1.05  # the odds stay within this factor of each other
TURN = 1.5
GROUPS_DIFFER = 1.5


@dataclass(frozen=True)
class Turn:
    left: int
    position: int
    level_until: int
    right: int
    """Positions on the grid: the turn, the end of any plateau there, and the end of each arm."""
    is_peak: bool
    arm: float
    """The lesser of the two arms, in log-odds."""


@dataclass(frozen=True)
class GroupGap:
    low: Group
    high: Group
    start: Value
    end: Value
    changes: tuple[float, float]
    """Of the low and the high group between the two values, in log-odds."""


def is_flat(output: Output, scale: Scale) -> bool:
    return bool(np.ptp(scale.effect(output.pseudo_odds)) < scale.threshold(FLAT))


def is_noisy(curve: Curve, output: Output, scale: Scale) -> bool:
    """The curve changes direction again and again, and travels far further than it gets."""
    effects = scale.effect(output.pseudo_odds)
    steps, span = np.diff(effects), np.ptp(effects)
    reversals = np.count_nonzero(np.diff(np.sign(steps[abs(steps) > 0.05 * span])))
    if curve.kind == "categorical" or reversals < 3:
        return False
    travel = abs(steps).sum() / span
    if span < scale.threshold(TURN):
        return bool(travel >= 2)
    # An overfitted model draws a real trend, peak or U with a shaky hand.
    has_a_shape = travel < 4.5 and (
        _fit(effects, degree=1) > 0.65 or _fit(effects, degree=2) > 0.75
    )
    return bool(reversals >= 6 and travel > 3.5 and not has_a_shape)


def _fit(effects: Any, degree: int) -> float:
    """The share of the curve's variance that a polynomial in the grid's ranks accounts for."""
    ranks = np.linspace(-1, 1, len(effects))
    return np.polyval(np.polyfit(ranks, effects, degree), ranks).var() / effects.var()


def turn(curve: Curve, output: Output, scale: Scale) -> Turn | None:
    """The highest or lowest point, if both its arms are too long to be chance or trivial."""
    if curve.kind == "categorical" or is_noisy(curve, output, scale):
        return None
    effects, shares = scale.effect(output.pseudo_odds), np.array(curve.counts) / sum(curve.counts)
    shortest, turns = max(scale.threshold(TURN), np.ptp(effects) / 4), []
    for sign in (1, -1):
        heights = sign * effects
        top = scale.first_highest(heights)
        if min(shares[:top].sum(), shares[top + 1 :].sum()) < 0.05:
            continue
        ends = int(heights[:top].argmin()), top + int(heights[top:].argmin())
        arms = [heights[top] - heights[end] for end in ends]
        errors = [_error(curve, output.standard_errors, end, top) for end in ends]
        if all(arm > max(shortest, 2 * error) for arm, error in zip(arms, errors, strict=True)):
            level_until = top + int(np.argmax(heights[top:] < heights[top] - scale.rounding)) - 1
            turns.append(Turn(ends[0], top, level_until, ends[1], sign > 0, float(min(arms))))
    return max(turns, key=lambda each: each.arm, default=None)


def _error(curve: Curve, errors: Any, first: int, second: int) -> float:
    """The standard error of the change between two grid positions."""
    first, second = sorted((first, second))
    parts = (
        [errors[first], errors[second]]
        if curve.kind == "categorical"
        else errors[first + 1 : second + 1]
    )
    return float(np.linalg.norm(parts))


def largest_rectangle(output: Output, scale: Scale) -> Rectangle | None:
    return max(output.rectangles, key=lambda r: abs(scale.effect(r.total_odds_ratio)), default=None)


def is_step(curve: Curve, box: Rectangle, span: float, scale: Scale) -> bool:
    """Most of the curve's range falls between values that lie close together."""
    left, right = curve.grid.index(box.left), curve.grid.index(box.right)
    axis, size = positions(curve.kind, curve.grid), abs(scale.effect(box.total_odds_ratio))
    neighbours = right - left == 1 and 3 < len(axis) <= 20
    narrow = right - left <= len(axis) // 12 and axis[right] - axis[left] < np.ptp(axis) / 10
    return (neighbours or narrow) and size > max(0.6 * span, scale.threshold(1.25))


def group_gap(curve: Curve, output: Output, scale: Scale) -> GroupGap | None:
    """The two groups that differ most between the headline's values, or over half of that."""
    if output.from_value is None or output.to_value is None:
        return None
    start, end, middle = map(
        curve.grid.index, (output.from_value, output.to_value, curve.reference)
    )
    stretches = [(start, end)]
    if curve.kind != "categorical" and start < middle < end:
        stretches += [(start, middle), (middle, end)]  # a peak in one group and none in another
    groups = [
        (group, scale.effect(group.pseudo_odds)) for group in output.groups if group.rows >= 20
    ]
    for first, second in stretches:
        gaps = []
        changes = sorted(((float(e[second] - e[first]), g) for g, e in groups), key=lambda c: c[0])
        for (least, low), (most, high) in combinations(changes, 2):
            error = math.hypot(
                *(_error(curve, g.standard_errors, first, second) for g in (low, high))
            )
            if most - least > max(scale.threshold(GROUPS_DIFFER), 3 * error):
                gaps.append(
                    GroupGap(low, high, curve.grid[first], curve.grid[second], (least, most))
                )
        if gaps:
            return max(gaps, key=lambda gap: gap.changes[1] - gap.changes[0])
    return None
