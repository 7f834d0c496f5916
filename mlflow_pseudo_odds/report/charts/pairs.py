"""Two features together: a line per level where one has few, and otherwise a heat map."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask
from mlflow_pseudo_odds.report.charts.feature_axis import FeatureAxis
from mlflow_pseudo_odds.report.drawing.axis import Axis, effect_axis, response_axis, row_axis
from mlflow_pseudo_odds.report.drawing.marks import Mark, boxes, lanes, paths
from mlflow_pseudo_odds.report.drawing.panel import Panel
from mlflow_pseudo_odds.report.drawing.style import SERIES
from mlflow_pseudo_odds.report.headlines import explained
from mlflow_pseudo_odds.report.text import capitalised
from mlflow_pseudo_odds.results.curve import Curve
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.summary import Pair

_MOST_LINES = 5
_FALLING_TO_RISING = ("#b85c0a", "#eb9f4f", "#fad9b0", "#e2e0db", "#b9d6ea", "#5fa2cf", "#0b5e96")
_LOW_TO_HIGH = ("#dde8ee", "#c2d9e3", "#97bfd1", "#69a1bd", "#4180a3", "#255e82", "#133d5a")


@dataclass(frozen=True)
class _Table:
    """A row of `values` for each value of `down`."""

    title: str
    down: FeatureAxis
    across: FeatureAxis
    values: Floats
    supported: Mask
    text: Callable[[float], str]

    def heading(self, look: str) -> str:
        return self.title + ("" if self.supported.all() else f" ({look}: hardly any rows)")

    def tips(self, cells: np.ndarray) -> list[str]:
        down, across = self.down.texts, self.across.texts
        return [f"{down[i]}, {across[j]}: {self.text(self.values[i, j])}" for i, j in cells]


def pair_panels(result: Result, pair: Pair) -> list[Panel]:
    """The odds, then the two-way PDP, at every value that was tried: the story may cite any."""
    scale, about = result.scale, explained(result, pair.target_class)
    sides = [
        _side(result.curves[f], grid) for f, grid in zip(pair.features, pair.grids, strict=True)
    ]
    tables = [np.array(table) for table in (pair.pseudo_odds, pair.pdp, pair.supported)]
    if _rank(sides[1]) < _rank(sides[0]):
        sides.reverse()
        tables = [table.T for table in tables]
    (down, across), (odds, pdp, supported) = sides, tables
    supported |= not supported.any()
    title = f"{capitalised(scale.quantity(about))}, against both references"
    effects = _Table(title, down, across, odds, supported, scale.size)
    title = f"Average {scale.response_noun(about)}"
    means = _Table(title, down, across, pdp, supported, scale.response)
    if len(down.values) <= _MOST_LINES:
        return [
            _lines(effects, effect_axis(odds, scale)),
            _lines(means, response_axis(pdp, scale, capitalised(scale.response_noun(about)))),
        ]
    heat = scale.effect(odds)
    reach = max(np.abs(heat[supported]).max(), scale.threshold(1.1))
    steps = np.linspace(-reach, reach, len(_FALLING_TO_RISING))
    levels = np.linspace(pdp[supported].min(), pdp[supported].max(), len(_LOW_TO_HIGH))
    return [
        _heat_map(effects, heat, steps, scale.figure(steps), _FALLING_TO_RISING),
        _heat_map(means, pdp, levels, levels.tolist(), _LOW_TO_HIGH),
    ]


def _side(curve: Curve, grid: list[Value | None]) -> FeatureAxis:
    special = [each.value for each in curve.outputs[0].special]
    ordinary = [value for value in grid if value is not None and value not in special]
    return FeatureAxis(curve, ordinary, grid[len(ordinary) :])


def _rank(side: FeatureAxis) -> tuple[bool, bool, int]:
    """The lesser side gets the lines, or the heat map's rows, where long names fit."""
    few = len(side.values) <= _MOST_LINES
    return not few, not side.in_rows, len(side.values) if few else -len(side.values)


def _lines(table: _Table, y: Axis) -> Panel:
    """Faint where hardly any rows lie."""
    across, down = table.across, table.down
    behind, marks = across.divider(y), []
    for row, (style, lane) in enumerate(zip(SERIES, lanes(len(down.values)), strict=False)):
        kept, name = table.supported[row], f"{down.feature} {down.names[row]}"
        points = paths(across.x + lane * across.in_rows, table.values[row])
        if not across.in_rows:
            line, solid = points[:, : across.ordinary], kept[: across.ordinary]
            segments = np.stack([line[0, :-1], line[0, 1:]], axis=1)[solid[:-1] & solid[1:]]
            behind.append(Mark("line", line, style.color, 1, 0.35))
            marks.append(Mark("line", segments, style.color, 2, name=name))
        tips = table.tips(np.array([(row, column) for column in np.flatnonzero(kept)]))
        size = 7 if across.in_rows else 6
        behind.append(Mark(style.marker, points[:, ~kept], style.color, size, 0.25))
        marks.append(Mark(style.marker, points[:, kept], style.color, size, 1, tips, name))
    panel = Panel(table.heading("faint"), across.axis, y, behind + marks, lanes=len(down.values))
    return panel.turned() if across.in_rows else panel


def _heat_map(
    table: _Table, heat: Floats, steps: Floats, figures: list[float], colors: tuple[str, ...]
) -> Panel:
    """Each cell takes the colour of the nearest of `steps`, which the key shows as `figures`."""
    nearest = np.abs(heat[..., None] - steps).argmin(axis=-1)
    marks = []
    for step in np.unique(nearest):
        cells = np.argwhere(nearest == step)
        rows, columns = cells.T
        half = np.where(table.supported[rows, columns], 0.475, 0.17)
        points = boxes(columns - half, columns + half, rows - half, rows + half)
        name = table.text(figures[step])
        marks.append(Mark("area", points, colors[step], tips=table.tips(cells), name=name))
    x, y = (row_axis(side.names, side.feature) for side in (table.across, table.down))
    upward = y if table.down.in_rows else replace(y, start=y.end, end=y.start)
    return Panel(table.heading("small"), replace(x, start=x.end, end=x.start), upward, marks)
