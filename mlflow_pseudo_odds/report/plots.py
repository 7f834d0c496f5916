"""Charts as matplotlib figures, for a notebook or a script.

Each returns a new figure, or draws on `ax` and returns the figure that it lies in.
"""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mlflow_pseudo_odds.errors import PseudoOddsError, unknown
from mlflow_pseudo_odds.report import images
from mlflow_pseudo_odds.report.charts.kinds import KINDS, Look
from mlflow_pseudo_odds.report.charts.published import published_panel
from mlflow_pseudo_odds.report.charts.view import View
from mlflow_pseudo_odds.report.drawing.figure import figure_of
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.summary import Pair


def plot(
    result: Result,
    feature: str,
    kind: str,
    *,
    ax: Axes | None = None,
    centered: bool = True,
    target_class: Value | None = None,
    published: bool | None = None,
) -> Figure:
    """One chart of a feature. Where each class takes a panel, `ax` gets the most affected.

    `centered` applies to "pdp" and "ice". `published` draws "odds", "slopes" and "rectangles" as
    the original article does, which is the default where the result holds its figures.
    """
    if kind not in KINDS:
        raise unknown("kind of plot", kind, KINDS)
    if feature not in result.curves:
        raise unknown("feature", feature, result.curves)
    curve, chart = result.curves[feature], KINDS[kind]
    outputs = [o for o in curve.outputs if target_class is None or o.target_class == target_class]
    if not outputs:
        raise unknown("class", target_class, [output.target_class for output in curve.outputs])
    view = View(result, curve, outputs)
    obstacle = chart.obstacle(view)
    if not obstacle and published and chart.as_published and not view.lead.published:
        obstacle = (
            "the article's figures exist only for numbers and dates, under recipe='published'."
        )
    if obstacle:
        raise PseudoOddsError(f"Cannot plot {kind!r} for {feature!r}: {obstacle}")
    views = [view]
    if chart.one_class:
        drawn = [series.output for series in view.series] if ax is None else [view.lead]
        views = [View(result, curve, [output]) for output in drawn]
    if chart.as_published and view.lead.published and published is not False:
        panels = [published_panel(each, *chart.as_published) for each in views]
    else:
        panels = [chart.panel(each, Look(centered)) for each in views]
    return figure_of(images.under_its_story(view, panels), ax)


def plot_pair(result: Result, pair: Pair, *, ax: Axes | None = None) -> Figure:
    """The odds and the two-way PDP. `ax` gets the odds."""
    return figure_of(images.pair_picture(result, pair), ax)


def plot_overview(result: Result, *, ax: Axes | None = None) -> Figure:
    return figure_of(images.overview_picture(result), ax)
