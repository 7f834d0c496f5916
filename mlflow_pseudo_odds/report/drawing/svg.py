"""A drawing as inline SVG. Marks are in tenths of a pixel, so that their numbers are whole."""

from collections.abc import Sequence
from html import escape

import numpy as np
from markupsafe import Markup

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.report.drawing.layout import SLANT, SWATCH, Drawing, Text, drawing, swatch
from mlflow_pseudo_odds.report.drawing.marks import Mark
from mlflow_pseudo_odds.report.drawing.panel import Panel
from mlflow_pseudo_odds.report.drawing.style import CORNERS, RING_WIDTH, WHITE

_MOST_POINTS = 500  # on a line, which is more than it has pixels


def chart(panel: Panel, width: int = 420, height: int = 200) -> Markup:
    label = f'class="chart" role="img" aria-label="{escape(panel.title)}"'
    return _svg(drawing(panel, width, height), label)


def key_entry(marks: Sequence[Mark]) -> Markup:
    swatches = [swatch(mark, 0, 6) for mark in marks]
    return _svg(Drawing(SWATCH, 12, swatches, []), 'aria-hidden="true"')


def _svg(drawn: Drawing, attributes: str) -> Markup:
    return Markup(
        f'<svg {attributes} viewBox="0 0 {drawn.width:.0f} {drawn.height:.0f}">'
        f'<g transform="scale(.1)">{"".join(map(_mark, drawn.marks))}</g>'
        f"{''.join(map(_text, drawn.texts))}</svg>"
    )


def _text(text: Text) -> str:
    x, y = round(text.x), round(text.y)
    turn = f' transform="rotate(-{SLANT} {x} {y})"' if text.slanted else ""
    style = f'fill="{text.color}" class="{text.anchor}"{turn}'
    return f'<text x="{x}" y="{y}" {style}>{escape(text.text)}</text>'


def _mark(mark: Mark) -> str:
    style = f'fill="{mark.color}" fill-opacity="{mark.opacity:.2g}"'
    if mark.shape == "line":
        style = f'stroke="{mark.color}" stroke-opacity="{mark.opacity:.2g}"'
        style += f' stroke-width="{10 * mark.size:.0f}"'
        if mark.dashes:
            style += f' stroke-dasharray="{" ".join(f"{10 * dash:.0f}" for dash in mark.dashes)}"'
        shapes = [f'path d="{data}"' for data in path_data(mark.points)]
    elif mark.shape in ("dot", "ring"):
        radius = 5 * mark.size
        if mark.shape == "ring":
            radius -= 5 * RING_WIDTH
            style = f'fill="{WHITE}" stroke="{mark.color}" stroke-width="{10 * RING_WIDTH:.0f}"'
        centres = np.rint(mark.points[0] * 10).astype(int).tolist()
        if not mark.tips:  # of thousands of raw slopes, most would cover each other
            centres = {(x // 20, y // 20): (x, y) for x, y in centres}.values()
        shapes = [f'circle cx="{x}" cy="{y}" r="{radius:.0f}"' for x, y in centres]
    else:
        outlines = mark.points
        if mark.shape != "area":
            outlines = mark.points[0, :, None] + CORNERS[mark.shape] * mark.size
        shapes = [f'path d="{data}z"' for data in path_data(outlines, most=None)]
    if mark.tips:
        elements = [
            f"<{shape}><title>{escape(tip)}</title></{shape.partition(' ')[0]}>"
            for shape, tip in zip(shapes, mark.tips, strict=True)
        ]
    else:
        elements = [f"<{shape}/>" for shape in shapes]
    return f'<g class="{mark.shape}" {style}>{"".join(elements)}</g>'


def path_data(points: Floats, most: int | None = _MOST_POINTS) -> list[str]:
    """A path for each row of points, as steps from one to the next: they are the shortest."""
    if most and points.shape[1] > most:
        points = points[:, np.linspace(0, points.shape[1] - 1, most).astype(int)]
    steps = np.rint(points * 10).astype(int)
    steps[:, 1:] -= steps[:, :-1].copy()
    rows = steps.reshape(len(steps), 2 * steps.shape[1]).tolist()
    return [f"m{' '.join(map(str, path))}" for path in rows if path]
