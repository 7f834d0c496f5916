"""The odds curves of the subgroups, for a view's lead class."""

from dataclasses import replace

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.report.charts.view import View
from mlflow_pseudo_odds.report.drawing.axis import effect_axis
from mlflow_pseudo_odds.report.drawing.marks import Mark, heights, lanes, level_line
from mlflow_pseudo_odds.report.drawing.panel import Panel
from mlflow_pseudo_odds.report.drawing.style import GREY, SERIES
from mlflow_pseudo_odds.report.text import capitalised
from mlflow_pseudo_odds.results.curve import Group, Output
from mlflow_pseudo_odds.wording import count, value_text

_MOST_LINES_TOGETHER = 3


def drawn_groups(output: Output) -> list[Group]:
    """Those that the story names, then the largest, for as many as there are styles."""
    ranked = sorted(output.groups, key=lambda g: (g.group not in output.groups_cited, -g.rows))
    return [group for group in output.groups if any(group is g for g in ranked[: len(SERIES)])]


def groups_title(view: View) -> str:
    drawn, every = len(drawn_groups(view.lead)), len(view.lead.groups)
    some = f", {drawn} of {every} groups" if every > drawn else ""
    return f"{capitalised(view.scale.quantity(view.explained))} by {view.provenance.by}{some}"


def groups_panel(view: View) -> Panel:
    """All of them in one chart."""
    groups = drawn_groups(view.lead)
    marks = []
    for group, style, lane in zip(groups, SERIES, lanes(len(groups)), strict=False):
        odds = _odds(view, group)
        tips = [
            f"{_name(group)}, {place}: {view.scale.size(figure)}"
            for place, figure in zip(view.places.texts, np.nan_to_num(odds), strict=True)
        ]
        marks += view.trace(odds, style, _name(group), lane, tips)
    y = effect_axis(heights(marks), view.scale)
    marks.insert(0, level_line(view.places.axis, view.scale.figure(0)))
    return replace(view.panel(groups_title(view), y, marks), lanes=len(groups))


def panel_for_each_group(view: View) -> list[Panel]:
    """Each against all the rows, on the same axes. None where one chart keeps them apart."""
    groups = drawn_groups(view.lead)
    if view.in_rows or len(groups) <= _MOST_LINES_TOGETHER:
        return []
    every = view.along(view.lead.pseudo_odds)
    figures = np.concatenate([every, *(_odds(view, group) for group in groups)])
    x, y = view.places.axis, effect_axis(figures[~np.isnan(figures)], view.scale)
    behind = [level_line(x, view.scale.figure(0)), *view.places.divider(y)]
    behind.append(Mark("line", view.lines(every), GREY, 1.2, name="all rows"))
    panels = []
    for group in groups:
        is_cited = group.group in view.lead.groups_cited
        style = SERIES[is_cited]._replace(dashes=())
        name = "named above" if is_cited else "the group"
        line, _, *aside = view.trace(_odds(view, group), style, name, None)
        panels.append(Panel(_name(group), x, y, [*behind, line, *aside]))
    return panels


def _name(group: Group) -> str:
    return f"{value_text(group.group, 'categorical')} ({count(group.rows, 'row')})"


def _odds(view: View, group: Group) -> Floats:
    aside = view.places.values[view.places.ordinary :]
    figures = [group.missing_odds_ratio if value is None else None for value in aside]
    return np.append(view.along(group.pseudo_odds), np.array(figures, dtype=float))
