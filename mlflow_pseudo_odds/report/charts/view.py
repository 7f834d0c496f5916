"""One feature as its charts see it, and what every panel of it shares."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.report.charts.feature_axis import FeatureAxis
from mlflow_pseudo_odds.report.drawing.axis import Axis
from mlflow_pseudo_odds.report.drawing.marks import Mark, boxes, lanes, paths
from mlflow_pseudo_odds.report.drawing.panel import Column, Label, Panel
from mlflow_pseudo_odds.report.drawing.style import DASHED, GREY, MUTED, PURPLE, SERIES, SKY, Style
from mlflow_pseudo_odds.report.entry import Entry
from mlflow_pseudo_odds.report.headlines import explained
from mlflow_pseudo_odds.results.curve import BaselineCurve, Curve, Output
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.wording import count

MOST_LEVELS = 60
_HISTOGRAM_BARS = 40
_HISTOGRAM_ROOM = 0.17  # of the y axis's length, added beneath it


class Series(NamedTuple):
    output: Output
    style: Style
    name: str
    """Its class, where there are several."""
    lane: float | None


def _prominence(output: Output) -> float:
    """Ranks a feature's classes, also where a model gives only labels."""
    return float(np.ptp(output.pdp)) if output.importance is None else output.importance


class View:
    def __init__(self, result: Result, curve: Curve, outputs: Sequence[Output]) -> None:
        self.curve = curve
        self.provenance = result.summary.provenance
        self.scale = result.scale
        ranked = sorted(outputs, key=_prominence, reverse=True)[: len(SERIES)]
        self.lead = ranked[0]
        self.alone = len(outputs) == 1
        kept = [output for output in outputs if any(output is each for each in ranked)]
        self.series = [
            Series(output, style, explained(result, output.target_class) or "", lane)
            for output, style, lane in zip(kept, SERIES, lanes(len(kept)), strict=False)
        ]
        self.explained = explained(result, self.lead.target_class)
        """What the chart is about: `bad`, `price`, `each class`, or nothing with a name."""
        if self.alone:
            self.series = [Series(self.lead, SERIES[0], "", None)]
        else:
            some = f"the {len(kept)} most affected of {len(outputs)} classes"
            self.explained = "each class" if len(kept) == len(outputs) else some
        self.reference = curve.grid.index(curve.reference)
        self.order = self._order()
        """The grid's indices that are drawn, in their order."""
        aside = [each.value for each in self.lead.special] + [None] * bool(self.lead.missing)
        self.places = FeatureAxis(curve, [curve.grid[i] for i in self.order], aside)
        self.in_rows = self.places.in_rows
        self.rows = [*(curve.rows[i] for i in self.order), *curve.special_rows]
        self.rows += [curve.missing_rows] * bool(self.lead.missing)

    def _order(self) -> list[int]:
        grid, lead = self.curve.grid, self.lead
        indices = list(range(len(grid)))
        if self.curve.kind != "categorical":
            return indices
        compared = Entry.of(self.scale, self.curve, lead).compared
        cited = (self.curve.reference, lead.odds_min_at, lead.odds_max_at, *compared)
        indices.sort(key=lambda i: (grid[i] not in cited, -self.curve.counts[i]))
        indices = sorted(indices[:MOST_LEVELS])
        # The alphabet says nothing, but codes and a category's own order do.
        if all(isinstance(level, str) for level in grid) and grid == sorted(grid):
            indices.sort(key=lambda i: -(lead.pseudo_odds or lead.pdp)[i])
        return indices

    def along(self, values: Any) -> Floats:
        """Values that run along the grid, in drawing order."""
        return np.asarray(values, dtype=float)[..., self.order]

    def everywhere(self, model: Output | BaselineCurve, field: str) -> Floats:
        """`pseudo_odds` or `pdp` at each of the axis's values: NaN where the model has none."""
        aside: dict[Value | None, Any] = {each.value: each for each in model.special}
        aside[None] = model.missing
        others = [getattr(aside.get(v), field, None) for v in self.places.values[len(self.order) :]]
        return np.append(self.along(getattr(model, field)), np.array(others, dtype=float))

    def x(self, lane: float | None) -> Floats:
        """The axis's places. Only in rows do series keep to their lanes."""
        return self.places.x + (lane or 0) * self.in_rows

    def lines(self, y: Floats, lane: float | None = None) -> Floats:
        """Through values along the axis. At a step they stay level, and then jump."""
        x, at = self.x(lane)[: len(self.order)], self._after_steps
        return paths(np.insert(x, at, x[at]), np.insert(y, at, y[..., at - 1], axis=-1))

    @cached_property
    def _after_steps(self) -> Any:
        steps = [] if self.in_rows else [box for box in self.lead.rectangles if box.is_step]
        return np.array([self.curve.grid.index(box.right) for box in steps], dtype=int)

    def trace(
        self, y: Floats, style: Style, name: str, lane: float | None, tips: Sequence[str] = ()
    ) -> list[Mark]:
        """From a value at each place: a curve or a marker for each level, and those aside.

        `lane` is None for a series that has the chart to itself.
        """
        ordinary = len(self.order)
        points = paths(self.x(lane), y)
        own = Mark(style.marker, points[:, :ordinary], style.color, 6.5, 1, tips[:ordinary], name)
        if self.in_rows:
            marks = [replace(own, color=SKY, size=10) if lane is None else own]
        else:
            line = self.lines(y[:ordinary])
            marks = [Mark("line", line, style.color, 2, name=name, dashes=style.dashes)]
            # Beside other series, dots would fill in the dashes, and only carry the tooltips.
            dots = replace(own, shape="dot", size=3.2 if ordinary > 20 else 5, name="")
            marks.append(dots if lane is None else replace(dots, opacity=0))
        known = [i for i in range(ordinary, len(y)) if not np.isnan(y[i])]
        if known:
            aside = replace(own, points=points[:, known], tips=[tips[i] for i in known if tips])
            aside = replace(aside, size=7, name="")
            marks.append(replace(aside, shape="diamond", color=PURPLE) if lane is None else aside)
        return marks

    def baseline_trace(self, y: Floats, series: Series) -> list[Mark]:
        color, ordinary = MUTED if self.alone else series.style.color, len(self.order)
        points = paths(self.x(series.lane), y)
        if self.in_rows:
            return [Mark("ring", points[:, ~np.isnan(y)], color, 11, name="baseline")]
        aside = points[:, ordinary:][:, ~np.isnan(y[ordinary:])]
        opacity = 1 if self.alone else 0.45
        line = Mark("line", points[:, :ordinary], color, 1.6, opacity, (), "baseline", DASHED)
        return [line, Mark("ring", aside, color, 11)]

    def tips(self, y: Floats, text: Callable[[float], str]) -> list[str]:
        return [
            "" if np.isnan(figure) else f"{place}: {text(figure)}, {count(rows, 'row')}"
            for place, figure, rows in zip(self.places.texts, y.tolist(), self.rows, strict=True)
        ]

    def panel(
        self,
        title: str,
        y: Axis,
        marks: list[Mark],
        labels: Sequence[Label] = (),
        columns: Sequence[Column] = (),
    ) -> Panel:
        """Levels go down the side, where long names can be read. Numbers get their histogram."""
        x, drawn, every = self.places.axis, len(self.order), len(self.curve.grid)
        if drawn < every:
            x = replace(x, title=f"{x.title} ({drawn} of {every} levels)")
        if self.in_rows:
            return Panel(title, x, y, marks, labels, columns, lanes=len(self.series)).turned()
        (lefts, rights), shares = self._bars
        tops = y.at(_HISTOGRAM_ROOM * (0.85 * np.maximum(shares, 0.05) - 1))
        y = self.floored(y)
        bars = Mark("area", boxes(lefts, rights, y.start, tops), GREY, opacity=0.4, name="rows")
        return Panel(title, x, y, [bars, *self.places.divider(y), *marks], labels)

    def floored(self, y: Axis) -> Axis:
        """With room for the histogram beneath the values."""
        return y if self.in_rows else replace(y, start=float(y.at(-_HISTOGRAM_ROOM)))

    @property
    def rows_column(self) -> Column:
        return Column("rows", [f"{rows:,}" for rows in self.rows])

    @cached_property
    def _bars(self) -> tuple[Floats, Floats]:
        """Equal-width bars. A quantile's rows spread to its neighbours; a common value's do not."""
        x = self.places.x[: len(self.order)]
        span = Axis(x[0], x[-1], (), self.places.axis.warp)
        at, counts = span.fraction(x), np.array(self.curve.counts, dtype=float)
        middles = (at[1:] + at[:-1]) / 2
        exact = (counts > 3 * np.median(counts)) | self.curve.discrete
        lefts = np.where(exact, at, np.append(0, middles))
        rights = np.where(exact, at, np.append(middles, 1))
        half = 0.5 / _HISTOGRAM_BARS
        edges = np.linspace(-half, 1 + half, _HISTOGRAM_BARS + 2)
        passed = np.clip((edges[:, None] - lefts) / np.maximum(rights - lefts, 1e-12), 0, 1)
        rows = np.diff(passed @ counts)
        used = rows > 0
        sides = np.stack([edges[:-1][used] + half / 6, edges[1:][used] - half / 6])
        return span.at(sides), rows[used] / rows.max()
