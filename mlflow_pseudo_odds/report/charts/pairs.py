"""Two features together: a line per level where one has few, and otherwise a heat map."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.report.charts.axes import Array, Axis, Tick, effect_axis, row_axis
from mlflow_pseudo_odds.report.charts.panel import (
    GREY,
    INK,
    SERIES,
    Label,
    Mark,
    Panel,
    boxes,
    paths,
)
from mlflow_pseudo_odds.report.charts.response import response_axis, response_name
from mlflow_pseudo_odds.report.charts.view import continuous_axis, lanes, value_texts
from mlflow_pseudo_odds.report.text import capitalised
from mlflow_pseudo_odds.results.curve import Kind
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import Result, positions
from mlflow_pseudo_odds.results.summary import Pair

_MOST_LINES = 5
_FALLING_TO_RISING = ("#b85c0a", "#eb9f4f", "#fad9b0", "#eceae6", "#b9d6ea", "#5fa2cf", "#0b5e96")
_LOW_TO_HIGH = ("#e6eef2", "#c2d9e3", "#97bfd1", "#69a1bd", "#4180a3", "#255e82", "#133d5a")


@dataclass(frozen=True)
class _Side:
    feature: str
    kind: Kind
    grid: list[Value]

    @property
    def texts(self) -> list[str]:
        return value_texts(self.grid, self.kind)

    @property
    def discrete(self) -> bool:
        return self.kind == "categorical" or len(self.grid) <= 2


@dataclass(frozen=True)
class _Table:
    """A row of `values` for each value of `down`."""

    title: str
    down: _Side
    across: _Side
    values: Array
    supported: np.ndarray
    text: Callable[[float], str]

    def tips(self, cells: np.ndarray) -> list[str]:
        down, across = self.down.texts, self.across.texts
        return [f"{down[i]}, {across[j]}: {self.text(self.values[i, j])}" for i, j in cells]


def pair_panels(result: Result, pair: Pair) -> list[Panel]:
    """The odds, then the two-way PDP."""
    provenance, scale = result.summary.provenance, result.scale
    voice = Voice.of(provenance, pair.target_class)
    supported = np.array(pair.supported) | (not np.any(pair.supported))
    used = np.flatnonzero(supported.any(axis=1)), np.flatnonzero(supported.any(axis=0))
    down, across = (
        _Side(feature, result.curves[feature].kind, [grid[i] for i in indices])
        for feature, grid, indices in zip(pair.features, pair.grids, used, strict=True)
    )
    odds, pdp, supported = (
        np.array(t)[np.ix_(*used)] for t in (pair.pseudo_odds, pair.pdp, supported)
    )
    if _rank(across) < _rank(down):
        down, across, odds, pdp, supported = across, down, odds.T, pdp.T, supported.T
    what = "Effect" if scale.regression else f"Odds of {voice.event}"
    response = f"Average {response_name(provenance, voice.event)}"
    effects = _Table(f"{what}, against both references", down, across, odds, supported, voice.size)
    means = _Table(capitalised(response), down, across, pdp, supported, voice.response)
    if len(down.grid) <= _MOST_LINES:
        return [
            _lines(effects, effect_axis(odds[supported], scale)),
            _lines(means, response_axis(pdp[supported], scale.regression)),
        ]
    reach = max(np.abs(scale.effect(odds[supported])).max(), scale.threshold(1.1))
    steps = np.linspace(-reach, reach, len(_FALLING_TO_RISING))
    levels = np.linspace(pdp[supported].min(), pdp[supported].max(), len(_LOW_TO_HIGH))
    first = _heat_map(effects, scale.effect(odds), steps, scale.figure(steps), _FALLING_TO_RISING)
    cells = _cell_texts(effects, dark=np.abs(scale.effect(odds)) > reach * 5 / 6)
    return [
        replace(first, cells=cells),
        _heat_map(means, pdp, levels, levels.tolist(), _LOW_TO_HIGH),
    ]


def _cell_texts(table: _Table, dark: np.ndarray) -> list[Label]:
    """The figures themselves where they fit, since an interaction is often finer than a colour."""
    cells = [
        Label(j, i, table.text(table.values[i, j]), "#fff" if dark[i, j] else INK)
        for i, j in np.argwhere(table.supported)
    ]
    letters = max(len(cell.text) for cell in cells) * len(table.across.grid)
    return cells if letters <= (35 if table.down.discrete else 45) else []


def _rank(side: _Side) -> tuple[bool, bool, int]:
    """The lesser side gets the lines, or the heat map's rows, where long names fit."""
    few = len(side.grid) <= _MOST_LINES
    return not few, not side.discrete, len(side.grid) if few else -len(side.grid)


def _lines(table: _Table, y: Axis) -> Panel:
    across = table.across
    if across.discrete:
        axis, x = row_axis(across.texts, across.feature), np.arange(len(across.grid), dtype=float)
    else:
        axis = continuous_axis(across.feature, across.kind, across.grid)
        x = positions(across.kind, across.grid)
    marks = []
    for row, (text, lane) in enumerate(
        zip(table.down.texts, lanes(len(table.values)), strict=True)
    ):
        kept, color = table.supported[row], SERIES[row]
        points = paths(x + lane * across.discrete, table.values[row])
        if not across.discrete:
            segments = np.stack([points[0, :-1], points[0, 1:]], axis=1)[kept[:-1] & kept[1:]]
            marks.append(Mark("line", segments, color, 2))
        tips = table.tips(np.array([(row, column) for column in np.flatnonzero(kept)]))
        size = 7 if across.discrete else 5
        name = f"{table.down.feature} {text}"
        marks.append(Mark("dot", points[:, kept], color, size, tips=tips, name=name))
    panel = Panel(table.title, axis, y, marks)
    return panel.turned() if across.discrete else panel


def _heat_map(
    table: _Table, heat: Array, steps: Array, figures: list[float], colors: tuple[str, ...]
) -> Panel:
    """Each cell takes the colour of the nearest of `steps`, which the key shows as `figures`."""
    nearest = np.abs(heat[..., None] - steps).argmin(axis=-1)
    marks = []
    for step in np.unique(nearest[table.supported]):
        cells = np.argwhere(table.supported & (nearest == step))
        rows, columns = cells.T
        points = boxes(columns - 0.48, columns + 0.48, rows - 0.47, rows + 0.47)
        name = table.text(figures[step])
        marks.append(Mark("area", points, colors[step], tips=table.tips(cells), name=name))
    if (masked := np.argwhere(~table.supported)).size:
        marks.append(Mark("dot", paths(*masked.T[::-1]), GREY, 2.5, name="too few rows"))
    ticks = [Tick(column, text) for column, text in enumerate(table.across.texts)]
    x = Axis(-0.5, len(ticks) - 0.5, ticks, title=table.across.feature)
    y = row_axis(table.down.texts, table.down.feature)
    if not table.down.discrete:  # numbers grow upward
        y = Axis(y.end, y.start, y.ticks, title=y.title, rows=True)
    return Panel(table.title, x, y, marks)
