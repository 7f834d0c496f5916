"""The forest plot: a dot for the model's figure, and a whisker for the outcomes' interval."""

from collections.abc import Sequence

from mlflow_pseudo_odds.report.drawing.axis import Axis, effect_axis, response_axis, row_axis
from mlflow_pseudo_odds.report.drawing.marks import Mark, level_line, paths, whiskers
from mlflow_pseudo_odds.report.drawing.panel import Column, Panel
from mlflow_pseudo_odds.report.drawing.style import BLUE, INK, SKY
from mlflow_pseudo_odds.report.entry import OUTCOMES, Entry
from mlflow_pseudo_odds.report.text import capitalised, shorten_apart
from mlflow_pseudo_odds.results.result import Result


def forest_axis(result: Result, rows: Sequence[Entry]) -> Axis:
    scale = result.scale
    dots = [dot for row in rows for dot in row.dots]
    if rows[0].no_effect is None:
        return response_axis(dots, scale, capitalised(scale.figure_noun))
    return effect_axis(dots, scale, [row.interval for row in rows if row.interval])


def overview_panel(result: Result, rows: Sequence[Entry]) -> Panel:
    names, axis = row_axis([row.feature for row in rows], "Feature"), forest_axis(result, rows)
    marks = [] if rows[0].no_effect is None else [level_line(names, rows[0].no_effect)]
    dots = [(i, dot) for i, row in enumerate(rows) for dot in row.dots]
    places = paths([i for i, _ in dots], [dot for _, dot in dots])
    marks.append(Mark("dot", places, SKY, 11, name=rows[0].dots_name))
    checked = {
        i: (r.output.outcomes_estimate, *r.interval) for i, r in enumerate(rows) if r.interval
    }
    marks += whiskers(list(checked), list(checked.values()), axis, OUTCOMES)
    classes = [row.class_text for row in rows if result.summary.provenance.classes[1:]]
    columns = [
        Column("class", shorten_apart(classes, 18)),
        Column("comparing", [" ".join(row.sides(18)) for row in rows]),
        Column("model", [row.figure for row in rows], BLUE),
        Column("outcomes", [row.outcomes for row in rows], INK),
        Column("whole curve", [row.output.support or "" for row in rows]),
    ]
    filled = [column for column in columns if any(column.texts)]
    return Panel(axis.title, names, axis, marks, columns=filled).turned()
