"""A panel in pixels, with y downward: where its plot, its ticks and its labels go."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.report.drawing.axis import Tick, thinned
from mlflow_pseudo_odds.report.drawing.fonts import SIZE, width_of
from mlflow_pseudo_odds.report.drawing.marks import Mark, boxes, paths
from mlflow_pseudo_odds.report.drawing.panel import Column, Label, Panel, Picture
from mlflow_pseudo_odds.report.drawing.style import INK, MUTED, RULE, WHITE
from mlflow_pseudo_odds.report.text import shorten, shorten_apart

LINE = SIZE + 3
SLANT = 55  # degrees, for names that do not fit side by side
SWATCH = 20
_GAP = 7.0
_LONGEST_SLANTED = 105
_LEAST_BESIDE_COLUMNS = 200


class Text(NamedTuple):
    x: float
    y: float
    """Of the baseline."""
    text: str
    color: str = MUTED
    anchor: Literal["start", "middle", "end"] = "start"
    size: float = SIZE
    slanted: bool = False


class Drawing(NamedTuple):
    width: float
    height: float
    marks: list[Mark]
    texts: list[Text]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def shortened(panel: Panel, width: float) -> Panel:
    """With its names cut to their share of the width. A column that does not fit is left out."""

    def cut(ticks: Sequence[Tick], room: float) -> list[Tick]:
        texts = shorten_apart([tick.text for tick in ticks], room, width_of)
        return [tick._replace(text=text) for tick, text in zip(ticks, texts, strict=True)]

    columns = list(panel.columns)
    while columns and width - columns_width(columns) < _LEAST_BESIDE_COLUMNS:
        columns.pop()
    x = replace(panel.x, ticks=cut(panel.x.ticks, _LONGEST_SLANTED))
    y = replace(panel.y, ticks=cut(panel.y.ticks, 0.42 * (width - columns_width(columns))))
    return replace(panel, x=x, y=y, columns=columns)


def columns_width(columns: Sequence[Column]) -> float:
    return sum(1.08 * max(map(width_of, [each.heading, *each.texts])) + 10 for each in columns)


def picture_width(picture: Picture) -> float:
    """Enough for a plot beside its columns."""
    return max(560, 460 + columns_width(picture.panels[0].columns))


def plot_height(panel: Panel, usual: float) -> float:
    """`usual`, or what the panel's rows need."""
    if not panel.y.named:
        return usual
    rows = len(panel.y.ticks)
    least = max(22 if rows <= 25 else 16, min(8 * panel.lanes, 1000 / rows))
    return rows * max(min(usual / rows, 36), least)


@dataclass(frozen=True)
class Frame:
    """A panel and the box that its plot fills."""

    panel: Panel
    plot: Box

    def across(self, values: object) -> Floats:
        return self.plot.left + self.panel.x.fraction(values) * (self.plot.right - self.plot.left)

    def down(self, values: object) -> Floats:
        return self.plot.bottom - self.panel.y.fraction(values) * (self.plot.bottom - self.plot.top)

    def placed(self, mark: Mark) -> Mark:
        points = paths(self.across(mark.points[..., 0]), self.down(mark.points[..., 1]))
        return replace(mark, points=points)

    @property
    def x_ticks(self) -> Sequence[Tick]:
        axis = self.panel.x
        return axis.ticks if axis.named else thinned(axis, self.plot.right - self.plot.left)

    @property
    def y_ticks(self) -> Sequence[Tick]:
        axis = self.panel.y
        height = self.plot.bottom - self.plot.top
        return axis.ticks if axis.named else thinned(axis, height, lambda _: SIZE)

    @property
    def slants(self) -> bool:
        """Whether the columns' names, which are all shown, would run into each other."""
        axis = self.panel.x
        return axis.named and len(thinned(axis, self.plot.right - self.plot.left)) < len(axis.ticks)

    def labels(self) -> Iterator[tuple[Label, Box]]:
        """Each label on the side of its point that covers least ink, and never on another."""
        if not self.panel.labels:
            return
        ink = np.concatenate([_ink(self.placed(m)) for m in self.panel.marks])
        taken: list[Box] = []
        for label in self.panel.labels:
            free = [box for box in self._sides(label) if not any(_meet(box, t) for t in taken)]
            if free:
                left, top, right, bottom = np.array(free).T[..., None]
                x, y = ink.T
                covered = (x > left - 3) & (x < right + 3) & (y > top - 1) & (y < bottom + 1)
                taken.append(free[covered.sum(axis=1).argmin()])
                yield label, taken[-1]

    def _sides(self, label: Label) -> list[Box]:
        """The nearest first."""
        x, y = float(self.across(label.x)), float(self.down(label.y))
        width, plot = width_of(label.text), self.plot
        centred = min(max(x - width / 2, plot.left), plot.right - width)
        corners = [
            (left, top)
            for gap in (6, 13, 22)
            for top in sorted((y - gap - LINE, y + gap), reverse=label.under)
            for left in (centred, x + 4, x - 4 - width)
        ]
        corners[6:6] = [(x + 8, y - LINE / 2), (x - 8 - width, y - LINE / 2)]
        return [
            Box(left, top, left + width, top + LINE)
            for left, top in corners
            if plot.left <= left <= plot.right - width
            and plot.top - 10 <= top <= plot.bottom - LINE
        ]


