"""Charts on the scale of the prediction: PDP, ICE, and observed against predicted."""

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.report.charts.view import Series, View
from mlflow_pseudo_odds.report.drawing.axis import response_axis
from mlflow_pseudo_odds.report.drawing.marks import (
    Mark,
    boxes,
    heights,
    level_line,
    paths,
    whiskers,
)
from mlflow_pseudo_odds.report.drawing.panel import Panel
from mlflow_pseudo_odds.report.drawing.style import GREY, INK
from mlflow_pseudo_odds.report.text import capitalised
from mlflow_pseudo_odds.results.curve import Observed
from mlflow_pseudo_odds.wording import count


def pdp_panel(view: View, centered: bool, ice: int | None) -> Panel:
    """The PDP over its first `ice` lines (None for all), or without any, over its band."""
    scale = view.scale
    behind, marks = [], []
    for series in view.series:
        output = series.output
        means = view.everywhere(output, "pdp")
        pdp = means - centered * output.pdp[view.reference]
        if output.ice[:ice]:
            lines = np.array(output.ice[:ice])
            lines -= centered * lines[:, [view.reference]]
            behind.append(row_lines(view, series, view.lines(view.along(lines), series.lane)))
        else:
            spread = view.along(output.pdp_centered_std if centered else output.pdp_std)
            behind.append(_band(view, series, pdp[: len(spread)], spread))
        if baseline := output.baseline:
            before = view.everywhere(baseline, "pdp") - centered * baseline.pdp[view.reference]
            marks += view.baseline_trace(before, series)
        tips = view.tips(means, scale.response)
        marks += view.trace(pdp, series.style, series.name or "average (PDP)", series.lane, tips)
    marks = behind + marks
    name = scale.response_noun(view.explained)
    if not centered:
        y = response_axis(heights(marks), scale, capitalised(name))
        return view.panel(capitalised(name), y, marks)
    # So that a feature that does nothing looks flat.
    at_reference = view.lead.pdp[view.reference]
    reach = 0.1 * scale.unit * float(scale.variance(at_reference))
    y = response_axis(np.append(heights(marks), [-reach, reach]), scale, "Change", centered=True)
    title = y.title.replace("Change", f"Change in {name}")
    return view.panel(title, y, [level_line(view.places.axis, 0), *marks])


def row_lines(view: View, series: Series, points: Floats) -> Mark:
    """A faint line for each row: the more there are, the fainter."""
    color = GREY if view.alone else series.style.color
    opacity = float(np.clip(2.2 / np.sqrt(len(points)), 0.04, 0.5))
    name = f"{count(len(points), 'row')} (ICE)" if view.alone else ""
    if points.shape[1] == 1:
        return Mark("dot", points.swapaxes(0, 1), color, 3, opacity, name=name)
    return Mark("line", points, color, 0.7, opacity, name=name)


def _band(view: View, series: Series, pdp: Floats, spread: Floats) -> Mark:
    if view.in_rows:
        x, half = view.x(series.lane)[: len(pdp)], 0.2 if view.alone else 0.07
        points = boxes(x - half, x + half, pdp - spread, pdp + spread)
    else:
        points = np.append(view.lines(pdp - spread), view.lines(pdp + spread)[:, ::-1], axis=1)
    name = "±1 std. dev." if view.alone else ""
    return Mark("area", points, series.style.color, opacity=0.16 if name else 0.1, name=name)


def observed_bins(view: View, series: Series) -> list[Observed]:
    """None where the output is not on the target's scale, so that it is never drawn against it."""
    bins = series.output.observed if view.provenance.predicts_target else []
    return [each for each in bins if each.value in view.places.place]


def observed_panel(view: View) -> Panel:
    scale, places = view.scale, view.places
    every = [each for series in view.series for each in observed_bins(view, series)]
    values = [v for b in every for v in (b.observed, b.predicted, b.low, b.high) if v is not None]
    y = response_axis(values, scale, capitalised(scale.observed_noun))
    marks = []
    for series in view.series:
        bins, (color, marker, dashes) = observed_bins(view, series), series.style
        x = view.x(series.lane)[[places.values.index(each.value) for each in bins]]
        tips = [
            f"{places.text[each.value]}: observed {scale.response(each.observed)}, "
            f"predicted {scale.response(each.predicted)}, {count(each.rows, 'row')}"
            for each in bins
        ]
        predicted, name = paths(x, [each.predicted for each in bins]), series.name or "predicted"
        if not view.in_rows:
            on_axis = predicted[:, x <= places.values_axis.end]
            marks.append(Mark("line", on_axis, color, 2, name=name, dashes=dashes))
        marks.append(Mark(marker, predicted, color, 8.5 if view.in_rows else 7, 1, tips, name))
        name = "observed" if all(each.low is None for each in bins) else "observed, 95%"
        observed = [(each.observed, each.low, each.high) for each in bins]
        marks += whiskers(x, observed, y, name, INK if view.alone else color, tips)
    title = f"{y.title} of {view.explained or 'the target'}, observed and predicted"
    return view.panel(title, y, marks, columns=[view.rows_column])
