"""Reading a curve: is it flat or noisy, where does it bend, does it turn or step?"""

from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise
from typing import Literal

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import FEW_ROWS, Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.prepare.plan import FeaturePlan
from mlflow_pseudo_odds.scales import Scale

FLAT = 1.05  # the odds stay within this factor of each other
TURN = 1.5
CLIFF = 5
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
class Move:
    """A curve's way from one cell to a later one, mostly in one direction."""

    left: int
    right: int
    effect: float
    is_step: bool


@dataclass(frozen=True)
class Shape:
    """But for `stretches`, it is of the *firm* part: enough rows lie at or beyond either end."""

    firm: tuple[int, int]
    span: float
    is_flat: bool
    is_noisy: bool = False
    stretches: list[Stretch] = field(default_factory=list)
    turn: Turn | None = None
    lead: Move | None = None
    """The shortest of the moves that matter to most rows."""
    cliff: Move | None = None
    """The largest that is a step, or that is large and passes few rows."""


def shape_of(plan: FeaturePlan, effects: Floats, errors: Floats, scale: Scale) -> Shape:
    feature = plan.feature
    first, last = firm = _firm(plan)
    span = float(np.ptp(effects[first : last + 1]))
    shape = Shape(firm, span, span < scale.threshold(FLAT))
    if not isinstance(feature, NumericFeature) or len(feature.grid) < 2:
        return shape
    stretches = _stretches(feature, effects, scale)
    if not shape.is_flat and _is_noisy(effects[first : last + 1], scale):
        return replace(shape, is_noisy=True, stretches=stretches)
    shares = plan.shares[: feature.points] / plan.shares[: feature.points].sum()
    moves = _moves(stretches, effects, firm, scale)

    def reach(move: Move) -> float:
        """The variance over the rows that this move alone would give."""
        alone = effects[np.arange(feature.points).clip(move.left, move.right)]
        return round(shares @ (alone - shares @ alone) ** 2 / scale.unit**2, 6)

    def is_cliff(move: Move) -> bool:
        is_part = (move.left, move.right) != firm
        is_brief = is_part and shares[move.left + 1 : move.right].sum() < 0.15
        is_large = abs(move.effect) > scale.threshold(CLIFF)
        return move.is_step or (is_large and is_brief and len(feature.grid) > 3)

    reaches = list(map(reach, moves))
    leading = [move for move, own in zip(moves, reaches, strict=True) if own >= 0.8 * max(reaches)]
    cliffs = filter(is_cliff, moves)
    return replace(
        shape,
        stretches=stretches,
        turn=_turn(plan, effects, errors, shares, firm, scale),
        lead=min(leading, key=lambda move: move.right - move.left, default=None),
        cliff=max(cliffs, key=lambda move: (move.is_step, abs(move.effect)), default=None),
    )


def _firm(plan: FeaturePlan) -> tuple[int, int]:
    cells = np.arange(plan.feature.points)[plan.feature.shown]
    if plan.beyond.size and (firm := cells[plan.beyond[:, cells].min(axis=0) >= FEW_ROWS]).size:
        cells = firm
    return int(cells[0]), int(cells[-1])


def _moves(
    stretches: list[Stretch], effects: Floats, firm: tuple[int, int], scale: Scale
) -> list[Move]:
    """Between any two cuts, where the curve sets out and arrives moving, and seldom turns back."""
    cuts = sorted({min(max(c, firm[0]), firm[1]) for s in stretches for c in (s.left, s.right)})
    steps = {(stretch.left, stretch.right) for stretch in stretches if stretch.is_step}
    changes = np.diff(effects[cuts]).tolist()
    moves = []
    for start, end in combinations(range(len(cuts)), 2):
        along, effect = changes[start:end], sum(changes[start:end])
        ends_move = min(along[0] * effect, along[-1] * effect) > 0.05 * effect**2
        is_direct = abs(effect) > max(0.7 * sum(map(abs, along)), scale.threshold(FLAT))
        if ends_move and is_direct:
            moves.append(Move(cuts[start], cuts[end], effect, (cuts[start], cuts[end]) in steps))
    return moves


