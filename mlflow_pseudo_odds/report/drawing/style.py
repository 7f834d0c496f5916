"""Colours, markers and dashes."""

from typing import Literal, NamedTuple

import numpy as np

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
