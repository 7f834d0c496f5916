"""The forest plot of the most important features."""

from collections.abc import Sequence

import numpy as np

from mlflow_pseudo_odds.report.charts.axes import Axis, effect_axis, row_axis
from mlflow_pseudo_odds.report.charts.panel import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    PURPLE,
    Column,
    Mark,
    Panel,
    level_line,
    paths,
)
from mlflow_pseudo_odds.report.charts.response import response_axis
from mlflow_pseudo_odds.report.headlines import Headline, headings
from mlflow_pseudo_odds.results.result import Result


def forest_axis(result: Result, rows: Sequence[Headline]) -> Axis:
    figures = [figure for row in rows for figure in (*(row.span or ()), row.missing)]
    known = [figure for figure in figures if figure is not None] or [result.scale.figure(0)]
    if result.summary.provenance.labels_only:
        return response_axis(known, regression=False)
    return effect_axis(known, result.scale)


def span_color(span: tuple[float, float]) -> str:
    return BLUE if span[1] >= span[0] else ORANGE


def overview_panel(result: Result, rows: Sequence[Headline]) -> Panel:
    provenance = result.summary.provenance
    names, titles = row_axis([row.feature for row in rows]), headings(result)
    marks = [] if provenance.labels_only else [level_line(names, result.scale.figure(0))]
    for color, name in ((BLUE, "higher"), (ORANGE, "lower")):
        spans = [(i, *r.span) for i, r in enumerate(rows) if r.span and span_color(r.span) == color]
        if spans:
            table = np.array(spans)
            marks.append(Mark("line", paths(table[:, :1], table[:, 1:]), color, 2))
            name = "" if provenance.labels_only else name
            marks.append(Mark("dot", paths(table[:, 0], table[:, 2]), color, 9, name=name))
    if missing := [(i, row.missing) for i, row in enumerate(rows) if row.missing is not None]:
        name = "missing" if provenance.labels_only else "missing, against the reference"
        marks.append(Mark("diamond", paths(*np.array(missing).T), PURPLE, 6, name=name))
    columns = [
        Column(titles.figure.lower(), [row.figure for row in rows], INK),
        Column(titles.values.lower(), [row.values for row in rows], MUTED, "start"),
    ]
    if provenance.task == "multiclass":
        columns.append(Column("class", [row.class_text for row in rows], MUTED, "start"))
    return Panel("", names, forest_axis(result, rows), marks, columns=columns).turned()
