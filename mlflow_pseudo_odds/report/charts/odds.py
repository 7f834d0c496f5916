"""The odds curve of the model, with its baseline's and with what the outcomes say."""

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.report.charts.view import View
from mlflow_pseudo_odds.report.drawing.axis import effect_axis
from mlflow_pseudo_odds.report.drawing.marks import Mark, heights, level_line, paths, whiskers
from mlflow_pseudo_odds.report.drawing.panel import Column, Label, Panel
from mlflow_pseudo_odds.report.drawing.style import BLUE, MUTED, PURPLE
from mlflow_pseudo_odds.report.entry import OUTCOMES, THE_MODEL, outcomes_text
from mlflow_pseudo_odds.report.text import capitalised, shorten
from mlflow_pseudo_odds.wording import named


def odds_panel(view: View) -> Panel:
    scale, places = view.scale, view.places
    marks = []
    for series in view.series:
        if baseline := series.output.baseline:
            marks += view.baseline_trace(view.everywhere(baseline, "pseudo_odds"), series)
        odds = view.everywhere(series.output, "pseudo_odds")
        tips = view.tips(odds, scale.size)
        marks += view.trace(odds, series.style, series.name or THE_MODEL, series.lane, tips)
    lines = [
        line
        for line in (view.lead.table if view.alone else [])
        if line.outcomes_estimate is not None and line.value in places.place
    ]
    estimates = [(line.outcomes_estimate, line.outcomes_low, line.outcomes_high) for line in lines]
    y = effect_axis(heights(marks), scale, [each[1:] for each in estimates])
    x = [places.place[line.value] for line in lines]
    tips = [f"{places.text[at.value]}: {outcomes_text(scale, at)} by the outcomes" for at in lines]
    marks += whiskers(x, estimates, view.floored(y), OUTCOMES, tips=tips)
    neutral = scale.figure(0)
    marks = [level_line(places.axis, neutral), *marks]
    reference = places.text[view.curve.reference]
    against = named(view.curve.feature, reference)
    title = f"{capitalised(scale.quantity(view.explained))}, against {shorten(against, 40)}"
    if view.in_rows:
        return view.panel(title, y, marks, columns=_columns(view))
    at_reference = places.place[view.curve.reference]
    labels = [Label(at_reference, neutral, f"reference {reference}", MUTED)]
    if view.alone:
        odds = view.everywhere(view.lead, "pseudo_odds")
        labels = _landmarks(view, odds) + labels
        ends = _compared_values(view, odds)
        marks.append(Mark("dot", paths([end.x for end in ends], [end.y for end in ends]), BLUE, 7))
        labels += [end for end in ends if all(end[:2] != label[:2] for label in labels)]
    marks.append(Mark("ring", paths(at_reference, neutral), BLUE, 9))
    return view.panel(title, y, marks, labels)


def _compared_values(view: View, odds: Floats) -> list[Label]:
    """The two values of the headline, so that it can be checked against the curve."""
    ends = {view.lead.from_value, view.lead.to_value} - {None}
    places = view.places
    return [
        Label(places.x[i], odds[i], places.texts[i], BLUE)
        for i, value in enumerate(places.values)
        if value in ends
    ]


def _landmarks(view: View, odds: Floats) -> list[Label]:
    """The figures aside, the steps, and the highest and lowest points where they stand out."""
    scale, places, lead = view.scale, view.places, view.lead
    labels = [
        Label(x, figure, scale.size(figure), PURPLE)
        for x, figure in zip(places.x[places.ordinary :], odds[places.ordinary :], strict=True)
    ]
    effects = scale.effect(odds[: places.ordinary])
    notable = max(scale.threshold(1.05), 0.1 * np.ptp(effects))
    for way, stored in ((1, lead.odds_max_at), (-1, lead.odds_min_at)):
        on_curve = stored in view.curve.grid
        i = places.values.index(stored) if on_curve else scale.first_highest(way * effects)
        if abs(effects[i]) > notable:
            text = f"{scale.size(odds[i])} at {places.texts[i]}"
            labels.append(Label(places.x[i], odds[i], text, BLUE, under=way < 0))
    for box in filter(lambda box: box.is_step, lead.rectangles):
        ends = [places.values.index(value) for value in (box.left, box.right)]
        middle = scale.figure(effects[ends].mean())
        text = f"step at {places.text[box.right]}"
        labels.append(Label(places.place[box.right], middle, text, BLUE))
    return labels


def _columns(view: View) -> list[Column]:
    if not view.alone:
        return [view.rows_column]
    sizes = [view.scale.size(figure) for figure in view.everywhere(view.lead, "pseudo_odds")]
    sizes[view.order.index(view.reference)] = "ref."
    return [Column("model", sizes, BLUE), view.rows_column]
