"""How fast the odds change: slopes, their rectangles, and each row's derivative."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlflow_pseudo_odds.report.charts.axes import Array, effect_axis, plain_text
from mlflow_pseudo_odds.report.charts.panel import (
    BLUE,
    GREY,
    INK,
    MUTED,
    ORANGE,
    Label,
    Mark,
    Panel,
    boxes,
    level_line,
    paths,
)
from mlflow_pseudo_odds.report.charts.response import row_lines
from mlflow_pseudo_odds.report.charts.view import View, continuous_axis
from mlflow_pseudo_odds.results.result import positions
from mlflow_pseudo_odds.wording import value_text

DIRECTION_COLORS = {"rising": BLUE, "falling": ORANGE, "flat": GREY}
_SATURATED = 1e-6


def raw_dots(x: Array, y: Array, color: str = MUTED, name: str = "raw") -> Mark:
    return Mark("dot", paths(x, y), color, 3.5, 0.5, name=name)


def deviation_lines(x: Array, heights: Sequence[float]) -> Mark:
    lines = paths([x[0], x[-1]], np.array(heights)[:, None])
    return Mark("dashes", lines, ORANGE, 1.2, name="±1 standard deviation")


def rectangle_mark(points: Array, direction: str, tips: Sequence[str] = ()) -> Mark:
    return Mark("area", points, DIRECTION_COLORS[direction], 1, 0.35, tips, direction)


def slopes_panel(view: View, rectangles: bool = False, raw: bool = True) -> Panel:
    """The smoothed slopes, with either their deviation lines or the lead class's rectangles."""
    series = [(o.slopes, color, name) for o, color, name in view.series if o.slopes]
    heights = [np.abs(slopes.raw if raw else slopes.smoothed).max() for slopes, _, _ in series]
    step = _step(view, max(heights + [abs(r.slope) for r in view.lead.rectangles]))

    def per_step(slopes: object) -> Array:
        return np.array(view.scale.figure(np.array(slopes) * step))

    marks, labels = _rectangles(view, step) if rectangles else ([], [])
    for slopes, color, name in series:
        x = positions(view.curve.kind, slopes.values)
        if raw:
            dots = raw_dots(x, per_step(slopes.raw), *(() if view.alone else (color, "")))
            marks.append(dots)
        if view.alone and not rectangles:
            deviation = np.std(slopes.smoothed, ddof=1) if len(x) > 1 else 0.0
            marks.append(deviation_lines(x, per_step([-deviation, deviation]).tolist()))
        line = paths(x, per_step(slopes.smoothed))
        marks.append(Mark("line", line, INK if view.alone else color, 1.8, name=name or "smoothed"))
    if rectangles:  # the rectangles span the grid, and the slopes every value
        marks = _within_grid(view, marks)
    return _panel(view, step, marks, labels)


def _rectangles(view: View, step: float) -> tuple[list[Mark], list[Label]]:
    marks, labels, kind = [], [], view.curve.kind
    for box in view.lead.rectangles:
        left, right = positions(kind, [box.left, box.right])
        top, size = view.scale.figure(box.slope * step), view.voice.size(box.total_odds_ratio)
        ends = [value_text(end, kind, [box.left, box.right]) for end in (box.left, box.right)]
        tip = f"{ends[0]} to {ends[1]}: {size}, {box.direction}{' fast' * box.fast}"
        points = boxes(left, right, view.scale.figure(0), top)
        marks.append(rectangle_mark(points, box.direction, [tip]))
        if box.direction != "flat":
            middle = view.values_axis.at(view.values_axis.fraction([left, right]).mean())
            labels.append(Label(middle, top, f"{size} in all", under=box.slope < 0))
    return marks, labels


def _within_grid(view: View, marks: list[Mark]) -> list[Mark]:
    low, high = positions(view.curve.kind, [view.curve.grid[0], view.curve.grid[-1]])
    inside = [(mark.points[0, :, 0] >= low) & (mark.points[0, :, 0] <= high) for mark in marks]
    return [replace(m, points=m.points[:, keep]) for m, keep in zip(marks, inside, strict=True)]


def derivative_panel(view: View, most: int | None = None) -> Panel:
    """Goldstein's derivative ICE. Lines that coincide mean that the feature does not interact."""
    x = positions(view.curve.kind, view.curve.grid)
    slopes = [np.diff(_log_odds(view, output.ice[:most])) / np.diff(x) for output in view.outputs]
    step = _step(view, max(np.abs(each).max() for each in slopes))
    stairs = np.repeat(x, 2)[1:-1]
    behind, marks = [], []
    for each, (_, color, name) in zip(slopes, view.series, strict=True):
        each = np.repeat(each * step, 2, axis=1)
        lines = np.array(view.scale.figure(each))
        behind.append(row_lines(stairs, lines, GREY if view.alone else color, view.alone))
        mean = paths(stairs, view.scale.figure(each.mean(axis=0)))
        marks.append(Mark("line", mean, color, 2, name=name or "average"))
    panel = _panel(view, step, behind + marks, [])
    return replace(panel, title=f"{panel.title}, row by row")


def _log_odds(view: View, ice: list[list[float]]) -> Array:
    lines = np.array(ice)
    if view.scale.regression:
        return lines
    if clip := view.provenance.clip:
        lines = np.clip(lines, clip, 1 - clip)
    lines = np.where(lines <= 0, _SATURATED, np.where(lines >= 1, 1 - _SATURATED, lines))
    return np.log(lines) - np.log1p(-lines)


def _step(view: View, steepest: float) -> float:
    """A power of ten of the feature's unit over which the change is readable."""
    grid = positions(view.curve.kind, view.curve.grid)
    longest = np.ptp(grid) / (3 if len(grid) > 2 else 1)
    step = 10.0 ** math.floor(math.log10(min(longest, 4 * view.scale.unit / max(steepest, 1e-300))))
    return max(step, 1.0) if np.all(grid == np.round(grid)) else step


def _panel(view: View, step: float, marks: list[Mark], labels: list[Label]) -> Panel:
    every = np.concatenate([mark.points.reshape(-1, 2) for mark in marks])
    x = view.values_axis
    if every[:, 0].min() < x.start or every[:, 0].max() > x.end:
        values = view.lead.slopes.values if view.lead.slopes else view.curve.grid
        x = continuous_axis(view.curve.feature, view.curve.kind, values)
    y = effect_axis(every[:, 1], view.scale, floor=0.06 if labels else 0, least=1.02)
    unit = "day" if view.curve.kind == "datetime" else "unit"
    per = unit if step == 1 else f"{plain_text(step)} {unit}s"
    what = "Effect" if view.scale.regression else f"Odds ratio of {view.event}"
    return Panel(f"{what} per {per}", x, y, [level_line(x, view.scale.figure(0)), *marks], labels)
