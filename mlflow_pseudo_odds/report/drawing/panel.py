"""What a chart shows, in the data's own coordinates and for any renderer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.report.drawing.axis import Axis

INK = "#1c2733"  # text, and whatever the outcomes say
MUTED = "#5d6976"
GREY = "#8a949f"
PALE = "#cfd6dd"
RULE = "#e8ecef"
WHITE = "#ffffff"
# Hues after Okabe and Ito, which stay apart under the common kinds of colour blindness.
BLUE = "#0b6aa8"  # the model
SKY = "#3d95d1"  # its dots, over which the outcomes must stay visible
ORANGE = "#d9730d"
PURPLE = "#9a4d8c"  # missing and special values

Shape = Literal["line", "area", "dot", "ring", "diamond", "square", "triangle", "wedge"]
Dashes = tuple[float, ...]

DASHED = (4.0, 3.0)
# The corners of a marker of size 1, with y downward. Dots and rings are round.
CORNERS = {
    "diamond": np.array([(0, -0.7), (0.7, 0), (0, 0.7), (-0.7, 0)]),
    "square": np.array([(-0.45, -0.45), (0.45, -0.45), (0.45, 0.45), (-0.45, 0.45)]),
    "triangle": np.array([(0, -0.65), (0.62, 0.45), (-0.62, 0.45)]),
    "wedge": np.array([(0, 0.65), (0.62, -0.45), (-0.62, -0.45)]),
}
RING_WIDTH = 1.4


class Style(NamedTuple):
    """Series differ in more than colour, so that they survive a grey printer."""

    color: str
    marker: Shape = "dot"
    dashes: Dashes = ()


SERIES = (
    Style(BLUE),
    Style(ORANGE, "square", (7, 2.5)),
    Style("#009e73", "triangle", (2, 2)),
    Style("#cc79a7", "diamond", (8, 2, 2, 2)),
    Style("#56b4e9", "wedge", (4, 4)),
    Style(INK, "ring", (12, 3)),
    Style("#b39b00", "square", (2, 5)),
    Style(GREY, "triangle", (6, 2, 2, 2, 2, 2)),
)


@dataclass(frozen=True)
class Mark:
    shape: Shape
    points: Floats
    """Shape (paths, points, 2). Markers are a single path."""
    color: str
    size: float = 1.0
    """A line's width or a marker's diameter, in pixels."""
    opacity: float = 1.0
    tips: Sequence[str] = ()
    """A tooltip for each marker or area."""
    name: str = ""
    """Its entry in the key, which marks of one name share."""
    dashes: Dashes = ()


class Label(NamedTuple):
    """Words beside a point. The layout finds them a free side, or leaves them out."""

    x: float
    y: float
    text: str
    color: str = INK
    under: bool = False
    """Try beneath the point first."""


class Column(NamedTuple):
    """A text for each row, to the right of the plot."""

    heading: str
    texts: Sequence[str]
    color: str = MUTED


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    labels: Sequence[Label] = ()
    columns: Sequence[Column] = ()
    cells: Sequence[Label] = ()
    """Words centred on their points."""
    lanes: int = 1
    """How many series share each row."""

    @property
    def key(self) -> dict[str, list[Mark]]:
        """For each name, a mark of each shape that bears it. What is faint comes last."""
        named: dict[str, dict[Shape, Mark]] = {}
        for mark in sorted(self.marks, key=lambda mark: mark.opacity < 1):
            if mark.name and mark.points.size:
                named.setdefault(mark.name, {}).setdefault(mark.shape, mark)
        return {name: list(shapes.values()) for name, shapes in named.items()}

    def turned(self) -> "Panel":
        """With x and y swapped."""
        marks = [replace(mark, points=mark.points[..., ::-1]) for mark in self.marks]
        labels = [label._replace(x=label.y, y=label.x) for label in self.labels]
        return replace(self, x=self.y, y=self.x, marks=marks, labels=labels)

    def spelt(self, spell: Callable[[str], str]) -> "Panel":
        """With every text that may hold a user's words passed through `spell`."""

        def spelt_axis(axis: Axis) -> Axis:
            ticks = [tick._replace(text=spell(tick.text)) for tick in axis.ticks]
            return replace(axis, ticks=ticks, title=spell(axis.title))

        return replace(
            self,
            title=spell(self.title),
            x=spelt_axis(self.x),
            y=spelt_axis(self.y),
            marks=[replace(mark, name=spell(mark.name)) for mark in self.marks],
            columns=[each._replace(texts=list(map(spell, each.texts))) for each in self.columns],
        )


class Picture(NamedTuple):
    """Panels under a finding."""

    title: str
    note: str
    panels: Sequence[Panel]
    width: int = 560


def paths(x: Any, y: Any) -> Floats:
    """Points from coordinates that broadcast to (paths, points)."""
    x, y = np.atleast_2d(x, y)
    points = np.empty((*np.broadcast_shapes(x.shape, y.shape), 2))
    points[..., 0] = x
    points[..., 1] = y
    return points


def boxes(left: Any, right: Any, bottom: Any, top: Any) -> Floats:
    left, right, bottom, top = np.broadcast_arrays(np.atleast_1d(left), right, bottom, top)
    return paths(np.array([left, right, right, left]).T, np.array([bottom, bottom, top, top]).T)


def heights(marks: Sequence[Mark]) -> Floats:
    return np.concatenate([mark.points[..., 1].ravel() for mark in marks])


def level_line(x: Axis, y: float) -> Mark:
    """The line of no effect, across the whole plot."""
    return Mark("line", paths([x.start, x.end], y), GREY, 0.9)


def whiskers(
    x: Any, estimates: Any, y: Axis, name: str, color: str = INK, tips: Sequence[str] = ()
) -> list[Mark]:
    """From each (estimate, low, high). A line that is too long for the axis runs to its edge."""
    x, table = np.asarray(x), np.array(estimates, dtype=float).reshape(-1, 3)
    lines = paths(x[:, None], np.clip(table[:, 1:], y.start, y.end))
    inside = [i for i, estimate in enumerate(table[:, 0]) if y.holds(estimate)]
    squares = paths(x[inside], table[inside, 0])
    return [
        Mark("line", lines[~np.isnan(table[:, 1])], color, 1.4, name=name),
        Mark("square", squares, color, 5, 1, [tips[i] for i in inside if tips], name),
    ]


def lanes(number: int) -> Floats:
    """Offsets that keep several series apart within a row."""
    return (np.arange(number) - (number - 1) / 2) * min(0.26, 0.8 / number)
