"""A feature's section for one class: its sentences, its charts and its figures."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from markupsafe import Markup

from mlflow_pseudo_odds.report.charts.groups import drawn_groups, groups_title, panel_for_each_group
from mlflow_pseudo_odds.report.charts.kinds import KINDS, published_panels, report_panels
from mlflow_pseudo_odds.report.charts.view import View
from mlflow_pseudo_odds.report.entry import Entry, outcomes_text, spread
from mlflow_pseudo_odds.report.headlines import filled_lines
from mlflow_pseudo_odds.report.rendering import render
from mlflow_pseudo_odds.report.text import capitalised
from mlflow_pseudo_odds.results.curve import Flag
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.summary import Finding
from mlflow_pseudo_odds.wording import percent, value_text

Detail = Literal["full", "brief", "story"]

FLAG_NAMES: dict[Flag, str] = {
    "views_differ": "local and all-rows views differ",
    "both_ways": "rows move both ways",
    "clipped": "rests on clipping",
    "few_rows": "rests on few rows",
    "extrapolates": "PDP extrapolates",
    "groups_differ": "groups differ",
}
_TOLD_BY_THE_STORY = {"missing", "special", "step", "turn", *FLAG_NAMES}


class Figure(NamedTuple):
    name: str
    size: str
    about: str


def evidence_html(result: Result, row: Entry, detail: Detail) -> Markup:
    """The "brief" one has only the first chart."""
    words = {
        "row": row,
        "flags": [FLAG_NAMES[flag] for flag in row.output.flags],
        "raised": [each for each in result.summary.findings if _adds_to_the_story(each, row)],
    }
    if detail == "story":
        return render("evidence.html", **words, panels=[], each_group=[], figures=[], values=[])
    view, is_full = View(result, row.curve, [row.output]), detail == "full"
    each_group = panel_for_each_group(view) if is_full else []
    kinds = tuple(kind for kind in KINDS if kind != "groups" or not each_group)
    panels = report_panels(view, kinds if is_full else ("odds",))
    return render(
        "evidence.html",
        **words,
        panels=panels + published_panels(view) if is_full else panels,
        each_group=each_group,
        groups_title=groups_title(view),
        groups_key={name: marks for panel in each_group for name, marks in panel.key.items()},
        figures=list(_figures(view, row)),
        values=_values(view) if is_full else [],
    )


def _adds_to_the_story(finding: Finding, row: Entry) -> bool:
    if finding.feature != row.feature or finding.kind in _TOLD_BY_THE_STORY:
        return False
    repeats_the_headline = row.outcomes and row.outcomes in finding.message
    return finding.target_class in (None, row.output.target_class) and not repeats_the_headline


def _figures(view: View, row: Entry) -> Iterator[Figure]:
    output, scale, name = row.output, view.scale, capitalised(view.scale.figure_noun)
    if row.dots:
        yield Figure(name, row.figure, row.values)
    if row.outcomes:
        estimate, _, interval = row.outcomes.partition(" (")
        yield Figure("By the outcomes", estimate, f"95%: {interval.rstrip(')')}")
    if output.odds_ratio_per_unit is not None:
        per_unit = scale.fine(output.odds_ratio_per_unit)
        yield Figure(f"{name} per {row.curve.unit or 'unit'}", per_unit, "on average")
    others = {
        "Over all rows": output.all_rows_odds_ratio if "views_differ" in output.flags else None,
        "With less clipping": output.less_clipped_odds_ratio,
        "Baseline": output.baseline.odds_ratio if output.baseline else None,
    }
    for group in drawn_groups(output):
        others[f"{view.provenance.by} {value_text(group.group, 'categorical')}"] = group.odds_ratio
    for other, figure in others.items():
        if figure is not None:
            yield Figure(other, scale.size(figure), row.values)
    if output.odds_min is not None and output.odds_max is not None:
        yield Figure("Lowest", scale.size(output.odds_min), _at(view, output.odds_min_at))
        yield Figure("Highest", scale.size(output.odds_max), _at(view, output.odds_max_at))
    if output.importance is not None:
        yield Figure("Importance", row.importance, scale.effect_units)
    if output.heterogeneity is not None and output.importance:
        yield Figure("Heterogeneity", spread(output.heterogeneity), "between rows")
    if output.share_against:
        yield Figure("Move the other way", percent(output.share_against), "of the rows")


def _at(view: View, value: Value | None) -> str:
    return "when missing" if value is None else f"at {view.places.text[value]}"


def _values(view: View) -> list[list[str]]:
    """Headings, then a line for each value that is drawn."""
    output, scale, places = view.lead, view.scale, view.places
    columns = {"Value": places.names, "Rows": list(view.rows_column.texts)}
    for heading, model in ((capitalised(scale.figure_noun), output), ("Baseline", output.baseline)):
        if model and model.pseudo_odds:
            odds = view.everywhere(model, "pseudo_odds").tolist()
            columns[heading] = ["" if np.isnan(figure) else scale.size(figure) for figure in odds]
    checked = {line.value: outcomes_text(scale, line) for line in output.table}
    columns["Outcomes (95%)"] = [checked.get(value, "") for value in places.values]
    means = view.everywhere(output, "pdp").tolist()
    columns["Average prediction"] = [scale.response(mean) for mean in means]
    return filled_lines(columns)
