"""Charts on the scale of the prediction: PDP, ICE, and observed against predicted."""

from dataclasses import replace
from typing import Any

import numpy as np

from mlflow_pseudo_odds.report.charts.axes import Axis, plain_text, signed_text, value_axis
from mlflow_pseudo_odds.report.charts.panel import (
    GREY,
    INK,
    MUTED,
    Mark,
    Panel,
    level_line,
    paths,
)
from mlflow_pseudo_odds.report.charts.view import View, lanes
from mlflow_pseudo_odds.report.text import capitalised
from mlflow_pseudo_odds.results.curve import Output
from mlflow_pseudo_odds.results.summary import Provenance
from mlflow_pseudo_odds.wording import count, value_text


def response_name(provenance: Provenance, event: str) -> str:
    if provenance.task == "regression":
        return f"predicted {provenance.target}" if provenance.target else "prediction"
    return f"share predicted as {event}" if provenance.labels_only else f"probability of {event}"


def response_axis(values: Any, regression: bool, centered: bool = False, floor: float = 0) -> Axis:
    """Probabilities in percent, and their changes in percentage points."""
    text = signed_text if centered else plain_text
    if regression:
        return value_axis(values, text, floor=floor)
    unit = "" if centered else "%"
    axis = value_axis(values, lambda p: text(100 * p) + unit, 0.2 * np.abs(values).max(), floor)
    return replace(axis, ticks=[t for t in axis.ticks if centered or 0 <= t.value <= 1])


def pdp_panel(view: View, centered: bool = True, band: bool = True, ice: int | None = 0) -> Panel:
    """The PDP, over its band and the first `ice` lines (None for all) of each class."""
    behind, marks = [], []
    for (output, color, name), lane in zip(view.series, lanes(len(view.outputs)), strict=True):
        origin = output.pdp[view.reference] if centered else 0.0
        pdp = view.along(output.pdp) - origin
        if output.ice[:ice]:
            behind.append(_ice_lines(view, output, centered, ice, color, lane))
        if band:
            spread = view.along(output.pdp_centered_std if centered else output.pdp_std)
            key = "±1 std. dev." if view.alone else ""
            behind.append(view.band(pdp - spread, pdp + spread, color, key, lane))
        if baseline := output.baseline:
            start = baseline.pdp[view.reference] if centered else 0.0
            missing = baseline.missing.pdp - start if baseline.missing else None
            tint = MUTED if view.alone else color
            marks += view.baseline_trace(view.along(baseline.pdp) - start, missing, tint, lane)
        means = view.along(output.pdp).tolist() + ([output.missing.pdp] if output.missing else [])
        tips = view.tips([view.voice.response(mean) for mean in means])
        missing = output.missing.pdp - origin if output.missing else None
        marks += view.trace(pdp, missing, color, name or "average (PDP)", tips, lane)
    marks = behind + marks
    y = _axis_over(view, marks, centered)
    if centered:
        marks.insert(0, level_line(view.axis, 0))
    return view.panel(_pdp_title(view, centered), y, marks)


def _pdp_title(view: View, centered: bool) -> str:
    name = response_name(view.provenance, view.event)
    if not centered:
        return capitalised(name)
    points = "" if view.scale.regression else ", in points"
    return f"Change in {name}{points}"


def _ice_lines(
    view: View, output: Output, centered: bool, most: int | None, color: str, lane: float
) -> Mark:
    lines = np.array(output.ice[:most])
    if centered:
        lines = lines - lines[:, [view.reference]]
    x = view.x + lane if view.in_rows else view.x
    return row_lines(x, view.along(lines), GREY if view.alone else color, view.alone)


def row_lines(x: np.ndarray, lines: np.ndarray, color: str, named: bool) -> Mark:
    """A faint line for each row: the more there are, the fainter."""
    opacity = float(np.clip(2.2 / np.sqrt(len(lines)), 0.04, 0.5))
    name = f"{count(len(lines), 'row')} (ICE)" if named else ""
    if len(x) == 1:
        return Mark("dot", paths(x, lines[:, 0]), color, 3, opacity, name=name)
    return Mark("line", paths(x, lines), color, 0.7, opacity, name=name)


def observed_panel(view: View) -> Panel:
    marks = []
    for (output, color, name), lane in zip(view.series, lanes(len(view.outputs)), strict=True):
        bins = [(x, b) for b in output.observed if (x := view.place(b.value)) is not None]
        x = np.array([place for place, _ in bins]) + (lane if view.in_rows else 0)
        predicted = paths(x, [b.predicted for _, b in bins])
        tips = [
            f"{value_text(b.value, view.curve.kind)}: observed {view.voice.response(b.observed)}, "
            f"predicted {view.voice.response(b.predicted)}, {count(b.rows, 'row')}"
            for _, b in bins
        ]
        if not view.in_rows:
            marks.append(
                Mark("line", predicted[:, [b.value is not None for _, b in bins]], color, 2)
            )
        observed = paths(x, [b.observed for _, b in bins])
        marks.append(Mark("ring", observed, INK if view.alone else color, 9, 1, tips, "observed"))
        marks.append(Mark("dot", predicted, color, 6, 1, tips, name or "predicted"))
    what = view.provenance.target or "target"
    what = f"Mean {what}" if view.scale.regression else f"Rate of {view.event}"
    y = _axis_over(view, marks, centered=False)
    return view.panel(f"{what}, observed and predicted", y, marks, columns=[view.rows_column])


def has_observed(view: View) -> bool:
    return any(view.place(b.value) is not None for b in view.lead.observed)


def _axis_over(view: View, marks: list[Mark], centered: bool) -> Axis:
    values = np.concatenate([mark.points[..., 1].ravel() for mark in marks])
    if centered:  # so that a feature that does nothing looks flat
        reach = 0.1 * view.scale.unit if view.scale.regression else 0.1 * max(view.lead.pdp)
        values = np.append(values, [-reach, reach])
    return response_axis(values, view.scale.regression, centered, view.floor)
