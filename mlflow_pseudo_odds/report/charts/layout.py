"""A panel in pixels, with y downward: where its plot, its ticks and its labels go."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from mlflow_pseudo_odds.report.charts.axes import Array, Axis, Tick
from mlflow_pseudo_odds.report.charts.panel import INK, MUTED, RULE, Mark, Panel, paths
from mlflow_pseudo_odds.report.text import ems, one_line, shorten

FONT = 11.0
_GAP = 7.0
_FOOT = 36.0

Anchor = Literal["start", "middle", "end"]
Spell = Callable[[str], str]


class Text(NamedTuple):
    x: float
    y: float
    """Of the baseline."""
    text: str
    color: str = MUTED
    anchor: Anchor = "start"
    size: float = FONT


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Placed:
    panel: Panel
    """With only the ticks that fit, spelt and shortened."""
    plot: Box
    marks: list[Mark]
    """The grid lines, then the panel's marks."""
    ticks: list[Text]
    texts: list[Text]


def width_of(text: str, size: float = FONT) -> float:
    return ems(text) * size


def height_of(panel: Panel, usual: float) -> float:
    """`usual`, or what the panel's rows need."""
    if not panel.y.rows:
        return usual
    rows = len(panel.y.ticks)
    return rows * min(max((usual - 56) / rows, 19 if rows <= 25 else 15), 38) + 20 + _FOOT


def place(panel: Panel, box: Box, spell: Spell = one_line) -> Placed:
    width = box.right - box.left
    name_room = width * (0.3 if panel.columns else 0.36) / FONT
    names = [t._replace(text=shorten(spell(t.text), name_room)) for t in panel.y.ticks]
    columns = [
        column._replace(texts=[shorten(spell(t), width * 0.3 / FONT) for t in column.texts])
        for column in panel.columns
    ]
    widths = [max(map(width_of, [c.heading, *c.texts])) + 12 for c in columns]
    plot = Box(
        box.left + max(map(width_of, [panel.foot, *(tick.text for tick in names)])) + _GAP + 2,
        box.top + (20 if panel.y.rows else 10),
        box.right - sum(widths) - 4,
        box.bottom - _FOOT,
    )
    x = replace(panel.x, ticks=_fitting_across(panel.x, plot, box, spell))
    y = replace(panel.y, ticks=names if panel.y.rows else _fitting_down(panel.y, names, plot))
    panel = replace(panel, x=x, y=y)
    marks = [replace(m, points=_pixels(panel, plot, m.points)) for m in panel.marks]
    tick_x = _across(x, plot, [tick.value for tick in x.ticks])
    tick_y = _down(y, plot, [tick.value for tick in y.ticks])

    below = plot.bottom + 15
    ticks = [
        Text(at, below, t.text, MUTED, "middle") for at, t in zip(tick_x, x.ticks, strict=True)
    ]
    ticks += [
        Text(plot.left - _GAP, at + 4, tick.text, INK if y.rows else MUTED, "end")
        for at, tick in zip(tick_y, y.ticks, strict=True)
        if tick.text
    ]
    texts = _titles(panel, plot, box, tick_x, spell) + list(_labels(panel, plot, marks, spell))
    for cell in panel.cells:
        across, down = _pixels(panel, plot, np.array([cell.x, cell.y]))
        texts.append(Text(across, down + 4, cell.text, cell.color, "middle"))
    edge = plot.right
    for column, room in zip(columns, widths, strict=True):
        at = edge + (room if column.anchor == "end" else 12)
        texts.append(Text(at, plot.top - 7, column.heading, MUTED, column.anchor))
        for row, text in zip(tick_y, column.texts, strict=False):
            texts.append(Text(at, row + 4, text, column.color, column.anchor))
        edge += room
    texts = [text for text in texts if text.text]
    return Placed(panel, plot, _grid(panel, plot, tick_x, tick_y) + marks, ticks, texts)


def _across(axis: Axis, plot: Box, values: object) -> Array:
    return plot.left + axis.fraction(values) * (plot.right - plot.left)


def _down(axis: Axis, plot: Box, values: object) -> Array:
    return plot.bottom - axis.fraction(values) * (plot.bottom - plot.top)


def _pixels(panel: Panel, plot: Box, points: Array) -> Array:
    x, y = _across(panel.x, plot, points[..., 0]), _down(panel.y, plot, points[..., 1])
    return np.stack([x, y], axis=-1)


