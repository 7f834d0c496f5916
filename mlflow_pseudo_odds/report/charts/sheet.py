"""A whole image in pixels: a title, then panels side by side, each under its heading and key."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from mlflow_pseudo_odds.report.charts.layout import (
    FONT,
    Box,
    Placed,
    Spell,
    Text,
    height_of,
    place,
    width_of,
)
from mlflow_pseudo_odds.report.charts.panel import INK, MUTED, Mark, Panel, boxes, paths
from mlflow_pseudo_odds.report.text import shorten, wrap

_MARGIN = 22.0
_GUTTER = 30.0
_MOST_TITLE_LINES = 4


@dataclass
class Sheet:
    title: str
    width: float
    height: float = _MARGIN - 6
    texts: list[Text] = field(default_factory=list)
    swatches: list[Mark] = field(default_factory=list)
    panels: list[Placed] = field(default_factory=list)


def compose(
    title: str, subtitle: str, panels: Sequence[Panel], width: float, spell: Spell
) -> Sheet:
    sheet = Sheet(spell(title), width)
    _paragraph(sheet, sheet.title, 16, INK)
    _paragraph(sheet, spell(subtitle), 12, MUTED)
    for first in range(0, len(panels), 2):
        _row(sheet, list(panels[first : first + 2]), min(len(panels), 2), spell)
    sheet.height = round(sheet.height / 2) * 2 + 12  # a whole number of the image's pixels
    return sheet


def _row(sheet: Sheet, panels: list[Panel], columns: int, spell: Spell) -> None:
    room = (sheet.width - 2 * _MARGIN - _GUTTER * (columns - 1)) / columns
    widths, first, last = [room, room], panels[0], panels[-1]
    if last is not first and first.y.rows and first.x.grid and first.y.ticks == last.y.ticks:
        # The two share their rows, so the first names them for both.
        unnamed = [tick._replace(text="") for tick in last.y.ticks]
        panels[-1] = replace(last, y=replace(last.y, ticks=unnamed, title=""))
        widths = [room * 1.2, room * 0.8]
    spans = list(zip(panels, [_MARGIN, _MARGIN + widths[0] + _GUTTER], widths, strict=False))
    top = max(_heading(sheet, panel, left, width, spell) for panel, left, width in spans) + 10
    sheet.height = top + max(height_of(panel, 280) for panel in panels)
    for panel, left, width in spans:
        sheet.panels.append(place(panel, Box(left, top, left + width, sheet.height), spell))


def _paragraph(sheet: Sheet, text: str, size: float, color: str) -> None:
    lines = wrap(text, (sheet.width - 2 * _MARGIN) / size)
    if len(lines) > _MOST_TITLE_LINES:
        lines = [*lines[: _MOST_TITLE_LINES - 1], lines[_MOST_TITLE_LINES - 1][:-1] + "…"]
    for line in lines:
        sheet.height += size * 1.35
        sheet.texts.append(Text(_MARGIN, sheet.height, line, color, size=size))
    sheet.height += 2 if lines else 0


def _heading(sheet: Sheet, panel: Panel, left: float, room: float, spell: Spell) -> float:
    """Adds the panel's title and key, and returns where they end."""
    y = sheet.height + 14
    for line in wrap(shorten(spell(panel.title), 1.7 * room / 12), room / 12):
        y += 16
        sheet.texts.append(Text(left, y, line, INK, size=12))
    x = left + room
    for mark in panel.key:
        name = shorten(spell(mark.name), (room - 20) / FONT)
        wide = 14 if mark.shape in ("line", "dashes") else 10
        if x + wide + 4 + width_of(name) > left + room:
            x, y = left, y + 17
        sheet.swatches.append(_swatch(mark, x, y - 4, wide))
        sheet.texts.append(Text(x + wide + 4, y, name))
        x += wide + 4 + width_of(name) + 12
    return y


def _swatch(mark: Mark, x: float, y: float, wide: float) -> Mark:
    if mark.shape == "area":
        return replace(mark, points=boxes(x, x + wide, y - 5, y + 5))
    points = paths([x, x + wide] if mark.shape in ("line", "dashes") else x + wide / 2, y)
    return replace(mark, points=points, opacity=max(mark.opacity, 0.7))
