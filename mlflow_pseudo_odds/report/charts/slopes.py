"""How fast the odds change: slopes, their rectangles, and each row's derivative."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.report.charts.feature_axis import continuous_axis
from mlflow_pseudo_odds.report.charts.response import row_lines
from mlflow_pseudo_odds.report.charts.view import Series, View
from mlflow_pseudo_odds.report.drawing.axis import Axis, effect_axis, plain_text
from mlflow_pseudo_odds.report.drawing.marks import Mark, boxes, heights, level_line, paths
from mlflow_pseudo_odds.report.drawing.panel import Label, Panel
from mlflow_pseudo_odds.report.drawing.style import BLUE, DASHED, GREY, INK, MUTED, ORANGE
from mlflow_pseudo_odds.results.result import positions
from mlflow_pseudo_odds.wording import value_text

_DIRECTION_COLORS = {"rising": BLUE, "falling": ORANGE, "flat": GREY}


def raw_dots(series: Series, points: Floats) -> Mark:
    color = series.style.color if series.name else MUTED
    return Mark("dot", points, color, 3.5, 0.5, name="" if series.name else "raw")


def smoothed_line(series: Series, points: Floats) -> Mark:
    color = series.style.color if series.name else INK
    name = series.name or "smoothed"
    return Mark("line", points, color, 1.8, name=name, dashes=series.style.dashes)


def deviation_lines(x: Axis, levels: Sequence[float]) -> Mark:
    lines = paths([x.start, x.end], np.array(levels)[:, None])
    return Mark("line", lines, ORANGE, 1.2, name="±1 standard deviation", dashes=DASHED)


def rectangle_mark(points: Floats, direction: str, tips: Sequence[str] = ()) -> Mark:
    return Mark("area", points, _DIRECTION_COLORS[direction], 1, 0.35, tips, direction)


def slopes_panel(view: View) -> Panel:
    """Raw and smoothed, at every value of the column."""
    every = [(series, series.output.slopes) for series in view.series if series.output.slopes]
    step = _step(view, max(np.abs(slopes.raw).max() for _, slopes in every))
    values = every[0][1].values
    x = continuous_axis(view.curve, values if len(values) > 1 else view.curve.grid)
    marks = []
    for series, slopes in every:
        at = positions(view.curve.kind, slopes.values)
        marks.append(raw_dots(series, paths(at, view.scale.figure(np.multiply(slopes.raw, step)))))
        smoothed = np.multiply(slopes.smoothed, step)
        if view.alone:
            deviation = np.std(smoothed, ddof=1) if len(at) > 1 else 0.0
            marks.append(deviation_lines(x, view.scale.figure([-deviation, deviation])))
        marks.append(smoothed_line(series, paths(at, view.scale.figure(smoothed))))
    return _panel(view, x, step, marks)


def rectangles_panel(view: View) -> Panel:
    """The lead class's stretches, under its smoothed slopes."""
    scale, kind, slopes = view.scale, view.curve.kind, view.lead.slopes
    assert slopes is not None
    # A step's slope depends only on how far it was narrowed down, so it must not set the axis.
    gentle = [box.slope for box in view.lead.rectangles if not box.is_step]
    steepest = np.abs([*slopes.smoothed, *gentle]).max()
    step, x = _step(view, steepest), continuous_axis(view.curve, view.curve.grid)
    marks, labels = [], []
    for box in view.lead.rectangles:
        ends = [box.left, box.right]
        left, right = positions(kind, ends)
        top = scale.figure(np.clip(box.slope, -1.5 * steepest, 1.5 * steepest) * step)
        size = scale.size(box.total_odds_ratio)
        tip = f"{' to '.join(value_text(end, kind, ends) for end in ends)}: {size}, {box.direction}"
        middle = x.fraction([left, right]).mean()
        left, right = x.at(middle + np.array([-1, 1]) * max(middle - x.fraction(left), 0.004))
        marks.append(rectangle_mark(boxes(left, right, scale.figure(0), top), box.direction, [tip]))
        if box.direction != "flat":
            text = f"{size} in {'one step' if box.is_step else 'all'}"
            labels.append(Label(x.at(middle), top, text, under=box.slope < 0))
    at = positions(kind, slopes.values)
    line = paths(at, scale.figure(np.multiply(slopes.smoothed, step)))
    marks.append(smoothed_line(view.series[0], line[:, (at >= x.start) & (at <= x.end)]))
    panel = _panel(view, x, step, marks)
    return replace(panel, y=replace(panel.y, start=panel.y.at(-0.06)), labels=labels)


def derivative_panel(view: View, most: int | None) -> Panel:
    """Goldstein's derivative ICE. Lines that coincide mean that the feature does not interact."""
    x = positions(view.curve.kind, view.curve.grid)
    ice = [np.array(series.output.ice[:most]) for series in view.series]
    slopes = [np.diff(view.scale.link(lines, view.provenance.clip)) / np.diff(x) for lines in ice]
    step = _step(view, max(np.abs(each).max() for each in slopes))
    stairs = np.repeat(x, 2)[1:-1]
    behind, marks = [], []
    for each, series in zip(slopes, view.series, strict=True):
        each = np.repeat(each * step, 2, axis=1)
        behind.append(row_lines(view, series, paths(stairs, view.scale.figure(each))))
        mean = paths(stairs, view.scale.figure(each.mean(axis=0)))
        color, _, dashes = series.style
        marks.append(Mark("line", mean, color, 2, name=series.name or "average", dashes=dashes))
    panel = _panel(view, continuous_axis(view.curve, view.curve.grid), step, behind + marks)
    return replace(panel, title=f"{panel.title}, row by row")


def _step(view: View, steepest: float) -> float:
    """A power of ten of the feature's unit over which the change is readable."""
    grid = positions(view.curve.kind, view.curve.grid)
    longest = np.ptp(grid) / (3 if len(grid) > 2 else 1)
    step = 10.0 ** math.floor(math.log10(min(longest, 4 * view.scale.unit / max(steepest, 1e-300))))
    return max(step, 1.0) if np.all(grid == np.round(grid)) else step


def _panel(view: View, x: Axis, step: float, marks: list[Mark]) -> Panel:
    y = effect_axis(heights(marks), view.scale, least=1.02)
    unit = view.curve.unit or "unit"
    per = unit if step == 1 else f"{plain_text(step)} {unit}s"
    y = replace(y, title=f"{y.title} per {per}")
    title = f"{y.title}, for {view.explained}" if view.provenance.classes else y.title
    return Panel(title, x, y, [level_line(x, view.scale.figure(0)), *marks])
