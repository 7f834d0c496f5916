"""Charts as matplotlib figures, for a notebook or a script."""

from matplotlib.figure import Figure

from mlflow_pseudo_odds.errors import PseudoOddsError, unknown
from mlflow_pseudo_odds.report import sheets
from mlflow_pseudo_odds.report.charts.figure import editable_figure
from mlflow_pseudo_odds.report.charts.odds import groups_panel, odds_panel
from mlflow_pseudo_odds.report.charts.panel import Panel
from mlflow_pseudo_odds.report.charts.published import published_panel
from mlflow_pseudo_odds.report.charts.response import has_observed, observed_panel, pdp_panel
from mlflow_pseudo_odds.report.charts.slopes import derivative_panel, slopes_panel
from mlflow_pseudo_odds.report.charts.view import View
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.summary import Pair

KINDS = ("odds", "pdp", "ice", "slopes", "rectangles", "derivative", "observed", "groups")
_PUBLISHED_KINDS = ("odds", "slopes", "rectangles")


def plot(
    result: Result,
    feature: str,
    kind: str,
    *,
    centered: bool = True,
    target_class: Value | None = None,
    published: bool | None = None,
) -> Figure:
    """One chart of a feature.

    `centered` applies to "pdp" and "ice". `published` draws "odds", "slopes" and "rectangles" as
    the original article does, which is the default where the result holds its figures.
    """
    if kind not in KINDS:
        raise unknown("kind of plot", kind, KINDS)
    if feature not in result.curves:
        raise unknown("feature", feature, result.curves)
    curve = result.curves[feature]
    outputs = [o for o in curve.outputs if target_class is None or o.target_class == target_class]
    if not outputs:
        raise unknown("class", target_class, [output.target_class for output in curve.outputs])
    view = View(result, curve, outputs)
    if obstacle := _obstacle(view, kind, bool(published)):
        raise PseudoOddsError(f"Cannot plot {kind!r} for {feature!r}: {obstacle}")
    if kind in _PUBLISHED_KINDS and view.lead.published and published is not False:
        panels = [published_panel(each, kind) for each in _views(result, view, kind)]
    else:
        panels = [_panel(each, kind, centered) for each in _views(result, view, kind)]
    return editable_figure(sheets.plot_sheet(result, view, panels))


def plot_pair(result: Result, pair: Pair) -> Figure:
    return editable_figure(sheets.pair_sheet(result, pair))


def plot_overview(result: Result) -> Figure:
    return editable_figure(sheets.overview_sheet(result))


def _views(result: Result, view: View, kind: str) -> list[View]:
    """Rectangles and groups use colour themselves, so each class gets a panel of its own."""
    if kind not in ("rectangles", "groups"):
        return [view]
    return [View(result, view.curve, [output]) for output in view.outputs]


def _panel(view: View, kind: str, centered: bool) -> Panel:
    return {
        "odds": lambda: odds_panel(view),
        "pdp": lambda: pdp_panel(view, centered),
        "ice": lambda: pdp_panel(view, centered, band=False, ice=None),
        "slopes": lambda: slopes_panel(view),
        "rectangles": lambda: slopes_panel(view, rectangles=True, raw=False),
        "derivative": lambda: derivative_panel(view),
        "observed": lambda: observed_panel(view),
        "groups": lambda: groups_panel(view),
    }[kind]()


def _obstacle(view: View, kind: str, published: bool) -> str | None:
    """Why the chart cannot be drawn, and what to do."""
    output = view.lead
    if output.pseudo_odds is None and kind not in ("pdp", "ice", "observed"):
        return (
            "the model gives only labels, so it has no odds. "
            "Plot 'pdp' or 'ice', or log the model so that it gives probabilities."
        )
    if kind in ("slopes", "rectangles", "derivative") and output.slopes is None:
        cause = "levels have" if view.curve.kind == "categorical" else "a single value has"
        return f"{cause} no slope. Plot 'odds' or 'pdp'."
    if kind in ("ice", "derivative") and not output.ice:
        return "no ICE lines were stored. Explain the model again with ice_lines above 0."
    if kind == "observed" and not has_observed(view):
        return "it needs the targets, and at least min_rows rows in a bin. Give explain its y."
    if kind == "groups" and not output.groups:
        return "it has no subgroups. Explain the model again with by= naming another column."
    if published and kind in _PUBLISHED_KINDS and output.published is None:
        return "the article's figures exist only for numbers and dates, under recipe='published'."
    return None