def _fitting_across(axis: Axis, plot: Box, box: Box, spell: Spell) -> list[Tick]:
    """As many ticks as fit. Evenly spaced ones stay evenly spaced."""
    ticks = [tick._replace(text=shorten(spell(tick.text), 10)) for tick in axis.ticks]
    centres = _across(axis, plot, [tick.value for tick in ticks])
    halves = [max(width_of(tick.text), width_of(tick.below)) / 2 for tick in ticks]
    if not axis.grid:  # room for the widest everywhere
        widest = max((h for h, t in zip(halves, ticks, strict=True) if not t.below), default=0)
        halves = [h if t.below else widest for h, t in zip(halves, ticks, strict=True)]
    kept: list[int] = []
    for i, centre in enumerate(centres):
        half = width_of(ticks[i].text) / 2
        inside = box.left - 2 <= centre - half and centre + half <= box.right + 2
        if inside and all(abs(centre - centres[k]) > halves[i] + halves[k] + 5 for k in kept):
            kept.append(i)
    return [ticks[i] for i in kept]


def _fitting_down(axis: Axis, ticks: list[Tick], plot: Box) -> list[Tick]:
    centres = _down(axis, plot, [tick.value for tick in ticks])
    kept: list[int] = []
    for i, centre in enumerate(centres):
        if all(abs(centre - centres[k]) > FONT + 4 for k in kept):
            kept.append(i)
    return [ticks[i] for i in kept]


def _grid(panel: Panel, plot: Box, tick_x: Array, tick_y: Array) -> list[Mark]:
    lines = []
    if panel.y.grid or (panel.y.rows and panel.x.grid):
        lines.append(paths([plot.left, plot.right], tick_y[:, None]))
    top = plot.top if panel.x.grid else plot.bottom
    lines.append(paths(tick_x[:, None], [top, plot.bottom + 4]))
    lines.append(paths([plot.left, plot.right], plot.bottom))
    return [Mark("line", np.concatenate(lines), RULE)]


def _titles(panel: Panel, plot: Box, box: Box, tick_x: Array, spell: Spell) -> list[Text]:
    line = plot.bottom + 30
    texts = [
        Text(min(at, box.right - width_of(tick.below) / 2), line - 1, tick.below, MUTED, "middle")
        for at, tick in zip(tick_x, panel.x.ticks, strict=True)
        if tick.below
    ]
    right = min((text.x - width_of(text.text) / 2 - _GAP for text in texts), default=plot.right)
    title = shorten(spell(panel.x.title), (right - plot.left) / FONT)
    texts.append(Text((plot.left + right) / 2, line, title, INK, "middle"))
    title = shorten(spell(panel.y.title), (plot.right - box.left) / FONT)
    start = max(plot.left - _GAP - width_of(title), box.left)
    foot = Text(plot.left - _GAP, plot.bottom - 1, panel.foot, MUTED, "end")
    return [*texts, Text(start, plot.top - 7, title), foot]


def _labels(panel: Panel, plot: Box, marks: list[Mark], spell: Spell) -> Iterator[Text]:
    """Each label on the side of its point that covers least ink, and never on another label."""
    if not panel.labels:
        return
    ink = np.concatenate([_outline(mark) for mark in marks if mark.opacity == 1])
    taken: list[Box] = []
    for label in panel.labels:
        text = spell(label.text)
        x, y = _pixels(panel, plot, np.array([label.x, label.y]))
        free = [
            b
            for b in _sides(x, y, width_of(text), plot, label.under)
            if not any(_meet(b, t) for t in taken)
        ]
        covered = [
            np.count_nonzero(((ink > (b.left, b.top)) & (ink < (b.right, b.bottom))).all(axis=1))
            for b in free
        ]
        if free:
            best = free[int(np.argmin(covered))]
            taken.append(best)
            yield Text((best.left + best.right) / 2, best.bottom - 3, text, label.color, "middle")


def _sides(x: float, y: float, width: float, plot: Box, under: bool) -> list[Box]:
    height = FONT + 3
    centred = min(max(x - width / 2, plot.left), plot.right + 4 - width)
    corners = [
        (left, top)
        for gap in (5, 15)
        for top in sorted((y - gap - height, y + gap), reverse=under)
        for left in (centred, x + 3, x - 3 - width)
    ]
    corners[6:6] = [(x + 8, y - height / 2), (x - 8 - width, y - height / 2)]
    return [
        Box(left, top, left + width, top + height)
        for left, top in corners
        if plot.left <= left <= plot.right + 4 - width
        and plot.top - 14 <= top <= plot.bottom - height
    ]


def _meet(a: Box, b: Box) -> bool:
    return a.left < b.right + 3 and b.left < a.right + 3 and a.top < b.bottom and b.top < a.bottom


def _outline(mark: Mark) -> Array:
    """Points close enough together along a mark to tell whether a label would cover it."""
    if mark.shape not in ("line", "dashes") or mark.points.shape[1] < 2:
        return mark.points.reshape(-1, 2)
    line = mark.points[0]
    distance = np.append(0, np.cumsum(np.hypot(*np.diff(line, axis=0).T)))
    # A hairline counts for less than a curve.
    steps = np.arange(0, distance[-1], 3 if mark.size > 1 else 12)
    return np.stack([np.interp(steps, distance, line[:, i]) for i in (0, 1)], axis=1)
