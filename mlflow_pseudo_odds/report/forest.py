"""The summary table's rows, with the forest plot and the small curve in each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mlflow_pseudo_odds.report.charts.axes import Tick
from mlflow_pseudo_odds.report.charts.overview import forest_axis, span_color
from mlflow_pseudo_odds.report.charts.panel import paths
from mlflow_pseudo_odds.report.charts.svg import path_data
from mlflow_pseudo_odds.report.charts.view import View
from mlflow_pseudo_odds.report.headlines import Headline
from mlflow_pseudo_odds.results.result import Result

_SMALL_WIDTH, _SMALL_HEIGHT = 64, 24
_MOST_SMALL_CURVES = 400
_LEAST_TICK_GAP = 0.19


@dataclass(frozen=True)
class SmallCurve:
    path: str
    dotted: bool
    rule: float
    """The height of the reference."""


class Forest:
    """Places figures in percent of a cell's width, so that the plot stretches with the table."""

    color = staticmethod(span_color)

    def __init__(self, result: Result, rows: Sequence[Headline]) -> None:
        self.result = result
        self.rows = rows
        self.axis = forest_axis(result, rows)
        self.has_odds = not result.summary.provenance.labels_only
        self.has_missing = any(row.missing is not None for row in rows)
        self._most_important = max((row.output.importance or 0 for row in rows), default=0)

    def at(self, figure: float) -> str:
        return f"{100 * self.axis.fraction(figure):.1f}%"

    @property
    def ticks(self) -> list[Tick]:
        """Those that fit in the narrowest cell, starting from no effect."""
        neutral = self.axis.fraction(self.result.scale.figure(0))
        places = {tick: self.axis.fraction(tick.value) for tick in self.axis.ticks}
        kept: list[Tick] = []
        for tick in sorted(places, key=lambda tick: abs(places[tick] - neutral)):
            gap = max(_LEAST_TICK_GAP, 0.06 * len(tick.text))
            if all(abs(places[tick] - places[other]) > gap for other in kept):
                kept.append(tick)
        return kept

    def importance_bar(self, row: Headline) -> str:
        return f"{100 * (row.output.importance or 0) / (self._most_important or 1):.0f}%"

    def order(self, row: Headline) -> float:
        """What the figure's column sorts by."""
        if row.span is None:
            return 0.0
        start, end = self.result.scale.effect(row.span) if self.has_odds else row.span
        return float(f"{end - start:.5g}")

    def small_curve(self, index: int) -> SmallCurve | None:
        if index >= _MOST_SMALL_CURVES:
            return None
        row, scale = self.rows[index], self.result.scale
        view = View(self.result, row.curve, [row.output])
        if self.has_odds:
            y, least = view.along(scale.effect(row.output.pseudo_odds)), scale.threshold(2)
        else:
            y, least = view.along(row.output.pdp) - row.output.pdp[view.reference], 0.1
        # Each curve fills its box, unless it is too small to matter.
        stretch = (_SMALL_HEIGHT - 4) / max(np.ptp(y), least)
        rule = _SMALL_HEIGHT / 2 + stretch * (y.max() + y.min()) / 2
        y = rule - stretch * y
        if not view.in_rows:
            line = paths(_SMALL_WIDTH * view.values_axis.fraction(view.x), y)
            return SmallCurve(path_data(line)[0], False, rule)
        dots = paths(_SMALL_WIDTH * (view.x + 0.5) / len(y), y)[0]
        return SmallCurve("".join(f"M{10 * x:.0f} {10 * y:.0f}h0" for x, y in dots), True, rule)
