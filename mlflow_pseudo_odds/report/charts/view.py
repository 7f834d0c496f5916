"""One feature as its charts see it: where its values lie, and what every panel of it shares."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.report.charts import axes
from mlflow_pseudo_odds.report.charts.axes import Array, Axis, Tick
from mlflow_pseudo_odds.report.charts.panel import (
    BLUE,
    PALE,
    PURPLE,
    SERIES,
    Column,
    Label,
    Mark,
    Panel,
    Shape,
    boxes,
    paths,
)
from mlflow_pseudo_odds.results.curve import Curve, Kind, Output
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import Result, positions
from mlflow_pseudo_odds.wording import count, value_text

MOST_LEVELS = 60
_HISTOGRAM_BARS = 40


def value_texts(values: Sequence[Value], kind: Kind) -> list[str]:
    """Each of the sorted values, with the digits that tell it from its neighbours."""
    return [value_text(v, kind, values[max(i - 1, 0) : i + 2]) for i, v in enumerate(values)]


def continuous_axis(feature: str, kind: Kind, values: Sequence[Value]) -> Axis:
    grid = positions(kind, list(values))
    dates = kind == "datetime"
    warp = axes.LINEAR if dates else axes.spreading_warp(grid)
    ticks = axes.date_ticks(grid, values[0]) if dates else axes.number_ticks(grid, warp)
    start, end = Axis(grid[0], grid[-1], (), warp).at([-0.03, 1.03])
    title = feature if warp is axes.LINEAR else f"{feature} (uneven scale)"
    return Axis(start, end, ticks, warp, title)


def prominence(output: Output) -> float:
    """Ranks a feature's classes, also where a model gives only labels."""
    return float(np.ptp(output.pdp)) if output.importance is None else output.importance


