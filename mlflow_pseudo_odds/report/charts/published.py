"""The three charts of Markwell and Amunategui's article, on its own linear axes."""

from collections.abc import Sequence

import numpy as np

from mlflow_pseudo_odds.report.charts import axes
from mlflow_pseudo_odds.report.charts.axes import Array, Axis
from mlflow_pseudo_odds.report.charts.panel import INK, Mark, Panel, boxes, level_line, paths
from mlflow_pseudo_odds.report.charts.slopes import deviation_lines, raw_dots, rectangle_mark
from mlflow_pseudo_odds.report.charts.view import View

_DRAWABLE = 1e300
_TITLES = {
    "slopes": "Pseudo odds ratio per unit",
    "rectangles": "Odds ratio rectangles",
    "odds": "Pseudo odds",
}


def published_panel(view: View, kind: str) -> Panel:
    """`kind` is "slopes", "rectangles" or "odds"."""
    neutral = view.scale.figure(0)
    marks = []
    for output, color, name in view.series:
        block = output.published
        if block is None:
            continue
        if kind == "odds":
            line = _finite([point.x for point in block.odds], [point.y for point in block.odds])
            marks += [Mark("line", paths(*line), color, 2, name=name)]
            marks += [Mark("dot", paths(*line), color, 5)]
            continue
        if kind == "slopes":
            raw = _finite(block.values, block.odds_ratio)
            marks.append(raw_dots(*raw, *(() if view.alone else (color, ""))))
        if kind == "slopes" and view.alone and block.deviation is not None:
            limits = [neutral - block.deviation, neutral + block.deviation]
            marks.append(deviation_lines(np.array(block.values), limits))
        for box in block.rectangles if kind == "rectangles" else ():
            if box.height is not None and abs(box.height) < _DRAWABLE:
                direction = "rising" if box.height > neutral else "falling"
                points = boxes(box.left, box.right, neutral, box.height)
                marks.append(rectangle_mark(points, direction))
        smoothed = paths(*_finite(block.values, block.smoothed))
        tint = INK if view.alone else color
        marks.append(Mark("line", smoothed, tint, 1.8, name=name or "smoothed"))
    heights = np.concatenate([[neutral], *(mark.points[..., 1].ravel() for mark in marks)])
    x = _feature_axis(view)
    y = axes.value_axis(heights, axes.plain_text)
    return Panel(f"{_TITLES[kind]}, as published", x, y, [level_line(x, neutral), *marks])


def _finite(x: Sequence[float], y: Sequence[float | None]) -> tuple[Array, Array]:
    heights = np.array(y, dtype=float)
    kept = np.abs(heights) < _DRAWABLE
    return np.array(x)[kept], heights[kept]


def _feature_axis(view: View) -> Axis:
    assert view.lead.published
    values = np.array(view.lead.published.values)
    dates = view.curve.kind == "datetime"
    ticks = (
        axes.date_ticks(values, view.curve.reference)
        if dates
        else axes.number_ticks(values, axes.LINEAR)
    )
    margin = 0.03 * np.ptp(values)
    return Axis(values[0] - margin, values[-1] + margin, ticks, title=view.curve.feature)
