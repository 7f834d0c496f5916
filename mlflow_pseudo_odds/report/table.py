"""The page's table of features, with the forest plot and a small curve in each row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlflow_pseudo_odds.report.charts.overview import forest_axis
from mlflow_pseudo_odds.report.charts.view import View
from mlflow_pseudo_odds.report.drawing.axis import thinned
from mlflow_pseudo_odds.report.drawing.marks import paths
from mlflow_pseudo_odds.report.drawing.svg import path_data
from mlflow_pseudo_odds.report.entry import Entry
from mlflow_pseudo_odds.report.text import shorten_apart
from mlflow_pseudo_odds.results.result import Result

_SMALL_WIDTH = 64
_SMALL_HEIGHT = 28
_MOST_SMALL_CURVES = 200
# The style sheet shows each set of ticks once the plot is this wide.
_PLOT_WIDTHS = {"narrow": 120, "medium": 190, "wide": 300}


class SmallCurve(NamedTuple):
    path: str
    dotted: bool
    rule: float
    """The height of the reference."""


class Table:
    """Places figures in percent of a cell's width, so that the plot stretches with the page."""

    def __init__(self, result: Result, rows: Sequence[Entry]) -> None:
        self.result = result
        self.rows = rows
        self.axis = forest_axis(result, rows)
        self.ticks = {name: thinned(self.axis, width) for name, width in _PLOT_WIDTHS.items()}
        names = [row.feature for row in rows]
        self.names = dict(zip(names, shorten_apart(names, 64), strict=True))
        self.checked = any(row.interval or row.output.support for row in rows)
        self.rank = {id(row): rank for rank, row in enumerate(rows)}
        self._most_important = max((row.output.importance or 0 for row in rows), default=0)

    def at(self, figure: float) -> str:
        return f"{100 * min(max(self.axis.fraction(figure), 0), 1):.1f}%"

    def importance_bar(self, row: Entry) -> str:
        return f"{100 * (row.output.importance or 0) / (self._most_important or 1):.0f}%"

    def small_curve(self, row: Entry) -> SmallCurve | None:
        if self.rank[id(row)] >= _MOST_SMALL_CURVES:
            return None
        view = View(self.result, row.curve, [row.output])
        y = view.along(row.shape)
        # Each curve fills its box, unless it is too small to matter.
        stretch = (_SMALL_HEIGHT - 4) / max(np.ptp(y), 1)
        rule = _SMALL_HEIGHT / 2 + stretch * (y.max() + y.min()) / 2
        y = rule - stretch * y
        if view.in_rows:
            dots = paths(_SMALL_WIDTH * (np.arange(len(y)) + 0.5) / len(y), y)[0]
            return SmallCurve("".join(f"M{10 * x:.0f} {10 * y:.0f}h0" for x, y in dots), True, rule)
        line = view.lines(y)
        across = _SMALL_WIDTH * view.places.values_axis.fraction(line[..., 0])
        return SmallCurve(path_data(paths(across, line[..., 1]), 2 * _SMALL_WIDTH)[0], False, rule)