class View:
    def __init__(self, result: Result, curve: Curve, outputs: Sequence[Output]) -> None:
        self.curve = curve
        self.provenance = result.summary.provenance
        self.scale = result.scale
        ranked = sorted(outputs, key=prominence, reverse=True)[: len(SERIES)]
        self.lead = ranked[0]
        self.outputs = [output for output in outputs if any(output is kept for kept in ranked)]
        self.classes = len(outputs)
        self.voice = Voice.of(self.provenance, self.lead.target_class)
        self.reference = curve.grid.index(curve.reference)
        self.texts = value_texts(curve.grid, curve.kind)
        # A line between two values would suggest that the model was asked about those between.
        self.in_rows = curve.kind == "categorical" or len(curve.grid) <= 2
        self.has_missing = self.lead.missing is not None
        self.floor = 0.0 if self.in_rows else 0.2

    @property
    def alone(self) -> bool:
        return self.classes == 1

    @property
    def event(self) -> str:
        if self.alone:
            return self.voice.event
        if self.classes == len(self.outputs):
            return "each class"
        return f"the {len(self.outputs)} most affected of {self.classes} classes"

    @property
    def series(self) -> list[tuple[Output, str, str]]:
        """Each output with its colour and, where there are several, its name."""
        if self.alone:
            return [(self.lead, BLUE, "")]
        return [
            (output, color, Voice.of(self.provenance, output.target_class).event)
            for output, color in zip(self.outputs, SERIES, strict=False)
        ]

    @cached_property
    def shown(self) -> list[int]:
        """The grid's indices in drawing order."""
        grid, lead = self.curve.grid, self.lead
        indices = list(range(len(grid)))
        if self.curve.kind != "categorical":
            return indices
        named = (self.curve.reference, lead.from_value, lead.to_value)
        indices.sort(key=lambda i: (grid[i] not in named, -self.curve.counts[i]))
        indices = sorted(indices[:MOST_LEVELS])
        # The alphabet says nothing, but codes and a category's own order do.
        if all(isinstance(level, str) for level in grid) and grid == sorted(grid):
            indices.sort(key=lambda i: -(lead.pseudo_odds or lead.pdp)[i])
        return indices

    @cached_property
    def x(self) -> Array:
        if self.in_rows:
            return np.arange(len(self.shown), dtype=float)
        return positions(self.curve.kind, self.curve.grid)

    @cached_property
    def values_axis(self) -> Axis:
        """A continuous axis without the place for missing."""
        return continuous_axis(self.curve.feature, self.curve.kind, self.curve.grid)

    @cached_property
    def missing_x(self) -> float:
        return len(self.shown) if self.in_rows else float(self.values_axis.at(1.14))

    @cached_property
    def axis(self) -> Axis:
        if self.in_rows:
            names = [self.texts[i] for i in self.shown] + ["missing"] * self.has_missing
            some = len(self.shown) < len(self.texts)
            note = f" ({len(self.shown)} of {len(self.texts)} levels)" if some else ""
            return axes.row_axis(names, self.curve.feature + note)
        axis = self.values_axis
        if not self.has_missing:
            return axis
        tick = Tick(self.missing_x, "missing", count(self.curve.missing_rows, "row"))
        return replace(axis, end=axis.at(1.24), ticks=[tick, *axis.ticks])

    def place(self, value: Value | None) -> float | None:
        """Where a grid value or missing is drawn, if it is."""
        if value is None:
            return self.missing_x if self.has_missing else None
        return self._places.get(value)

    @cached_property
    def _places(self) -> dict[Value, float]:
        return {self.curve.grid[i]: x for i, x in zip(self.shown, self.x, strict=True)}

    def along(self, values: Any) -> Array:
        """Values that run along the grid, in drawing order."""
        return np.asarray(values, dtype=float)[..., self.shown]

    def tips(self, figures: Sequence[str]) -> list[str]:
        """From the figure at each shown value, and then at missing if there is one more."""
        places = [(self.texts[i], self.curve.rows[i]) for i in self.shown]
        places.append(("missing", self.curve.missing_rows))
        return [
            f"{text}: {figure}, {count(rows, 'row')}"
            for (text, rows), figure in zip(places, figures, strict=False)
        ]

    def trace(
        self,
        y: Array,
        missing: float | None,
        color: str,
        name: str,
        tips: Sequence[str] = (),
        lane: float = 0.0,
    ) -> list[Mark]:
        """A curve, or a dot per level, with missing as a marker of its own."""
        shift = lane if self.in_rows else 0.0
        points, own_tips = paths(self.x + shift, y), tips[: len(y)]
        if self.in_rows:
            marks = [Mark("dot", points, color, 8 if self.alone else 6.5, tips=own_tips, name=name)]
        else:
            marks = [Mark("line", points, color, 2, name=name)]
            marks.append(Mark("dot", points, color, 3.2 if len(y) > 20 else 5, tips=own_tips))
        if missing is not None:
            tint = PURPLE if self.alone and not lane and color == BLUE else color
            point = paths(self.missing_x + shift, missing)
            marks.append(Mark("diamond", point, tint, 7, tips=tips[len(y) :]))
        return marks

    def baseline_trace(
        self, y: Array, missing: float | None, color: str, lane: float = 0.0
    ) -> list[Mark]:
        shift = lane if self.in_rows else 0.0
        shape: Shape = "ring" if self.in_rows else "dashes"
        size = 10 if self.in_rows else 1.6
        marks = [Mark(shape, paths(self.x + shift, y), color, size, name="baseline")]
        if missing is not None:
            marks.append(Mark("ring", paths(self.missing_x + shift, missing), color, 10))
        return marks

    def band(self, low: Array, high: Array, color: str, name: str, lane: float = 0.0) -> Mark:
        if self.in_rows:
            half = 0.2 if self.alone else 0.07
            points = boxes(self.x + lane - half, self.x + lane + half, low, high)
        else:
            points = paths(np.append(self.x, self.x[::-1]), np.append(low, high[::-1]))
        return Mark("area", points, color, opacity=0.16 if self.alone else 0.1, name=name)

    def panel(
        self,
        title: str,
        y: Axis,
        marks: list[Mark],
        labels: Sequence[Label] = (),
        columns: Sequence[Column] = (),
    ) -> Panel:
        """Levels go down the side, where long names can be read."""
        if self.in_rows:
            return Panel(title, self.axis, y, marks, list(labels), list(columns)).turned()
        return Panel(title, self.axis, y, [self._histogram(y), *marks], list(labels), foot="rows")

    @property
    def rows_column(self) -> Column:
        counts = [*self.along(self.curve.rows), *[self.curve.missing_rows] * self.has_missing]
        return Column("rows", [f"{rows:,.0f}" for rows in counts])

    def _histogram(self, y: Axis) -> Mark:
        edges, shares = self._bars
        heights = y.at(np.maximum(shares, 0.05) * 0.125)
        points = boxes(edges[0], edges[1], y.start, heights)
        return Mark("area", points, PALE)

    @property
    def _has_few_values(self) -> bool:
        """A short grid that nobody asked for holds every value there is."""
        options = self.provenance.options
        chosen = self.curve.feature in options.get("grids", {})
        return not chosen and len(self.x) < min(options.get("grid_points", np.inf), 20)

    @cached_property
    def _bars(self) -> tuple[Array, Array]:
        """Equal-width bars. A quantile's rows spread to its neighbours; a common value's do not."""
        span = replace(self.values_axis, start=self.x[0], end=self.x[-1])
        at, counts = span.fraction(self.x), np.array(self.curve.counts, dtype=float)
        middles = (at[1:] + at[:-1]) / 2
        exact = (counts > 3 * np.median(counts)) | self._has_few_values
        lefts = np.where(exact, at, np.append(0, middles))
        rights = np.where(exact, at, np.append(middles, 1))
        half = 0.5 / _HISTOGRAM_BARS
        edges = np.linspace(-half, 1 + half, _HISTOGRAM_BARS + 2)
        passed = np.clip((edges[:, None] - lefts) / np.maximum(rights - lefts, 1e-12), 0, 1)
        rows = np.diff(passed @ counts)
        used = rows > 0
        sides = np.stack([edges[:-1][used] + half / 6, edges[1:][used] - half / 6])
        return span.at(sides), rows[used] / rows.max()


def lanes(number: int) -> Array:
    """Offsets that keep several series apart within a level's row."""
    return (np.arange(number) - (number - 1) / 2) * min(0.2, 0.7 / number)
