"""The slopes of the log-odds, smoothed, and the rectangles that sum up an odds curve."""

from itertools import pairwise

import numpy as np

from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects.moments import Floats
from mlflow_pseudo_odds.results.curve import Rectangle, Slopes
from mlflow_pseudo_odds.scales import Scale

STORED_SLOPES = 100
MOST_RECTANGLES = 6


def smooth(values: Floats) -> Floats:
    """A centred rolling mean over a fifth of the values, with its ends extended."""
    width = max(len(values) // 5, 1)
    means = np.convolve(values, np.ones(width), "valid") / width
    return means[(np.arange(len(values)) - (width - 1) // 2).clip(0, len(means) - 1)]


def stored_slopes(feature: NumericFeature, values: Floats, slopes: Floats) -> Slopes:
    # Once there are too many to store, no stored value is a single one, such as the greatest.
    means_stored = (
        len(values) if len(values) <= STORED_SLOPES else min(STORED_SLOPES, len(values) // 2)
    )
    runs = np.arange(len(values)) * means_stored // len(values)

    def means(each: Floats) -> Floats:
        return np.bincount(runs, each) / np.bincount(runs)

    return Slopes(
        values=feature.stored(means(values)),
        raw=means(slopes).tolist(),
        smoothed=means(smooth(slopes)).tolist(),
    )


def rectangles(feature: NumericFeature, effects: Floats, scale: Scale) -> list[Rectangle]:
    """`effects` is the curve along the grid, in log-odds."""
    axis, span = feature.axis[feature.shown], float(np.ptp(effects))
    least = max(0.02 * scale.unit, 0.05 * span)
    extremes = (
        [scale.first_highest(effects), scale.first_highest(-effects)] if span >= least else []
    )
    boxes = []
    for left, right in pairwise(_corners(axis.tolist(), effects.tolist(), extremes, least, scale)):
        change = effects[right] - effects[left]
        slope = change / (axis[right] - axis[left])
        boxes.append(
            Rectangle(
                left=feature.grid[left],
                right=feature.grid[right],
                slope=slope,
                total_odds_ratio=scale.figure(change),
                direction="flat" if abs(change) < least else "rising" if change > 0 else "falling",
                fast=abs(change) > scale.threshold(1.25) and abs(slope) > 3 * span / np.ptp(axis),
            )
        )
    return boxes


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
    while (cheapest := min(costs)) < least or len(cuts) > MOST_RECTANGLES + 1:
        position = next(p for p, each in enumerate(costs) if each <= cheapest + scale.rounding)
        del cuts[position], costs[position]
        costs[position - 1], costs[position] = cost(position - 1), cost(position)
    return cuts