def _meet(a: Box, b: Box) -> bool:
    return a.left < b.right + 4 and b.left < a.right + 4 and a.top < b.bottom and b.top < a.bottom


def _ink(mark: Mark) -> Floats:
    """Points close enough together along a mark to tell whether a label would cover it."""
    if mark.shape not in ("line", "area"):
        return mark.points.reshape(-1, 2)
    starts = mark.points[:, :-1].reshape(-1, 2)
    moves = np.diff(mark.points, axis=1).reshape(-1, 2)
    spacing = 3 if mark.size > 1 else 12  # a hairline counts for less than a curve
    counts = np.ceil(np.hypot(*moves.T) / spacing).astype(int)
    segment = np.repeat(np.arange(len(counts)), counts)
    along = (np.arange(len(segment)) - (counts.cumsum() - counts)[segment]) / counts[segment]
    return starts[segment] + moves[segment] * along[:, None]


def drawing(panel: Panel, width: float, usual_height: float, top: float = 0.0) -> Drawing:
    """All but the title and the key, from `top` down."""
    panel = shortened(panel, width)
    top += 20 if panel.y.named else 10
    plot = Box(
        max((width_of(tick.text) for tick in panel.y.ticks), default=0) + _GAP + 2,
        top,
        width - columns_width(panel.columns) - 4,
        top + plot_height(panel, usual_height),
    )
    frame = Frame(panel, plot)
    marks, texts = _axes(frame, width)
    height = max(text.y for text in texts) + 6
    marks += map(frame.placed, panel.marks)
    for label, box in frame.labels():  # on a clear ground, so that no line strikes it through
        marks.append(Mark("area", boxes(box.left - 1, box.right + 1, box.top, box.bottom), WHITE))
        middle = (box.left + box.right) / 2
        texts.append(Text(middle, box.bottom - 3, label.text, label.color, "middle"))
    edge = plot.right
    for column in panel.columns:
        edge += columns_width([column])
        texts.append(Text(edge, plot.top - 7, column.heading, MUTED, "end"))
        rows = zip(frame.down(range(len(column.texts))), column.texts, strict=True)
        texts += [Text(edge, y + 4, text, column.color, "end") for y, text in rows]
    return Drawing(width, height, marks, [text for text in texts if text.text])


def _axes(frame: Frame, width: float) -> tuple[list[Mark], list[Text]]:
    """The grid, the ticks and the titles."""
    x, y, plot = frame.panel.x, frame.panel.y, frame.plot
    x_ticks, y_ticks, slants = frame.x_ticks, frame.y_ticks, frame.slants
    across = frame.across([tick.value for tick in x_ticks])
    down = frame.down([tick.value for tick in y_ticks])
    upright = paths(across[:, None], [plot.top if x.grid else plot.bottom, plot.bottom + 4])
    level = paths([plot.left, plot.right], np.append([] if x.named else down, plot.bottom)[:, None])
    texts = [
        Text(plot.left - _GAP, at + 4, tick.text, INK if y.named else MUTED, "end")
        for at, tick in zip(down, y_ticks, strict=True)
    ]
    foot = plot.bottom + 16
    for at, tick in zip(across, x_ticks, strict=True):
        color = INK if x.named else MUTED
        if slants:
            texts.append(Text(at + 5, plot.bottom + 10, tick.text, color, "end", slanted=True))
            foot = max(foot, plot.bottom + 10 + width_of(tick.text) * math.sin(math.radians(SLANT)))
        else:
            middle = min(at, width - width_of(tick.text) / 2)
            texts.append(Text(middle, plot.bottom + 16, tick.text, color, "middle"))
    # The panel's own title says what a value axis measures.
    if x.title and not x.grid:
        title = shorten(x.title, plot.right - plot.left, width_of)
        texts.append(Text((plot.left + plot.right) / 2, foot + 16, title, INK, "middle"))
    if y.named:
        title = shorten(y.title, plot.right, width_of)
        texts.append(Text(max(plot.left - _GAP - width_of(title), 0), plot.top - 7, title))
    return [Mark("line", np.concatenate([upright, level]), RULE)], texts


def swatch(mark: Mark, left: float, y: float) -> Mark:
    """The mark as the key shows it, in a space that is `SWATCH` wide."""
    middle = left + SWATCH / 2
    if mark.shape == "area":
        return replace(mark, points=boxes(middle - 6, middle + 6, y - 5, y + 5), tips=())
    points = paths([left, left + SWATCH] if mark.shape == "line" else middle, y)
    return replace(mark, points=points, opacity=max(mark.opacity, 0.7), tips=())
