"""A panel on matplotlib Axes, with a title, labels and a legend, for the user to change."""

import io
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.report.drawing import fonts, layout
from mlflow_pseudo_odds.report.drawing.axis import LINEAR, LOG, Axis
from mlflow_pseudo_odds.report.drawing.marks import Mark
from mlflow_pseudo_odds.report.drawing.panel import Panel, Picture
from mlflow_pseudo_odds.report.drawing.style import INK, MUTED, RING_WIDTH, RULE, WHITE
from mlflow_pseudo_odds.report.text import shorten_apart

_POINTS = 0.82  # to each pixel of a layout
_INCHES = _POINTS / 72
_TEXT_SHARE = 0.88  # of a line's room: at a low dpi, letters grow to whole pixels
_MARKERS = {"dot": "o", "ring": "o", "diamond": "D", "square": "s", "triangle": "^", "wedge": "v"}


class Chart(Figure):
    """A figure that a notebook shows without `%matplotlib` or pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=180)
        return image.getvalue(), {"width": round(self.get_figwidth() * 90)}


def figure_of(picture: Picture, ax: Axes | None = None) -> Figure:
    """A new figure of the whole picture, or the figure of `ax` with the first panel drawn there."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise PseudoOddsError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
        _draw(picture.panels[0], ax)
        return ax.figure.figure  # the Axes may lie in a subfigure
    columns = min(len(picture.panels), 2)
    rows = -(-len(picture.panels) // columns)
    width = layout.picture_width(picture) * (1.0 if columns == 1 else 1.7)
    heading = fonts.paragraph(picture.title, _TEXT_SHARE * width, 15)
    note = fonts.paragraph(picture.note, _TEXT_SHARE * width, fonts.SIZE)
    height = rows * (max(layout.plot_height(panel, 240) for panel in picture.panels) + 110)
    height += 19 * len(heading) + 14 * len(note)
    with matplotlib.style.context("default"):
        figure = Chart((width * _INCHES, height * _INCHES), 130, layout="constrained")
        left = {"x": 0.012, "ha": "left"}
        figure.suptitle("\n".join(heading), **left, **_lettering(" ".join(heading), INK, 15))
        figure.supxlabel("\n".join(note), **left, **_lettering(" ".join(note), MUTED))
        every = [figure.add_subplot(rows, columns, n + 1) for n in range(len(picture.panels))]
        for panel, axes in zip(picture.panels, every, strict=True):
            _draw(panel, axes)
    return figure


def _draw(panel: Panel, ax: Axes) -> None:
    panel = layout.shortened(panel.spelt(fonts.drawable), _size(ax)[0] * 1.1)
    artists = {id(mark): _add(ax, mark) for mark in panel.marks if mark.points.size}
    for name, axis in (("x", panel.x), ("y", panel.y)):
        _set_axis(ax, name, axis)
    ax.minorticks_off()
    ax.set_axisbelow(True)
    ax.tick_params(length=0, pad=5)
    ax.spines[["left", "top", "right"]].set_visible(False)
    ax.spines["bottom"].set_color(RULE)
    if engine := ax.figure.figure.get_layout_engine():  # what fits depends on the room left
        engine.execute(ax.figure.figure)

    width, height = _size(ax)
    plot_width = max(width - layout.columns_width(panel.columns), width / 4)
    frame = layout.Frame(panel, layout.Box(0, 0, plot_width, height))
    _set_ticks(ax.xaxis, frame.x_ticks, panel.x)
    if frame.slants:
        for name_of_column in ax.get_xticklabels():
            name_of_column.set(rotation=layout.SLANT, ha="right", rotation_mode="anchor")
    _set_ticks(ax.yaxis, frame.y_ticks, panel.y)
    ax.set_xlim(panel.x.start, panel.x.at(width / plot_width))  # the columns stay inside the Axes
    _add_words(ax, frame)
    key = {name: tuple(artists[id(mark)] for mark in marks) for name, marks in panel.key.items()}
    _add_heading(ax, panel, key)


def _size(ax: Axes) -> Any:
    """In the pixels of a layout."""
    return np.array(ax.bbox.size) / ax.figure.dpi / _INCHES


def _lettering(text: str, color: str, size: float = fonts.SIZE) -> dict[str, Any]:
    """Users' text stays text, in whichever fonts have its letters."""
    families = dict.fromkeys([fonts.MAIN_FAMILY, *filter(None, map(fonts.family_with, text))])
    plain = {"parse_math": False, "usetex": False}
    return {"fontfamily": list(families), "fontsize": size * _POINTS, "color": color, **plain}


def _add(ax: Axes, mark: Mark) -> Artist:
    style: dict[str, Any] = {"alpha": mark.opacity, "label": mark.name or None, "zorder": 2}
    if mark.shape == "area":
        areas = PolyCollection(list(mark.points), facecolors=mark.color, linewidths=0, **style)
        return ax.add_collection(areas, autolim=False)
    style["color"] = mark.color
    if mark.shape == "line":
        dashes = (0, np.divide(mark.dashes, mark.size).tolist()) if mark.dashes else "-"
        style |= {"linewidth": mark.size * _POINTS, "linestyle": dashes}
        if len(mark.points) != 1:
            return ax.add_collection(LineCollection(list(mark.points), **style), autolim=False)
    else:
        edge = RING_WIDTH if mark.shape == "ring" else 0
        style |= {"linestyle": "", "marker": _MARKERS[mark.shape], "mew": edge * _POINTS}
        style |= {"ms": (mark.size - edge) * _POINTS, "mfc": WHITE if edge else mark.color}
    return ax.plot(*mark.points[0].T, scalex=False, scaley=False, **style)[0]


def _set_axis(ax: Axes, name: str, axis: Axis) -> None:
    if axis.warp is not LINEAR:
        warp = {} if axis.warp is LOG else {"functions": tuple(axis.warp)}
        getattr(ax, f"set_{name}scale")("function" if warp else "log", **warp)
    drawn = getattr(ax, f"{name}axis")
    _set_ticks(drawn, axis.ticks, axis)
    ax.set(**{f"{name}lim": (axis.start, axis.end)})
    drawn.set_label_text(axis.title, **_lettering(axis.title, INK))
    drawn.grid(color=RULE, linewidth=_POINTS) if axis.grid else drawn.grid(False)


def _set_ticks(drawn: Any, ticks: Any, axis: Axis) -> None:
    names = [tick.text for tick in ticks]
    lettering = _lettering("".join(names), INK if axis.named else MUTED)
    drawn.set_ticks([tick.value for tick in ticks], names, **lettering)


def _add_words(ax: Axes, frame: layout.Frame) -> None:
    def add(text: str, color: str, at: Any, offset: Any, **style: Any) -> None:
        style = {"ha": "center", "va": "center_baseline"} | _lettering(text, color) | style
        offset = tuple(np.multiply(offset, _POINTS))
        ax.annotate(text, at, offset, textcoords="offset points", **style).set_in_layout(False)

    for label, box in frame.labels():
        across = (box.left + box.right) / 2 - frame.across(label.x)
        up = frame.down(label.y) - (box.top + box.bottom) / 2
        ground = {"facecolor": WHITE, "linewidth": 0, "pad": 1}
        add(label.text, label.color, label[:2], (across, up), bbox=ground)
    for place, column in enumerate(frame.panel.columns):
        edge = -layout.columns_width(frame.panel.columns[place + 1 :])
        add(column.heading, MUTED, (1, 1), (edge, 7), xycoords="axes fraction", ha="right")
        in_rows = {"xycoords": ax.get_yaxis_transform(), "ha": "right"}
        for row, text in enumerate(column.texts):
            add(text, column.color, (1, row), (edge, 0), **in_rows)


def _add_heading(ax: Axes, panel: Panel, key: dict[str, tuple[Artist, ...]]) -> None:
    """The legend goes between the title and the plot, where it hides nothing."""
    width = _size(ax)[0]
    above = layout.LINE if panel.columns else 0.0
    if key:
        names = shorten_apart(list(key), width - 40, fonts.width_of)
        widths = [fonts.width_of(name) + 42 for name in names]
        columns = len(names) if sum(widths) <= width else max(int(width / max(widths)), 1)
        legend = ax.legend(
            list(key.values()),
            ["name"] * len(key),  # it would leave out a name that starts with an underscore
            loc="lower left",
            bbox_to_anchor=(0, 1 + above / _size(ax)[1]),
            ncols=columns,
            fontsize=fonts.SIZE * _POINTS,
            frameon=False,
            borderaxespad=0,
            columnspacing=1.2,
            handletextpad=0.5,
        )
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=name, **_lettering(name, MUTED))
        for handle in legend.legend_handles:
            if isinstance(handle, Line2D):  # one faint line alone could not be seen
                handle.set_alpha(1)
        above += 17 * -(-len(names) // columns) + 4
    title = "\n".join(fonts.paragraph(panel.title, _TEXT_SHARE * width, 12.5, most=2))
    lettering = _lettering(panel.title, INK, 12.5)
    ax.set_title(title, loc="center", x=0, ha="left", pad=(above + 6) * _POINTS, **lettering)