def jumps(feature: NumericFeature, effects: Floats, scale: Scale) -> list[int]:
    """The cells after which the curve makes a large, steep change. At most two."""
    axis, curve = feature.axis[feature.shown], effects[feature.shown]
    if len(axis) < 4:
        return []
    sizes, span = abs(np.diff(curve)), np.ptp(curve)
    large = sizes > min(max(scale.threshold(2), span / 4), max(scale.threshold(1.25), 0.6 * span))
    steep = sizes / np.diff(axis) > min(3, len(axis) / 2) * span / np.ptp(axis)
    found = np.flatnonzero(large & steep)
    return (feature.shown.start + found[np.argsort(-sizes[found], kind="stable")[:2]]).tolist()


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
    plan: FeaturePlan,
    effects: Floats,
    errors: Floats,
    shares: Floats,
    firm: tuple[int, int],
    scale: Scale,
) -> Turn | None:
    """The highest or lowest point, if both its arms are too long to be chance or trivial."""
    feature = plan.feature
    narrowest = max(0.05, FEW_ROWS / plan.beyond.max())
    first, curve = firm[0], effects[firm[0] : firm[1] + 1]
    shortest = max(scale.threshold(TURN), np.ptp(curve) / 4)
    turns = []
    for sign in (1, -1):
        heights = sign * curve
        top = scale.first_highest(heights)
        fewer = min(shares[: first + top].sum(), shares[first + top + 1 :].sum())
        if fewer < 0.05 or top == 0:
            continue
        left = top - scale.first_highest(-heights[top::-1])  # the nearest of equally low points
        right = top + scale.first_highest(-heights[top:])
        arms = {end: heights[top] - heights[end] for end in (left, right)}
        noise = {end: error_between(feature, errors, first + end, first + top) for end in arms}
        arm = float(min(arms.values()))
        if not all(own > max(shortest, 2 * noise[end]) for end, own in arms.items()):
            continue
        # A spike that holds a handful of rows is no turn, however deep.
        below = first + np.flatnonzero(heights < heights[top] - arm / 2)
        after = int(below.searchsorted(first + top))
        if shares[below[after - 1] + 1 : below[after]].sum() >= narrowest:
            until = top + int(np.argmax(heights[top:] < heights[top] - scale.rounding)) - 1
            turns.append(
                Turn(first + left, first + top, first + until, first + right, sign > 0, arm)
            )
    return max(turns, key=lambda turn: turn.arm, default=None)


def _stretches(feature: NumericFeature, effects: Floats, scale: Scale) -> list[Stretch]:
    first, axis, curve = feature.shown.start, feature.axis[feature.shown], effects[feature.shown]
    span, width = float(np.ptp(curve)), np.ptp(axis)
    least = max(0.02 * scale.unit, 0.05 * span)
    steps = [cell - first for cell in jumps(feature, effects, scale)]
    steps = [left for left in steps if _stands_out(axis, curve, left)]
    # Of the kept cuts, at most five may lie inside the grid.
    keep = [place for left in steps for place in (left, left + 1)]
    if span >= least:
        keep += [scale.first_highest(curve), scale.first_highest(-curve)]
    keep = list(dict.fromkeys(place for place in keep if 0 < place < len(axis) - 1))

    def stretch(left: int, right: int) -> Stretch:
        effect = float(curve[right] - curve[left])
        slope = effect / (axis[right] - axis[left])
        return Stretch(
            left=first + left,
            right=first + right,
            effect=effect,
            slope=slope,
            direction="flat" if abs(effect) < least else "rising" if effect > 0 else "falling",
            fast=bool(abs(effect) > scale.threshold(1.25) and abs(slope) > 3 * span / width),
            is_step=left in steps and right == left + 1,
        )

    cuts = _corners(axis.tolist(), curve.tolist(), keep[: MOST_STRETCHES - 1], least, scale)
    return [stretch(left, right) for left, right in pairwise(cuts)]


def _stands_out(axis: Floats, curve: Floats, left: int) -> bool:
    """A step is far steeper than the curve beside it, unlike the steep end of a logarithm."""
    slopes = np.diff(curve) / np.diff(axis)
    beside = np.delete(slopes[max(left - 1, 0) : left + 2], min(left, 1))
    return bool((beside / slopes[left] < 1 / 3).all())


def _corners(
    x: list[float], y: list[float], keep: list[int], least: float, scale: Scale
) -> list[int]:
    """Drop the cuts that move the line least, while they hardly move it or are too many."""
    cuts, rounding = list(range(len(x))), float(scale.rounding)

    def cost(position: int) -> float:
        if position in (0, len(cuts) - 1) or cuts[position] in keep:
            return np.inf
        a, b, c = cuts[position - 1 : position + 2]
        moved = abs(y[a] + (y[c] - y[a]) * (x[b] - x[a]) / (x[c] - x[a]) - y[b])
        return moved if moved > rounding else 0.0

    costs = [cost(position) for position in range(len(cuts))]
    while (cheapest := min(costs)) < least or len(cuts) > MOST_STRETCHES + 1:
        position = costs.index(next(filter((cheapest + rounding).__ge__, costs)))
        del cuts[position], costs[position]
        costs[position - 1], costs[position] = cost(position - 1), cost(position)
    return cuts
