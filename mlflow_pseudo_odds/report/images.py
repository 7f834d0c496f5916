"""What each image and figure holds: its title and its panels."""

from collections.abc import Sequence

from mlflow_pseudo_odds.report import headlines
from mlflow_pseudo_odds.report.charts.kinds import report_panels
from mlflow_pseudo_odds.report.charts.overview import overview_panel
from mlflow_pseudo_odds.report.charts.pairs import pair_panels
from mlflow_pseudo_odds.report.charts.view import View
from mlflow_pseudo_odds.report.drawing.panel import Panel, Picture
from mlflow_pseudo_odds.results.curve import Curve
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.summary import Pair

_OVERVIEW_ROWS = 20


def feature_picture(result: Result, curve: Curve) -> Picture:
    """The odds, and the PDP with ICE lines."""
    view = View(result, curve, curve.outputs)
    return under_its_story(view, report_panels(view, ("odds", "pdp", "ice")))


def under_its_story(view: View, panels: Sequence[Panel]) -> Picture:
    title, *rest = view.lead.story or [view.curve.feature]
    return Picture(title, " ".join([*view.provenance.notes, *rest]), panels)


def pair_picture(result: Result, pair: Pair) -> Picture:
    note = f"Friedman's H is {pair.h:.2f}, where 0 means no interaction."
    return Picture(pair.story, note, pair_panels(result, pair))


def overview_picture(result: Result) -> Picture:
    every = headlines.leading_headlines(result)
    rows = every[:_OVERVIEW_ROWS]
    which = f"The top {len(rows)} of {len(every)} features" if every[len(rows) :] else "Features"
    notes = [f"{which}, most important first.", headlines.source(result), *headlines.notes(result)]
    return Picture(headlines.title(result), " ".join(notes), [overview_panel(result, rows)])
