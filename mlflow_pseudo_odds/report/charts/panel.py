"""What a chart shows, in the data's own coordinates and for any renderer."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from mlflow_pseudo_odds.report.charts.axes import Array, Axis

INK = "#1c2733"
MUTED = "#5d6976"
GREY = "#8a949f"
PALE = "#cfd6dd"
RULE = "#e8ecef"
# Hues after Okabe and Ito, which stay apart under the common kinds of colour blindness.
BLUE = "#0b6aa8"
ORANGE = "#d9730d"
PURPLE = "#9a4d8c"
SERIES = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", INK, "#c9b400", GREY)

Shape = Literal["line", "dashes", "area", "dot", "ring", "diamond"]


@dataclass(frozen=True)
class Mark:
    shape: Shape
    points: Array
    """Shape (paths, points, 2). Markers are a single path."""
    color: str
    size: float = 1.0
    """A line's width or a marker's diameter, in pixels."""
    opacity: float = 1.0
    tips: Sequence[str] = ()
    """A tooltip for each marker or area."""
    name: str = ""
    """Its entry in the key. Marks without one are explained where they stand."""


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
    anchor: Literal["start", "end"] = "end"


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    marks: list[Mark]
    labels: list[Label] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    cells: list[Label] = field(default_factory=list)
    """Words centred on their points."""
    foot: str = ""
    """Names what stands on the x axis, beneath the y axis's ticks."""

    @property
    def key(self) -> list[Mark]:
        """A mark for each name: the main ones, then outlines, then what is faint."""
        named: dict[str, Mark] = {}
        for mark in filter(lambda mark: mark.name, self.marks):
            in_several_colors = named.get(mark.name, mark).color != mark.color
            named[mark.name] = replace(mark, color=MUTED) if in_several_colors else mark
        return sorted(
            named.values(), key=lambda mark: (mark.opacity < 1, mark.shape in ("dashes", "ring"))
        )

    def turned(self) -> "Panel":
        """With x and y swapped."""
        marks = [replace(mark, points=mark.points[..., ::-1]) for mark in self.marks]
        labels = [label._replace(x=label.y, y=label.x) for label in self.labels]
        return replace(self, x=self.y, y=self.x, marks=marks, labels=labels)


def paths(x: Any, y: Any) -> Array:
    """Points from coordinates that broadcast to (paths, points)."""
    x, y = np.broadcast_arrays(np.atleast_2d(x), np.atleast_2d(y))
    return np.stack([x, y], axis=-1).astype(float)


def boxes(left: Any, right: Any, bottom: Any, top: Any) -> Array:
    left, right, bottom, top = np.broadcast_arrays(np.atleast_1d(left), right, bottom, top)
    x = np.stack([left, right, right, left], axis=1)
    return paths(x, np.stack([bottom, bottom, top, top], axis=1))


def level_line(x: Axis, y: float) -> Mark:
    """The line of no effect, across the whole plot."""
    return Mark("line", paths([x.start, x.end], y), GREY, 0.9)
