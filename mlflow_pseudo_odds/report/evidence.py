"""A feature's section for one class: its charts, its figures and what was found about it."""

from dataclasses import dataclass
from typing import Literal

from mlflow_pseudo_odds.report.charts.odds import groups_panel, main_panels
from mlflow_pseudo_odds.report.charts.panel import Panel
from mlflow_pseudo_odds.report.charts.published import published_panel
from mlflow_pseudo_odds.report.charts.response import has_observed, observed_panel
from mlflow_pseudo_odds.report.charts.slopes import derivative_panel, slopes_panel
from mlflow_pseudo_odds.report.charts.view import View
from mlflow_pseudo_odds.report.headlines import Headline, headings, spread
from mlflow_pseudo_odds.results.curve import Flag
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.wording import number, percent, value_text

Detail = Literal["full", "brief", "story"]

FLAG_NAMES: dict[Flag, str] = {
    "views_differ": "local and all-rows views differ",
    "both_ways": "rows move both ways",
    "clipped": "rests on clipping",
    "few_rows": "rests on few rows",
    "extrapolates": "PDP extrapolates",
    "groups_differ": "groups differ",
}
_ICE_LINES = 40


@dataclass(frozen=True)
class Evidence:
    row: Headline
    panels: list[Panel]
    figures: list[tuple[str, str, str]]
    """A name, a figure and a few words about it."""
    values: list[list[str]]
    """Headings, then a line for each value."""

    @property
    def flags(self) -> list[str]:
        return [FLAG_NAMES[flag] for flag in self.row.output.flags]


def evidence(result: Result, row: Headline, detail: Detail = "full") -> Evidence:
    if detail == "story":
        return Evidence(row, [], [], [])
    view = View(result, row.curve, [row.output])
    if detail == "brief":
        return Evidence(row, main_panels(view, 0)[:1], _figures(result, view, row), [])
    return Evidence(row, _panels(view), _figures(result, view, row), _values(view))


def _panels(view: View) -> list[Panel]:
    output = view.lead
    panels = main_panels(view, _ICE_LINES)
    if output.groups:
        panels.append(groups_panel(view))
    if output.slopes and not view.in_rows:
        panels.append(slopes_panel(view, rectangles=True))
    if has_observed(view):
        panels.append(observed_panel(view))
    if "both_ways" in output.flags and output.slopes and output.ice:
        panels.append(derivative_panel(view, _ICE_LINES))
    if output.published:
        panels += [published_panel(view, kind) for kind in ("slopes", "rectangles", "odds")]
    return panels


def _figures(result: Result, view: View, row: Headline) -> list[tuple[str, str, str]]:
    output, curve, size = row.output, row.curve, view.voice.size
    name = headings(result).figure

    def at(value: Value | None) -> str:
        return "when missing" if value is None else f"at {view.texts[curve.grid.index(value)]}"

    figures = [(name, row.figure, row.values)] if row.span else []
    if output.odds_ratio_per_unit is not None:
        unit: str = curve.unit or "unit"
        text = _per_unit(view, output.odds_ratio_per_unit)
        figures.append((f"{name} per {unit}", text, "on average"))
    if "views_differ" in output.flags and output.all_rows_odds_ratio is not None:
        figures.append(("Over all rows", size(output.all_rows_odds_ratio), row.values))
    if output.less_clipped_odds_ratio is not None:
        figures.append(("With less clipping", size(output.less_clipped_odds_ratio), row.values))
    if output.baseline and output.baseline.odds_ratio is not None:
        figures.append(("Baseline", size(output.baseline.odds_ratio), row.values))
    for group in output.groups:
        if group.odds_ratio is not None:
            where = f"{view.provenance.options.get('by')} {value_text(group.group, 'categorical')}"
            figures.append((where, size(group.odds_ratio), row.values))
    if output.odds_min is not None and output.odds_max is not None:
        figures.append(("Lowest", size(output.odds_min), at(output.odds_min_at)))
        figures.append(("Highest", size(output.odds_max), at(output.odds_max_at)))
    if output.importance is not None:
        unit = "in the target's units" if view.scale.regression else "in log-odds"
        figures.append(("Importance", row.importance, unit))
    if output.heterogeneity is not None and output.importance:
        figures.append(("Heterogeneity", spread(output.heterogeneity), "between rows"))
    if output.share_against:
        figures.append(("Move the other way", percent(output.share_against), "of the rows"))
    return figures


def _per_unit(view: View, figure: float) -> str:
    """A ratio per unit is often close to 1, where its usual rounding would hide it."""
    if view.scale.regression or not 0.8 < figure < 1.25:
        return view.voice.size(figure)
    return f"x{number(1 + float(f'{figure - 1:.3g}'), 12)}"


def _values(view: View) -> list[list[str]]:
    curve, output, voice = view.curve, view.lead, view.voice

    def with_missing(along: list, missing: object) -> list:
        return [*along, missing] if output.missing else along

    rows = with_missing(curve.rows, curve.missing_rows)
    columns = {"Value": with_missing(view.texts, "missing"), "Rows": [f"{n:,.0f}" for n in rows]}
    name = "Effect" if view.scale.regression else "Odds"
    for heading, model in ((name, output), ("Baseline", output.baseline)):
        if model and model.pseudo_odds:
            odds = with_missing(model.pseudo_odds, model.missing and model.missing.pseudo_odds)
            columns[heading] = ["" if figure is None else voice.size(figure) for figure in odds]
    means = with_missing(output.pdp, output.missing and output.missing.pdp)
    columns["Average prediction"] = [voice.response(mean) for mean in means]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]
