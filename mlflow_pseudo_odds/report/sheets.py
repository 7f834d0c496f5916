"""What each image holds: its title and its panels."""

from collections.abc import Sequence
from functools import partial

from mlflow_pseudo_odds.report import headlines
from mlflow_pseudo_odds.report.charts.fonts import drawable
from mlflow_pseudo_odds.report.charts.odds import main_panels
from mlflow_pseudo_odds.report.charts.overview import overview_panel
from mlflow_pseudo_odds.report.charts.pairs import pair_panels
from mlflow_pseudo_odds.report.charts.panel import Panel
from mlflow_pseudo_odds.report.charts.sheet import Sheet, compose
from mlflow_pseudo_odds.report.charts.view import View
from mlflow_pseudo_odds.results.curve import Curve
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.summary import Pair

_ICE_LINES = 50
_OVERVIEW_ROWS = 20


def feature_sheet(result: Result, curve: Curve) -> Sheet:
    """The odds, with PDP and ICE alongside, under the finding."""
    view = View(result, curve, curve.outputs)
    return plot_sheet(result, view, main_panels(view, _ICE_LINES))


def plot_sheet(result: Result, view: View, panels: Sequence[Panel]) -> Sheet:
    title, *rest = view.lead.story or [view.curve.feature]
    return _sheet(result, title, " ".join(rest), panels, 640 if len(panels) == 1 else 860)


def pair_sheet(result: Result, pair: Pair) -> Sheet:
    note = f"Friedman's H is {pair.h:.2f}, where 0 means no interaction."
    if not all(map(all, pair.supported)):
        note += " Combinations with hardly any rows are left out."
    return _sheet(result, pair.story, note, pair_panels(result, pair), 860)


def overview_sheet(result: Result) -> Sheet:
    every = headlines.leading_headlines(result)
    rows = every[:_OVERVIEW_ROWS]
    which = (
        f"The top {len(rows)} of {len(every)} features" if len(every) > len(rows) else "Features"
    )
    note = f"{which}, most important first. {headlines.source(result)}."
    return _sheet(result, headlines.title(result), note, [overview_panel(result, rows)], 860)


def _sheet(result: Result, title: str, note: str, panels: Sequence[Panel], width: int) -> Sheet:
    return compose(title, note, panels, width, partial(drawable, curves=result.curves.values()))
