"""The three charts of Markwell and Amunategui's article, on its own linear axes."""

from collections.abc import Callable, Sequence

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.report.charts import slopes
from mlflow_pseudo_odds.report.charts.view import Series, View
from mlflow_pseudo_odds.report.drawing import axis
from mlflow_pseudo_odds.report.drawing.marks import Mark, boxes, heights, level_line, paths
from mlflow_pseudo_odds.report.drawing.panel import Panel
from mlflow_pseudo_odds.results.curve import Published

_DRAWABLE = 1e300

Marks = Callable[[Series, Published, axis.Axis], list[Mark]]


def published_panel(view: View, name: str, marks_of: Marks) -> Panel:
    assert view.lead.published
    values, curve = np.array(view.lead.published.values), view.curve
    if curve.kind == "datetime":
        x = axis.date_axis(values, curve.feature, str(curve.reference))
    else:
        x = axis.number_axis(values, curve.feature, axis.LINEAR)
    marks = [level_line(x, 1)]
    for series in view.series:
        marks += marks_of(series, series.output.published, x) if series.output.published else []
    y = axis.value_axis(heights(marks), axis.plain_text, name)
    return Panel(f"{name}, as published", x, y, marks)


def slope_marks(series: Series, block: Published, x: axis.Axis) -> list[Mark]:
    marks = [slopes.raw_dots(series, _finite(block.values, block.odds_ratio))]
    if not series.name and block.deviation is not None:
        marks.append(slopes.deviation_lines(x, [1 - block.deviation, 1 + block.deviation]))
    return [*marks, slopes.smoothed_line(series, _finite(block.values, block.smoothed))]


def rectangle_marks(series: Series, block: Published, _: axis.Axis) -> list[Mark]:
    marks = [
        slopes.rectangle_mark(
            boxes(box.left, box.right, 1, box.height), "rising" if box.height > 1 else "falling"
        )
        for box in block.rectangles
        if box.height is not None and abs(box.height) < _DRAWABLE
    ]
    return [*marks, slopes.smoothed_line(series, _finite(block.values, block.smoothed))]


def odds_marks(series: Series, block: Published, _: axis.Axis) -> list[Mark]:
    line = _finite([point.x for point in block.odds], [point.y for point in block.odds])
    color, marker, dashes = series.style
    name = series.name or "pseudo odds"
    return [Mark("line", line, color, 2, name=name, dashes=dashes), Mark(marker, line, color, 5)]


def _finite(x: Sequence[float], y: Sequence[float | None]) -> Floats:
    points = paths(x, np.array(y, dtype=float))
    return points[:, np.abs(points[0, :, 1]) < _DRAWABLE]
