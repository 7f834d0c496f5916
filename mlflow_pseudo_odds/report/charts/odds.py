"""The odds curve: of the model and its baseline, or of each subgroup."""

from collections.abc import Sequence

import numpy as np

from mlflow_pseudo_odds.report.charts.axes import Array, Axis, effect_axis
from mlflow_pseudo_odds.report.charts.panel import (
    BLUE,
    INK,
    MUTED,
    PURPLE,
    SERIES,
    Column,
    Label,
    Mark,
    Panel,
    level_line,
    paths,
)
from mlflow_pseudo_odds.report.charts.response import pdp_panel
from mlflow_pseudo_odds.report.charts.view import View, lanes
from mlflow_pseudo_odds.report.text import shorten
from mlflow_pseudo_odds.wording import count, value_text


def main_panels(view: View, ice: int) -> list[Panel]:
    """The odds with the PDP alongside. Without odds, the PDP alone, as the shares themselves."""
    has_odds = view.lead.pseudo_odds is not None
    pdp = pdp_panel(view, centered=has_odds, band=view.alone, ice=ice if view.alone else 0)
    return [odds_panel(view), pdp] if has_odds else [pdp]


def odds_panel(view: View) -> Panel:
    marks = _sampling_band(view)
    for (output, color, name), lane in zip(view.series, lanes(len(view.outputs)), strict=True):
        if baseline := output.baseline:
            missing = baseline.missing.pseudo_odds if baseline.missing else None
            tint = MUTED if view.alone else color
            marks += view.baseline_trace(view.along(baseline.pseudo_odds), missing, tint, lane)
        odds = view.along(output.pseudo_odds)
        missing = output.missing.pseudo_odds if output.missing else None
        tips = view.tips(_sizes(view, odds, missing))
        name = name or ("this model" if baseline else "")
        marks += view.trace(odds, missing, color, name, tips, lane)
    return _panel(view, _title(view), marks, annotated=view.alone)


def groups_panel(view: View) -> Panel:
    """Of the lead class, for as many of the largest groups as there are colours."""
    every = view.lead.groups
    least = sorted((group.rows for group in every), reverse=True)[: len(SERIES)][-1]
    groups = [group for group in every if group.rows >= least][: len(SERIES)]
    marks = []
    for group, color, lane in zip(groups, SERIES, lanes(len(groups)), strict=False):
        name = value_text(group.group, "categorical")
        odds, missing = view.along(group.pseudo_odds), group.missing_odds_ratio
        places = [*(view.texts[i] for i in view.shown), "missing"]
        sizes = _sizes(view, odds, missing)
        tips = [f"{name}, {at}: {size}" for at, size in zip(places, sizes, strict=False)]
        key = f"{name} ({count(group.rows, 'row')})"
        marks += view.trace(odds, missing, color, key, tips, lane)
    by = view.provenance.options.get("by", "group")
    some = f", the {len(groups)} largest of {len(every)} groups" if len(every) > len(groups) else ""
    what = "Effect" if view.scale.regression else f"Odds of {view.voice.event}"
    return _panel(view, f"{what} by {by}{some}", marks, annotated=False)


def _title(view: View) -> str:
    against = (
        f"against {shorten(view.texts[view.reference], 14) if view.in_rows else 'the reference'}"
    )
    if view.scale.regression:
        return f"Effect on {view.provenance.target or 'the prediction'}, {against}"
    return f"Odds of {view.event}, {against}"


def _panel(view: View, title: str, marks: list[Mark], annotated: bool) -> Panel:
    y = effect_axis(
        np.concatenate([m.points[..., 1].ravel() for m in marks]), view.scale, view.floor
    )
    no_effect = view.scale.figure(0)
    marks = [level_line(view.axis, no_effect), *marks]
    if view.in_rows:
        return view.panel(title, y, marks, columns=_columns(view, annotated))
    reference = view.x[view.reference]
    marks += _reference_marks(reference, no_effect, y)
    labels = [Label(reference, no_effect, f"reference {view.texts[view.reference]}", MUTED)]
    if annotated:
        labels += _landmarks(view)
        compared = _compared_values(view, {label.x for label in labels})
        points = paths([label.x for label in compared], [label.y for label in compared])
        marks.append(Mark("dot", points, BLUE, 7))
        labels += compared
    return view.panel(title, y, marks, labels)


def _compared_values(view: View, labelled: set[float]) -> list[Label]:
    """The two values of the headline, so that the title can be checked against the curve."""
    grid, odds = view.curve.grid, view.along(view.lead.pseudo_odds)
    ends = [grid.index(end) for end in (view.lead.from_value, view.lead.to_value) if end in grid]
    return [
        Label(view.x[i], odds[i], view.texts[i], BLUE) for i in ends if view.x[i] not in labelled
    ]


def _sizes(view: View, odds: Array, missing: float | None) -> Sequence[str]:
    return [view.voice.size(figure) for figure in [*odds.tolist(), missing] if figure is not None]


def _sampling_band(view: View) -> list[Mark]:
    """Two standard errors. A curve's errors add up step by step away from the reference."""
    if not view.alone or not view.lead.standard_errors:
        return []
    errors = np.array(view.lead.standard_errors)
    if view.curve.kind != "categorical":
        variances = np.cumsum(errors**2)
        errors = np.sqrt(np.abs(variances - variances[view.reference]))
    effects = view.scale.effect(view.lead.pseudo_odds)
    if errors.max() < 0.004 * max(np.ptp(effects), view.scale.threshold(1.5)):
        return []  # it would hide behind the line
    low, high = (view.along(view.scale.figure(effects + way * errors)) for way in (-2, 2))
    return [view.band(low, high, view.series[0][1], "row-sampling noise")]


def _reference_marks(x: float, no_effect: float, y: Axis) -> list[Mark]:
    return [
        Mark("line", paths(x, [y.start, no_effect]), MUTED, 0.8, opacity=0.5),
        Mark("dot", paths(x, no_effect), INK, 7),
    ]


def _landmarks(view: View) -> list[Label]:
    """Missing, then the highest and lowest points where they stand out."""
    lead, odds = view.lead, view.along(view.lead.pseudo_odds)
    labels = []
    if lead.missing and (missing := lead.missing.pseudo_odds) is not None:
        labels.append(Label(view.missing_x, missing, view.voice.size(missing), PURPLE))
    effects = view.scale.effect(odds)
    notable = max(view.scale.threshold(1.05), 0.1 * np.ptp(effects))
    for extreme in (effects.max(), effects.min()):
        # On a plateau, the end nearest the reference is where the curve gets there.
        ties = np.flatnonzero(np.abs(effects - extreme) <= view.scale.rounding)
        i = ties[np.abs(ties - view.reference).argmin()]
        if abs(extreme) > notable:
            labels.append(
                Label(view.x[i], odds[i], f"{view.voice.size(odds[i])} at {view.texts[i]}")
            )
    return labels


def _columns(view: View, annotated: bool) -> list[Column]:
    if not annotated:
        return [view.rows_column]
    missing = view.lead.missing.pseudo_odds if view.lead.missing else None
    sizes = list(_sizes(view, view.along(view.lead.pseudo_odds), missing))
    sizes[view.shown.index(view.reference)] = "ref."
    return [Column("effect" if view.scale.regression else "odds", sizes, INK), view.rows_column]
