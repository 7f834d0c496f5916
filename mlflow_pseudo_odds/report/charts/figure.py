"""Sheets drawn by matplotlib, without pyplot and whatever the user's settings are."""

import io
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, BinaryIO

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import Collection, LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.text import Text as TextArtist
from matplotlib.transforms import Affine2D, Transform
from PIL import Image

from mlflow_pseudo_odds.report.charts.axes import LINEAR, LOG
from mlflow_pseudo_odds.report.charts.fonts import families_for
from mlflow_pseudo_odds.report.charts.layout import FONT, Placed, Text
from mlflow_pseudo_odds.report.charts.outlines import ZOOM, outline
from mlflow_pseudo_odds.report.charts.panel import INK, MUTED, RULE, Mark
from mlflow_pseudo_odds.report.charts.sheet import Sheet

_DPI = 72 * ZOOM  # a sheet's pixel is a point
_ALIGNMENT = {"start": "left", "middle": "center", "end": "right"}


class Chart(Figure):
    """A figure that a notebook shows without `%matplotlib` or pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = io.BytesIO()
        with default_style():
            self.savefig(image, format="png", dpi=144)
        return image.getvalue(), {"width": round(self.get_figwidth() * 72)}


def default_style() -> AbstractContextManager[None]:
    return matplotlib.style.context("default")


def editable_figure(sheet: Sheet) -> Figure:
    """Each panel is an `Axes` in the data's coordinates, for the user to change."""
    with default_style():
        figure, pixels = _blank(sheet)
        texts = sheet.texts + [text for placed in sheet.panels for text in placed.texts]
        _add(figure, pixels, sheet.swatches, texts)
        for placed in sheet.panels:
            _add_axes(figure, pixels, placed)
    return figure


def write_png(sheet: Sheet, file: BinaryIO) -> None:
    """Several times faster than saving `editable_figure`. Call it under `default_style`."""
    figure, pixels = _blank(sheet)
    marks = sheet.swatches + [mark for placed in sheet.panels for mark in placed.marks]
    texts = sheet.texts + [text for placed in sheet.panels for text in placed.ticks + placed.texts]
    _add(figure, pixels, marks, [text for text in texts if not text.text.isascii()])
    plain = [text for text in texts if text.text and text.text.isascii()]
    for color in dict.fromkeys(text.color for text in plain):
        letters = outline([text for text in plain if text.color == color])
        figure.add_artist(
            PathPatch(letters, fc=color, lw=0, snap=False, transform=pixels, zorder=3)
        )
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image.save(file, "png", compress_level=1)


def _blank(sheet: Sheet) -> tuple[Figure, Transform]:
    figure = Chart((sheet.width / 72, sheet.height / 72), _DPI, facecolor="white")
    figure.set_label(sheet.title)
    to_fractions = Affine2D().scale(1 / sheet.width, -1 / sheet.height).translate(0, 1)
    return figure, to_fractions + figure.transFigure


def _add(figure: Figure, pixels: Transform, marks: Sequence[Mark], texts: Sequence[Text]) -> None:
    for mark in marks:
        artist = _artist(mark)
        artist.set_transform(pixels)
        figure.add_artist(artist)
    for text in texts:
        label = TextArtist(
            text.x, text.y, text.text, color=text.color, **_lettering(text.text, text.size)
        )
        label.set_horizontalalignment(_ALIGNMENT[text.anchor])  # type: ignore[arg-type]
        label.set_transform(pixels)
        figure.add_artist(label)


def _lettering(text: str, size: float) -> dict[str, Any]:
    return {"fontproperties": _font(families_for(text), size), "parse_math": False, "usetex": False}


@cache
def _font(families: tuple[str, ...], size: float) -> FontProperties:
    return FontProperties(family=list(families), size=size)


def _artist(mark: Mark) -> Artist:
    style: dict[str, Any] = {"alpha": mark.opacity, "label": mark.name, "zorder": 2}
    style["snap"] = False if mark.size > 1 else None  # snapping would move dots off their line
    if mark.shape == "area":
        return PolyCollection(list(mark.points), facecolors=mark.color, linewidths=0, **style)
    style["color"] = mark.color
    if mark.shape in ("line", "dashes"):
        style |= {
            "linewidth": mark.size,
            "linestyle": (0, (3, 2)) if mark.shape == "dashes" else "-",
        }
        if len(mark.points) != 1:
            return LineCollection(list(mark.points), **style)
    else:
        ring = mark.shape == "ring"
        style |= {"linestyle": "", "marker": "D" if mark.shape == "diamond" else "o"}
        style |= {"ms": mark.size - 1.3 * ring, "mew": 1.3 * ring, "mfc": "none" if ring else None}
    return Line2D(mark.points[0, :, 0], mark.points[0, :, 1], **style)


def _add_axes(figure: Figure, pixels: Transform, placed: Placed) -> None:
    panel, plot = placed.panel, placed.plot
    to_fractions = pixels - figure.transFigure
    (left, bottom), (right, top) = to_fractions.transform(
        [(plot.left, plot.bottom), (plot.right, plot.top)]
    )
    axes = figure.add_axes((left, bottom, right - left, top - bottom), zorder=-1, label=panel.title)
    for mark in panel.marks:
        artist = _artist(mark)
        if isinstance(artist, Collection):
            axes.add_collection(artist, autolim=False)
        elif isinstance(artist, Line2D):
            axes.add_line(artist)
    for axis, drawn, set_scale, set_limits in (
        (panel.x, axes.xaxis, axes.set_xscale, axes.set_xlim),
        (panel.y, axes.yaxis, axes.set_yscale, axes.set_ylim),
    ):
        if axis.warp is LOG:
            set_scale("log")
        elif axis.warp is not LINEAR:
            set_scale("function", functions=tuple(axis.warp))
        set_limits(axis.start, axis.end)
        names = [tick.text for tick in axis.ticks]
        drawn.set_ticks([t.value for t in axis.ticks], names, **_lettering("".join(names), FONT))
        drawn.set_tick_params(length=0, pad=6, labelcolor=INK if axis.rows else MUTED)
        if axis.grid:
            drawn.grid(color=RULE, linewidth=1)
    axes.minorticks_off()
    axes.set_axisbelow(True)
    axes.spines[["left", "top", "right"]].set_visible(False)
    axes.spines["bottom"].set_color(RULE)
