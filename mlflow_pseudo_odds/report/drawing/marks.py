"""The lines, areas and markers that a chart is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.report.drawing.axis import Axis
from mlflow_pseudo_odds.report.drawing.style import GREY, INK, Dashes, Shape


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
